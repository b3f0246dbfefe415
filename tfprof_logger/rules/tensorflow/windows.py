"""An image's layout and the windows that slide over it, with the free ops that move its windows or blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from tfprof_logger.ir.dimensions import Dim, Unknown
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, product
from tfprof_logger.rules.formulas.shapes import ceil_div, checked, of_rank
from tfprof_logger.rules.formulas.windows import window_count
from .registry import mark, rule

_Item = TypeVar("_Item")


def channels_first(op: Op) -> bool:
    layout: str = op.attr("data_format", "NHWC")
    if layout.endswith("VECT_C"):
        raise Mismatch(f"the layout {layout} is not supported")
    return layout.startswith(("NC", "CHANNELS_FIRST"))


def spatial(op: Op, per_axis: Sequence[_Item]) -> Sequence[_Item]:
    """The entries for the spatial axes, of a list with one for each axis of the image."""
    return per_axis[2:] if channels_first(op) else per_axis[1:-1]


def image_parts(op: Op, image: Tensor, rank: int) -> tuple[Shape, Shape, Dim]:
    """The batch dimensions, the `rank` spatial dimensions and the channels."""
    dims = image.dims
    shape = of_rank(image, op.attr("batch_dims", 1) + rank + 1) if isinstance(dims, Unknown) else dims
    if len(shape) < rank + 2:
        raise Mismatch(f"an image of shape {list(shape)} lacks a batch, channels or {rank} spatial dimensions")
    batch, rest = shape[: -rank - 1], shape[-rank - 1 :]
    return (batch, rest[1:], rest[0]) if channels_first(op) else (batch, rest[:-1], rest[-1])


def image_shape(op: Op, batch: Shape, sizes: Shape, channels: Dim) -> Shape:
    return (*batch, channels, *sizes) if channels_first(op) else (*batch, *sizes, channels)


def window_positions(
    op: Op, sizes: Shape, window: Sequence[Dim], strides: Sequence[int], dilations: Sequence[int] = ()
) -> Shape:
    """How many places the window takes along each spatial axis, under the op's padding."""
    padding = op.attr("padding")
    margins: Sequence[int] = [0] * len(sizes)
    if explicit := op.attr("explicit_paddings") if padding == "EXPLICIT" else op.attr("padding_list", ()):
        margins = spatial(op, [a + b for a, b in zip(explicit[::2], explicit[1::2], strict=True)])
    positions = []
    for size, width, stride, dilation, margin in zip(
        sizes, window, strides, dilations or [1] * len(sizes), margins, strict=True
    ):
        count = ceil_div(size, stride) if padding == "SAME" else window_count(size, width, stride, dilation, margin)
        if isinstance(count, int) and count < 0:
            raise Mismatch(f"a window of {list(window)} does not fit in an image of {list(sizes)}")
        positions.append(count)
    return tuple(positions)


@rule("SpaceToBatch{,ND} BatchToSpace{,ND}", FREE)
def space_and_batch(op: Op) -> Tensor:
    batch, *dims = op.inputs[0].shape
    blocks = op.ints(1) if op.type.endswith("ND") else [op.attr("block_size")] * 2
    margins, to_batch = op.numbers(-1), op.type.startswith("Space")
    for axis, block in enumerate(blocks):
        margin = margins[2 * axis] + margins[2 * axis + 1]
        dims[axis] = (dims[axis] + margin) // block if to_batch else dims[axis] * block - margin
    batch = batch * product(blocks) if to_batch else batch // product(blocks)
    return Tensor(op.inputs[0].dtype, checked((batch, *dims)))


mark("BatchToSpaceND", "crops")


@rule("SpaceToDepth DepthToSpace", FREE)
def space_and_depth(op: Op) -> list[Tensor]:
    block = op.attr("block_size")
    batch, (height, width), channels = image_parts(op, op.inputs[0], 2)
    if op.type == "SpaceToDepth":
        return op.typed(image_shape(op, batch, (height // block, width // block), channels * block**2))
    return op.typed(image_shape(op, batch, (height * block, width * block), channels // block**2))


@rule("ExtractImagePatches ExtractVolumePatches", FREE)
def patches(op: Op) -> list[Tensor]:
    window, strides, rates = (spatial(op, op.attr(name, ())) for name in ("ksizes", "strides", "rates"))
    batch, sizes, channels = image_parts(op, op.inputs[0], len(window))
    return op.typed((*batch, *window_positions(op, sizes, window, strides, rates), channels * product(window)))
