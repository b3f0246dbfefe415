"""Recurrent layers that are one op, and the CTC loss and decoders."""

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Cost, Op
from tfprof_logger.ir.tensors import Tensor, known, product
from tfprof_logger.rules.costs import contraction, gap
from tfprof_logger.rules.formulas.products import GRU, LSTM, PEEPHOLE_LSTM, PLAIN_RNN, recurrent_macs
from tfprof_logger.rules.formulas.shapes import of_rank
from tfprof_logger.rules.outputs import like
from .registry import define, rule
from .sparse_and_ragged import by_component, sparse

_CUDNN_CELLS = {"lstm": LSTM, "gru": GRU, "rnn_relu": PLAIN_RNN, "rnn_tanh": PLAIN_RNN}


def _passes(op: Op) -> int:
    """How many times the op does the forward work: twice for a gradient, for the inputs and for the weights."""
    return 2 if "Grad" in op.type or "Backprop" in op.type else 1


def _lstm_flops(op: Op, state: Tensor) -> Dim:
    return state.size * (PEEPHOLE_LSTM if op.attr("use_peephole") else LSTM).unit_flops


define(
    "LSTMBlockCell",
    like(*[1] * 7),
    contraction(
        "batch x weights; 22 more FLOPs per unit (28 with peepholes)",
        lambda op: op.inputs[1].shape[0] * op.inputs[3].size,
        lambda op: _lstm_flops(op, op.inputs[1]),
    ),
)


# It has no MACs, because its matrix products are ops of their own.
@rule("LSTMBlockCellGrad", Cost("22 per unit (28 with peepholes)", lambda op: _lstm_flops(op, op.inputs[1])))
def lstm_cell_gradient(op: Op) -> list[Tensor]:
    batch, units = of_rank(op.inputs[1], 2)
    return op.typed((batch, units), (batch, 4 * units), (units,), (units,), (units,))


_BLOCK_LSTM = contraction(
    "steps x batch x weights; 22 more FLOPs per unit and step (28 with peepholes); twice both for a gradient",
    lambda op: _passes(op) * op.numbers(0)[0] * op.inputs[2].shape[0] * op.inputs[4].size,
    lambda op: _passes(op) * op.numbers(0)[0] * _lstm_flops(op, op.inputs[2]),
)
define("BlockLSTM{,V2}", lambda op: op.typed(*[(op.inputs[1].shape[0], *op.inputs[2].shape)] * 7), _BLOCK_LSTM)
define("BlockLSTMGrad{,V2}", like(*range(1, 9)), _BLOCK_LSTM)

_GRU_CELL = contraction(
    "batch x weights; 17 more FLOPs per unit",
    lambda op: op.inputs[1].shape[0] * (op.inputs[2].size + op.inputs[3].size),
    lambda op: GRU.unit_flops * op.inputs[1].size,
)
define("GRUBlockCell", like(1, 1, 1, 1), _GRU_CELL)


# It costs one pass, because the products for the weights' gradients are ops of their own.
@rule("GRUBlockCellGrad", _GRU_CELL)
def gru_cell_gradient(op: Op) -> list[Tensor]:
    batch, units = of_rank(op.inputs[1], 2)
    return op.typed(op.inputs[0].dims, (batch, units), (batch, units), (batch, 2 * units))


def _directions(op: Op) -> int:
    return 2 if op.attr("direction") == "bidirectional" else 1


def _cudnn_sizes(op: Op) -> tuple[Dim, Dim, Dim]:
    """The steps x batch, the cells (layers x directions) and the units of each cell."""
    states = of_rank(op.inputs[1], 3)
    units = of_rank(op.inputs[2], 3)[2] if op.attr("num_proj", 0) else states[2]
    return product(of_rank(op.inputs[0], 3)[:2]), states[0 if op.attr("time_major", True) else 1], units


def _cudnn_macs(op: Op) -> Dim:
    positions, cells, units = _cudnn_sizes(op)
    width = of_rank(op.inputs[1], 3)[2]
    features, directions, mode = of_rank(op.inputs[0], 3)[2], _directions(op), op.attr("input_mode")
    if mode == "skip_input" or (mode == "auto_select" and known(features) == known(units)):
        features = 0
    gates = recurrent_macs(_CUDNN_CELLS[op.attr("rnn_mode")], features, units, width, cells, directions)
    projection = cells * units * width if op.attr("num_proj", 0) else 0
    return _passes(op) * positions * (gates + projection)


_CUDNN = contraction(
    "steps x batch x weights, padded steps included; 22 more FLOPs per unit and step (GRU 17, plain 2); "
    "twice both for a gradient",
    _cudnn_macs,
    lambda op: _passes(op) * _CUDNN_CELLS[op.attr("rnn_mode")].unit_flops * product(_cudnn_sizes(op)),
)


@rule("CudnnRNN{,V2,V3}", _CUDNN)
def cudnn(op: Op) -> list[Tensor]:
    output = (*of_rank(op.inputs[0], 3)[:2], _directions(op) * of_rank(op.inputs[1], 3)[2])
    cell = op.inputs[2].dims if op.attr("rnn_mode") == "lstm" else ()
    reserved = (op.unknown() for _ in op.output_dtypes()[3:])
    return op.typed(output, op.inputs[1].dims, cell, *reserved)


define("CudnnRNNBackprop{,V2,V3}", like(0, 1, 2, 3), _CUDNN)
define("CudnnRNNCanonicalToParams{,V2}", lambda op: op.typed((sum(part.size for part in op.inputs[3:]),)), FREE)
define("CudnnRNNParamsSize CudnnRNNParamsToCanonical{,V2}", None, FREE)

_BY_LENGTHS = gap("its work depends on the lengths of its sequences and labels", hides_macs=False)
define("CTCLoss{,V2}", lambda op: op.typed(of_rank(op.inputs[0], 3)[1:2], op.inputs[0].dims), _BY_LENGTHS)


@rule("CTC{Greedy,BeamSearch}Decoder", _BY_LENGTHS)
def ctc_decoder(op: Op) -> list[Tensor]:
    logits = op.inputs[0]
    batch, paths = of_rank(logits, 3)[1], len(op.output_dtypes()) // 3
    found = [sparse(op, dtypes.INT64, (batch, op.unknown())) for _ in range(paths)]
    return [*by_component(found), Tensor(logits.dtype, (batch, paths))]
