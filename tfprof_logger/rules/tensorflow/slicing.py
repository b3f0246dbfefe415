"""Ops that take parts of a tensor. They only move data, so they are free."""

from collections.abc import Sequence

from tfprof_logger.ir.dimensions import Dim, Unknown
from tfprof_logger.ir.graph import FREE, MOST_OUTPUTS, Op
from tfprof_logger.ir.tensors import Mismatch, Tensor, known, same_dim
from tfprof_logger.rules.formulas.movement import box, gather_from, gather_nd_from, pieces, sliced_dim
from tfprof_logger.rules.formulas.shapes import axis_index, of_rank
from tfprof_logger.rules.formulas.values import picked
from tfprof_logger.rules.outputs import sizes_in
from .registry import define, rule


@rule("StridedSlice", FREE, "reads_part")
def strided_slice(op: Op) -> Tensor:
    tensor = op.inputs[0]
    source = tensor.shape
    begins, ends, strides = op.numbers(1), op.numbers(2), op.numbers(3)
    open_begin, open_end = op.attr("begin_mask"), op.attr("end_mask")
    ellipsis, new_axes, dropped = op.attr("ellipsis_mask"), op.attr("new_axis_mask"), op.attr("shrink_axis_mask")
    ellipsis = ellipsis % (1 << len(begins)) or 1 << len(begins)  # If there is none, one is implied at the end.
    indexed = sum(not (ellipsis | new_axes) >> entry & 1 for entry in range(len(begins)))
    if indexed > len(source):
        raise Mismatch(f"a tensor of shape {list(source)} cannot take {indexed} indices")
    shape: list[Dim] = []
    picks: list[Sequence[int] | None] = []
    for entry in range(max(len(begins), ellipsis.bit_length())):
        if ellipsis >> entry & 1:
            whole = source[len(picks) : len(picks) + len(source) - indexed]
            shape += whole
            picks += [None if isinstance(dim, Unknown) else range(dim) for dim in whole]
        elif new_axes >> entry & 1:
            shape.append(1)
        elif dropped >> entry & 1:
            dim, index = source[len(picks)], begins[entry]
            is_known = isinstance(dim, int) and isinstance(index, int)
            picks.append([axis_index(known(index), known(dim))] if is_known else None)
        else:
            begin = None if open_begin >> entry & 1 else begins[entry]
            end = None if open_end >> entry & 1 else ends[entry]
            length, indices = sliced_dim(source[len(picks)], begin, end, strides[entry])
            shape.append(length)
            picks.append(indices)
    if any(indices is None for indices in picks):
        return Tensor(tensor.dtype, tuple(shape))
    return picked(tensor, tuple(shape), lambda: [indices or () for indices in picks])


@rule("Slice", FREE, "reads_part")
def slice_(op: Op) -> Tensor:
    tensor, starts, sizes = op.inputs[0], op.numbers(1), op.numbers(2)
    resolved = []
    for dim, start, size in zip(of_rank(tensor, len(starts)), starts, sizes, strict=True):
        room = dim - start
        if isinstance(room, int) and isinstance(size, int) and size > room:
            raise Mismatch(f"a slice of {list(sizes)} at {list(starts)} does not fit in {list(tensor.shape)}")
        resolved.append(room if size == -1 else size)
    return box(tensor, starts, tuple(resolved))


def _output_count(op: Op, attribute: str) -> int:
    count: int = op.attr(attribute)
    if count > MOST_OUTPUTS:
        raise Mismatch(f"it has more than {MOST_OUTPUTS:,} outputs")
    return count


@rule("Split", FREE)
def split(op: Op) -> list[Tensor]:
    tensor, count = op.inputs[1], _output_count(op, "num_split")
    axis = axis_index(op.ints(0)[0], len(tensor.shape))
    length = tensor.shape[axis] // count
    same_dim(length * count, tensor.shape[axis])
    return pieces(tensor, axis, [length] * count)


@rule("SplitV", FREE)
def split_v(op: Op) -> list[Tensor]:
    tensor, lengths = op.inputs[0], op.numbers(1)
    axis = axis_index(op.ints(2)[0], len(tensor.shape))
    rest = tensor.shape[axis] - sum(length for length in lengths if length != -1)
    if -1 not in lengths:
        same_dim(rest, 0)
    return pieces(tensor, axis, [rest if length == -1 else length for length in lengths])


@rule("Unpack", FREE)
def unpack(op: Op) -> list[Tensor]:
    tensor, count = op.inputs[0], _output_count(op, "num")
    axis = axis_index(op.attr("axis"), len(tensor.shape))
    same_dim(tensor.shape[axis], count)
    return pieces(tensor, axis, [1] * count, keep_axis=False)


@rule("Gather GatherV2", FREE, "reads_part", "looks_up")
def gather(op: Op) -> Tensor:
    axis = op.ints(2)[0] if op.type == "GatherV2" else 0
    return gather_from(op.inputs[0], op.inputs[1], axis, op.attr("batch_dims", 0))


define("StridedSliceGrad", lambda op: Tensor(op.inputs[4].dtype, sizes_in(op, 0)), FREE)
define("GatherNd", lambda op: gather_nd_from(*op.inputs), FREE, "reads_part", "looks_up")
