"""Tells a model's parameters from its state, by how the graph reads and writes each variable.

State is what a run leaves behind for the next: caches, optimiser slots, counters, metric totals and random state.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.program import VariableRow, Walked
from tfprof_logger.ir.reach import producers, reached, readers_of

# What the source says of a variable: that it is one of a model's weights, whether it is trainable, or nothing.
Declared = Literal["weight", "trainable", "untrainable", "nothing"]

_STATISTIC = re.compile(r"(^|_)(mean|var|variance|std|stddev|sigma)(_\d+)?$")
_OVERWRITES = re.compile(r"Assign(VariableOp)?$|.*(StridedSliceAssign|Update)$")
_REDUCTIONS = ("Mean", "Sum", "Max", "Min")
_AVERAGING_STEPS = 10  # How many ops may lie between a batch's statistic and the write of its moving average.


class Verdict(NamedTuple):
    parameter: bool
    is_guess: bool = False
    trainable: bool = False  # For a variable of which nothing is declared.


def _passes_handle_on(op: Op) -> bool:
    return "passes_on" in op.traits or op.kind in ("merge", "carried")


def variable_used_by(user: Op, place: int = 0) -> Op:
    """The op that stands for the variable which is an op's input at `place`."""
    op = user.sources[place][0]
    while _passes_handle_on(op) and op.sources:
        op = op.sources[0][0]
    return op


class Usage:
    """How a graph uses its variables. Each fact is worked out only if a verdict needs it.

    `is_one_call` says whether each call runs all of the graph. If not, a write may only be there to load weights.
    """

    def __init__(self, walked: Walked, variables: Mapping[Op, VariableRow], is_one_call: bool) -> None:
        self._ops, self._outputs, self._phase_of = walked.ops, walked.outputs, walked.phase_of
        self._variables, self._is_one_call = variables, is_one_call
        self._writes: dict[Op, list[Op]] = {}
        self._trained, self._slots = set[Op](), set[Op]()
        for op in walked.ops:
            if "writes_state" in op.traits and op.counted and op.sources:
                self._writes.setdefault(variable_used_by(op), []).append(op)
                if "applies" in op.traits:
                    self._trained.add(variable_used_by(op))
                    self._slots.update(variable_used_by(op, at) for at in range(1, len(op.sources)))

    def verdict(self, variable: Op, declared: Declared) -> Verdict:
        """Whether a variable is a parameter, from what is declared of it and how it is used."""
        row = self._variables[variable]
        if declared in ("untrainable", "nothing") and self._is_named_as_a_mirror(row):
            return Verdict(False, is_guess=True)
        if variable in self._trained:
            return Verdict(True, trainable=True)
        if variable in self._slots and declared != "weight":
            return Verdict(False)
        if declared in ("weight", "trainable"):
            return Verdict(False, is_guess=True) if self._is_plainly_a_cache(variable) else Verdict(True)
        is_real, is_scalar = row.tensor.dtype.startswith(("float", "bfloat", "complex")), row.tensor.shape == ()
        is_statistic = _STATISTIC.search(row.name.rpartition("/")[2]) is not None
        if is_scalar and not is_real:
            return Verdict(False)
        if variable in self._writes:
            if is_scalar or not is_real:  # One that only the update writes is plainly the optimiser's.
                return Verdict(False, is_guess=any(self._phase_of(op) != "update" for op in self._writes[variable]))
            return self._of_written(variable, is_statistic)
        trainable = is_real and not is_scalar and not is_statistic
        if self._is_used(variable):
            # Something else may fill it: another signature a cache, or an initialiser a data set.
            return Verdict(True, is_guess=declared == "untrainable" and trainable, trainable=trainable)
        is_weight = declared == "nothing" and not is_scalar and not self._is_named_as_a_slot(row)
        return Verdict(is_weight or is_statistic, is_guess=True, trainable=trainable)

    def _forward_writes(self, variable: Op) -> list[Op]:
        """A variable's writes that no gradient leads to. One in a branch that is not taken has no phase to go by."""
        writes = [op for op in self._writes.get(variable, ()) if self._phase_of(op) == "forward"]
        return [op for op in writes if op not in self._after_gradients]

    def _is_plainly_a_cache(self, variable: Op) -> bool:
        """Whether the model writes into it what it made of each example. A trainable one may be learning by that."""
        row, writes = self._variables[variable], self._forward_writes(variable)
        if writes and row.trainable:
            writes = [op for op in writes if _OVERWRITES.match(op.type) and variable in self._read_by_model]
        return row.tensor.shape != () and any(op in self._unpooled for op in writes)

    def _of_written(self, variable: Op, is_named_statistic: bool) -> Verdict:
        """The verdict on a real tensor that the graph writes: a cache is state, and a moving statistic a parameter."""
        writes = self._forward_writes(variable)
        is_statistic = (is_named_statistic and bool(writes)) or any(_averages(op, variable) for op in writes)
        # A sum over one example may be a statistic or a cache.
        activations = self._unpooled if is_statistic else self._unpooled_or_single
        if any(op in activations for op in writes):
            return Verdict(False, is_guess=True)
        return Verdict(is_statistic or variable in self._read_by_model, is_guess=True, trainable=not is_statistic)

    def _is_used(self, variable: Op) -> bool:
        """Whether anything but an optimiser computes with the variable, or a function returns it."""

        def is_read(op: Op) -> bool:
            return _passes_handle_on(op) or "reads_state" in op.traits or op.is_glue

        reads = reached([variable], lambda op: filter(is_read, self._readers[op]))
        users = [user for read in reads for user in self._readers[read] if user not in reads]
        if not users:
            return self._is_one_call and len(reads) > 1
        return any(self._phase_of(user) != "update" for user in users)

    def _is_named_as_a_mirror(self, row: VariableRow) -> bool:
        """Whether it is named as a distribution strategy names a further copy of another variable."""
        owner, mark, number = row.name.rpartition("/replica_")
        return bool(mark) and number.isdecimal() and (owner, row.tensor.shape) in self._names_and_shapes

    def _is_named_as_a_slot(self, row: VariableRow) -> bool:
        """Whether the name is another variable's with a suffix, as in "w/Adam", and the shape is that one's."""
        owner = row.name.rpartition("/")[0]
        while owner and (owner, row.tensor.shape) not in self._names_and_shapes:
            owner = owner.partition("/")[2]  # The scope that the optimiser was called in.
        return bool(owner)

    @cached_property
    def _names_and_shapes(self) -> set[tuple[str, object]]:
        return {(row.name, row.tensor.shape) for row in self._variables.values()}

    @cached_property
    def _readers(self) -> dict[Op, list[Op]]:
        return readers_of(self._ops)

    @cached_property
    def _after_gradients(self) -> set[Op]:
        return reached((op for op in self._ops if self._phase_of(op) == "backward"), self._readers.__getitem__)

    @cached_property
    def _read_by_model(self) -> set[Op]:
        """What the forward pass needs: for its products, for the gradients, and for results that rest on an input."""
        counted = [op for op in self._ops if op.counted]
        phases = {op: self._phase_of(op) for op in counted}
        needed = {op for op in counted if _is_model(op)}
        needed.update(source for op in counted if phases[op] == "backward" for source in producers(op))
        fed = reached(
            filter(is_input, counted), lambda op: [r for r in self._readers[op] if "writes_state" not in r.traits]
        )
        needed.update(fed.intersection(self._outputs))

        def in_forward_pass(ops: Iterable[Op]) -> list[Op]:
            return [op for op in ops if phases.get(op) == "forward"]

        return reached(in_forward_pass(needed), lambda op: in_forward_pass(producers(op)))

    @cached_property
    def _unpooled(self) -> set[Op]:
        """The ops that an input reaches without being summed over the examples."""
        return self._reached_from_inputs(least_pooled=1)

    @cached_property
    def _unpooled_or_single(self) -> set[Op]:
        return self._reached_from_inputs(least_pooled=2)

    def _reached_from_inputs(self, least_pooled: int) -> set[Op]:
        def onward(op: Op) -> list[Op]:
            if "BatchNorm" in op.type:  # Only its first output has a row for each example.
                return [reader for reader in self._readers[op] if (op, 0) in reader.sources]
            # Zeros like an input still have a row for each example.
            if ("reads_shape" in op.traits and not op.type.endswith("Like")) or _rows_pooled(op) >= least_pooled:
                return []
            return self._readers[op]

        inputs = (op for op in self._ops if is_input(op) and (self._is_one_call or op in self._read_by_model))
        return reached(inputs, onward)


def is_input(op: Op) -> bool:
    """Whether the op yields data for the model, and not a handle or a setting such as a flag or a rate."""
    if op.kind != "input" or not op.outputs:
        return False
    dtype, is_scalar = op.outputs[0].dtype, op.outputs[0].dims == ()
    return dtype not in (dtypes.RESOURCE, dtypes.BOOL) and not (is_scalar and dtype in dtypes.REAL)


def is_contraction(op: Op) -> bool:
    return op.rule.cost.macs is not None


def _is_model(op: Op) -> bool:
    return "BatchNorm" in op.type or is_contraction(op)


def _rows_pooled(op: Op) -> int:
    """How many rows of its first input an op adds together, or 0 if it keeps them apart. An unknown number is 2."""
    if "Segment" in op.type:
        return 2
    if not op.outputs or not (op.type in _REDUCTIONS or op.type == "MatMul") or len(op.inputs) != 2:
        return 0
    dims = op.inputs[0].dims
    if not isinstance(dims, tuple):
        return 2 if op.type in _REDUCTIONS else 0
    if not dims:
        return 0
    if op.type == "MatMul":
        is_transposed = op.sources[0][0].type == "Transpose"
        pooled = [dims[0]] if op.attr("transpose_a", False) else dims[1:] if is_transposed else []
    else:
        axes = [axis % len(dims) for axis in op.inputs[1].value or () if isinstance(axis, int)]
        pooled = [dims[axis] for axis in axes] if 0 in axes else []
    return max((size if isinstance(size, int) else 2 for size in pooled), default=0)


def _averages(write: Op, variable: Op) -> bool:
    """Whether a write blends a variable's decayed value with a statistic of the batch."""
    near, front = set[Op](), {source for source, _ in write.sources[1:]}
    for _ in range(_AVERAGING_STEPS):
        near |= front
        front = {each for op in front if not (_is_model(op) or _rows_pooled(op)) for each in producers(op)}
    if any("BatchNorm" in op.type and write.sources[-1] in ((op, 1), (op, 2)) for op in near):
        return True
    # A product over one example is an outer product, as linear attention keeps.
    is_pooled = any("BatchNorm" in op.type or _rows_pooled(op) > (op.type == "MatMul") for op in near)
    return is_pooled and variable in near and any(op.type == "Mul" for op in near)
