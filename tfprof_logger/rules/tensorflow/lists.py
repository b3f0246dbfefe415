"""Tensor lists, optionals, and version 1 arrays and stacks. They only move data, so they are free.

A list is known by its length and by what holds for all of its elements. Where that is not
enough, the walk asks for lists that also remember each write.
"""

from collections.abc import Iterator
from itertools import islice

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim, Origin, Undecided, Unknown, less
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Contents, Dims, Tensor, Write, join, one_of, same_dims
from tfprof_logger.rules.formulas.shapes import vector
from tfprof_logger.rules.formulas.values import picked
from tfprof_logger.rules.outputs import as_declared, like, scalars
from .registry import define, rule

_LONGEST_SEARCH = 4096  # Writes that one read looks through.


def _written_items(contents: Contents) -> Iterator[tuple[int, Tensor]]:
    """The index and item of each write that the list remembers, the latest first."""
    write = contents.writes
    while write and write.item:
        yield write.index, write.item
        write = write.earlier


def _remembered_item(op: Op, index: Dim) -> Tensor | None:
    """The item last written at that index, if the list remembers it."""
    latest = islice(_written_items(_contents(op)), _LONGEST_SEARCH)
    return next((item for at, item in latest if at == index), None)


def _with_write(op: Op, contents: Contents, index: Dim, item: Tensor) -> Contents:
    """`contents` with this write added to those of the op's list, if that remembers its writes."""
    earlier = _contents(op).writes
    return contents._replace(writes=Write(index, item, earlier)) if earlier and isinstance(index, int) else contents


def _pushed(op: Op) -> Contents:
    item, length = op.inputs[1], _contents(op).length
    return _with_write(op, _with_element(op, item, length + 1), length, item)


def _popped(op: Op, shape_input: int | None = None) -> tuple[Contents, Tensor]:
    contents = _contents(op)
    last, writes = contents.length - 1, contents.writes
    rest = contents._replace(length=last, writes=writes.earlier if writes and writes.index == last else writes)
    return rest, _remembered_item(op, last) or _any_element(op, shape_input)


def _variant(contents: Contents) -> Tensor:
    return Tensor(dtypes.VARIANT, (), None, contents)


def _contents(op: Op) -> Contents:
    """What the op's first input holds. For an array that grows, the length is its flow's."""
    contents = op.inputs[0].contents or Contents(None, op.unknown())
    if not contents.cell:
        return contents
    flow = op.inputs[-1].contents if op.type.startswith("TensorArray") else None
    return contents.cell[0]._replace(length=flow.length) if flow and not flow.cell else contents.cell[0]


def _given_shape(op: Op, index: int) -> Dims:
    """The shape that an input spells out: -1 is an unknown dimension, and a scalar an unknown rank."""
    given = op.inputs[index]
    if given.dims == () or not isinstance(given.size, int):
        return op.unknown()
    return tuple(op.unknown() if dim == -1 else dim for dim in op.numbers(index))


def _any_element(op: Op, shape_input: int | None = None) -> Tensor:
    """What holds for every element of the list, with the shape that input `shape_input` adds."""
    element = _contents(op).element
    dims = op.unknown() if shape_input is None else _given_shape(op, shape_input)
    dtype = op.attr("element_dtype", None) or op.attr("dtype", None) or op.attr("elem_type", dtypes.INVALID)
    if element is None:
        return Tensor(dtype, dims)
    return one_of(Tensor(dtype or element.dtype, same_dims(element.dims, dims), element.value, element.contents))


def _with_element(op: Op, item: Tensor, length: Dim) -> Contents:
    """The contents at that length, with what holds for both their elements and `item`."""
    contents = _contents(op)
    if contents.written and contents.element:
        item = join(contents.element, item, Origin("data", op.name))
    elif contents.written:  # Nothing is known of the elements that it has already.
        return Contents(None, length)
    return Contents(item, length)


def _valueless(item: Tensor) -> Tensor:
    """The item without its value, which does not hold for all: places that are never written read as zeros."""
    return Tensor(item.dtype, item.dims, None, item.contents)


def _reaching(length: Dim, index: Dim) -> Dim:
    """The length of a list that grows, when it must, to have that index."""
    inside = less(index, length)
    return inside.other() if isinstance(inside, Unknown) else length if inside else index + 1


def _row(tensor: Tensor) -> Tensor:
    return Tensor(tensor.dtype, tensor.shape[1:])


def _stacked(element: Tensor, length: Dim) -> Tensor:
    return Tensor(element.dtype, (length, *element.shape))


def _any_piece(op: Op, index: int) -> Tensor:
    """What holds for all the pieces that an input is split into, by the lengths in input 2."""
    tensor, lengths = op.inputs[index], set(op.numbers(2) if op.inputs[2].value else ())
    return Tensor(tensor.dtype, (lengths.pop() if len(lengths) == 1 else op.unknown(), *tensor.shape[1:]))


def _covering(op: Op, length: Dim, indices_input: int = 1) -> Dim:
    """The length of a list that grows, when it must, to have all the indices in that input."""
    try:
        return _reaching(length, max(op.ints(indices_input), default=-1))
    except Undecided as undecided:
        return undecided.unknown.other()


@rule("EmptyTensorList TensorListReserve", FREE, "makes_list")
def new_list(op: Op) -> Tensor:
    length = op.numbers(1)[0] if op.type == "TensorListReserve" else 0
    return _variant(Contents(Tensor(op.attr("element_dtype"), _given_shape(op, 0)), length, written=False))


@rule("TensorListFromTensor", FREE, "stores_all")
def list_from_tensor(op: Op) -> Tensor:
    tensor = op.inputs[0]
    return _variant(Contents(_row(tensor), tensor.shape[0], stacked=None if tensor.value is None else tensor))


@rule("TensorListGetItem TensorArrayReadV3", FREE)
def get_item(op: Op) -> Tensor:
    stacked, (index,) = _contents(op).stacked, op.numbers(1)
    if stacked and isinstance(index, int) and 0 <= index < stacked.shape[0]:
        return picked(stacked, stacked.shape[1:], lambda: [[index], *map(range, stacked.shape[1:])])
    return _remembered_item(op, index) or _any_element(op, 2 if op.type == "TensorListGetItem" else None)


@rule("TensorListSetItem", FREE, "stores_item")
def set_item(op: Op) -> Tensor:
    length = _contents(op).length
    if op.attr("resize_if_index_out_of_bounds", False):
        length = _reaching(length, op.numbers(1)[0])
    item = op.inputs[2]
    return _variant(_with_write(op, _with_element(op, _valueless(item), length), op.numbers(1)[0], item))


define("TensorListPushBack", lambda op: _variant(_pushed(op)), FREE, "stores_item")
define("TensorListLength TensorArraySizeV3", lambda op: Tensor(dtypes.INT32, (), (_contents(op).length,)), FREE)
define("TensorListGather", lambda op: _stacked(_any_element(op, 2), op.inputs[1].size), FREE)
define("TensorArrayGatherV3", lambda op: _stacked(_any_element(op), op.inputs[1].size), FREE)
define("TensorListSplit", lambda op: _variant(Contents(_any_piece(op, 0), op.inputs[2].size)), FREE)


@rule("TensorListPopBack", FREE)
def pop_back(op: Op) -> list[Tensor]:
    rest, item = _popped(op, 1)
    return [_variant(rest), item]


@rule("TensorListResize", FREE)
def resize(op: Op) -> Tensor:
    contents = _contents(op)
    return _variant(Contents(contents.element and _valueless(contents.element), op.numbers(1)[0], contents.written))


@rule("TensorListStack", FREE)
def stack(op: Op) -> Tensor:
    declared = op.attr("num_elements")
    return _stacked(_any_element(op, 1), declared if declared >= 0 else _contents(op).length)


@rule("TensorListConcat TensorListConcatV2 TensorArrayConcatV3", FREE)
def concat(op: Op) -> list[Tensor]:
    (rows, *rest), length = _any_element(op).shape, _contents(op).length
    total = (rows.other() if isinstance(rows, Unknown) else rows) * length
    items = dict(reversed(list(_written_items(_contents(op)))))
    if len(items) == length and all(0 <= index < length for index in items):
        total = sum(item.shape[0] for item in items.values())
    return op.typed((total, *rest), (length,))


@rule("TensorListScatter TensorListScatterV2", FREE)
def scatter(op: Op) -> Tensor:
    given = op.numbers(3)[0] if op.type.endswith("V2") else -1
    return _variant(Contents(_row(op.inputs[0]), _covering(op, 0) if given == -1 else given))


@rule("TensorListScatterIntoExistingList", FREE)
def scatter_into(op: Op) -> Tensor:
    return _variant(_with_element(op, _row(op.inputs[1]), _covering(op, _contents(op).length, 2)))


@rule("TensorListElementShape", FREE, "reads_shape")
def element_shape(op: Op) -> Tensor:
    dims = _any_element(op).dims
    dtype = op.attr("shape_type")
    return Tensor(dtype, (), (-1,)) if isinstance(dims, Unknown) else vector(dtype, dims)


@rule("OptionalFromValue OptionalNone", FREE)
def optional(op: Op) -> Tensor:
    return _variant(Contents(op.inputs[0]) if len(op.inputs) == 1 else Contents(None, written=bool(op.inputs)))


@rule("OptionalGetValue", FREE)
def optional_value(op: Op) -> Tensor | list[Tensor]:
    element = _contents(op).element
    return as_declared("output_shapes")(op) if element is None else [element]


# A version 1 array or stack changes in place, so its handle has a cell. Only the length of an array
# that grows travels with its flow tensor, where a loop can follow it like any counter.


def _handle(contents: Contents) -> Tensor:
    return Tensor(dtypes.RESOURCE, (), None, Contents(None, cell=[contents]))


def _flow(length: Dim | None = None) -> Tensor:
    return Tensor(dtypes.FLOAT32, (), None, None if length is None else Contents(None, length))


def _store(op: Op, contents: Contents) -> None:
    handle = op.inputs[0].contents
    if handle and handle.cell:
        handle.cell[0] = contents


def _with_array_element(op: Op, item: Tensor) -> Contents:
    """An array's contents with `item` among them. They keep the cell's length, which is unknown if the array grows."""
    handle = op.inputs[0].contents
    return _with_element(op, item, handle.cell[0].length if handle and handle.cell else op.unknown())


@rule("TensorArrayV3", FREE, "makes_list")
def new_array(op: Op) -> list[Tensor]:
    element = Tensor(op.attr("dtype"), op.attr("element_shape"))
    (size,), grows = op.numbers(0), op.attr("dynamic_size")
    return [_handle(Contents(element, op.unknown() if grows else size, written=False)), _flow(size if grows else None)]


@rule("TensorArrayWriteV3", FREE, "stores_item")
def write(op: Op) -> Tensor:
    _store(op, _with_write(op, _with_array_element(op, _valueless(op.inputs[2])), op.numbers(1)[0], op.inputs[2]))
    growing = op.inputs[-1].contents
    return _flow(growing and _reaching(growing.length, op.numbers(1)[0]))


@rule("TensorArrayScatterV3", FREE)
def unstack(op: Op) -> Tensor:
    _, indices, tensor, flow = op.inputs
    in_order = indices.value is not None and indices.value == tuple(range(len(indices.value)))
    stacked = tensor if in_order and tensor.value is not None else None
    _store(op, _with_array_element(op, _row(tensor))._replace(stacked=stacked))
    return _flow(flow.contents and _covering(op, flow.contents.length))


@rule("TensorArraySplitV3", FREE)
def split_into_array(op: Op) -> Tensor:
    _store(op, _with_array_element(op, _any_piece(op, 1)))
    return _flow(op.inputs[-1].contents and op.inputs[2].size)


@rule("StackPushV2", FREE)
def push(op: Op) -> Tensor:
    _store(op, _pushed(op))
    return op.inputs[1]


@rule("StackPopV2", FREE)
def pop(op: Op) -> Tensor:
    rest, item = _popped(op)
    _store(op, rest)
    return item


define("StackV2", lambda op: _handle(Contents(None, 0, written=False)), FREE, "makes_list")
define("TensorArrayGradV3", lambda op: [_handle(_contents(op)._replace(stacked=None, writes=None)), _flow()], FREE)
define("TensorArrayCloseV3 StackCloseV2 OptionalHasValue", scalars, FREE)
define("TensorListConcatLists TensorListPushBackBatch", like(0), FREE)
define("EmptyTensorMap TensorMap{Erase,HasKey,Insert,Size}", scalars, FREE)
define(
    """TensorMap{Lookup,StackKeys} Stack{,Close,Pop,Push} TensorArray{Pack,Unpack,GradWithShape}
    TensorArray{,Close,Concat,Gather,Grad,Read,Scatter,Size,Split,Write}{,V2}
    CompositeTensorVariant{From,To}Components""",
    None,
    FREE,
)
