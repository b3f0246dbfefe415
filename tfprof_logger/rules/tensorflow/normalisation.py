"""Softmax, batch and local response normalisation, and the losses that have an op of their own."""

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Cost, Op
from tfprof_logger.ir.tensors import Tensor, same_dim, same_dims
from tfprof_logger.rules.costs import arithmetic, per_element
from tfprof_logger.rules.formulas.shapes import broadcast
from tfprof_logger.rules.outputs import like, like_input, scalars
from .registry import define, rule

define("Softmax LogSoftmax _MklSoftmax", like_input, per_element(5))
define("L2Loss", scalars, arithmetic("3 x input elements - 1", lambda op: max(3 * op.inputs[0].size - 1, 0)))


@rule(
    "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits",
    arithmetic("8 per logit: 5 for the softmax, 2 for the loss, 1 for the gradient", lambda op: 8 * op.outputs[1].size),
)
def cross_entropy(op: Op) -> list[Tensor]:
    logits, labels = op.inputs
    if op.type.startswith("Sparse"):
        shape = (same_dim(logits.shape[0], labels.size), *logits.shape[1:])
    else:
        shape = broadcast(logits.shape, labels.shape)
    return op.typed(shape[:1], shape)


def batch_norm_flops(op: Op) -> Dim:
    return (6 if op.attr("is_training") else 2) * op.inputs[0].size + 5 * op.inputs[1].size


@rule(
    "{,_MklNative}FusedBatchNorm{,V2,V3}",
    arithmetic("2 per element (6 in training, for the moments) + 5 per channel", batch_norm_flops),
)
def batch_norm(op: Op) -> list[Tensor]:
    first, *others = op.output_dtypes()
    return [Tensor(first, op.inputs[0].dims), *(Tensor(dtype, op.inputs[1].dims) for dtype in others)]


def batch_norm_gradient_flops(op: Op) -> Dim:
    return (9 if op.attr("is_training") else 5) * op.inputs[0].size + 5 * op.inputs[2].size


@rule(
    "{,_MklNative}FusedBatchNormGrad{,V2,V3}",
    arithmetic("5 per element (9 in training) + 5 per channel", batch_norm_gradient_flops),
)
def batch_norm_gradient(op: Op) -> list[Tensor]:
    channels = op.inputs[2].dims
    dims = same_dims(op.inputs[0].dims, op.inputs[1].dims)
    return op.typed(dims, channels, channels, (0,), (0,), *[dims] * op.attr("num_side_inputs", 0))


def _with_given_moments(steps: int) -> Cost:
    description = f"{steps} per element + 5 per channel"
    return arithmetic(description, lambda op: steps * op.inputs[0].size + 5 * op.inputs[1].size)


def _neighbours(op: Op) -> Dim:
    radius: int = op.attr("depth_radius")
    return 2 * radius + 1


define("BatchNormWithGlobalNormalization", like_input, _with_given_moments(2))
define("BatchNormWithGlobalNormalizationGrad", like(0, 1, 1, 1, 1), _with_given_moments(5))
define("LRN", like_input, arithmetic("elements x (window + 4)", lambda op: op.inputs[0].size * (_neighbours(op) + 4)))
define(
    "LRNGrad",
    like_input,
    arithmetic("elements x (2 x window + 9)", lambda op: op.inputs[0].size * (2 * _neighbours(op) + 9)),
)
