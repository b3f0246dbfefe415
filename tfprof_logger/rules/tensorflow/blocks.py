"""Ops that move blocks or windows of an image to other axes. They are free."""

from __future__ import annotations

from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Tensor, product
from tfprof_logger.rules.formulas.shapes import checked
from .registry import mark, rule
from .windows import image_parts, image_shape, spatial, window_positions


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


mark("BatchToSpaceND", "crops")
