"""Decodes TensorFlow's attributes, shapes and constants."""

import struct
from collections.abc import Sequence
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.tensors import MOST_RANK, Dims, Mismatch, Tensor, Value, fits, known, product, stored

_VALUE_FIELDS = {
    dtypes.FLOAT16: "half_val",
    dtypes.FLOAT32: "float_val",
    dtypes.FLOAT64: "double_val",
    dtypes.INT64: "int64_val",
    dtypes.UINT32: "uint32_val",
    dtypes.UINT64: "uint64_val",
    dtypes.BOOL: "bool_val",
}


def _elements(proto: Any, dtype: int, size: int) -> Value:
    """A constant's elements, from packed bytes, a list whose last value repeats, or nothing at all for zeros."""
    content = proto.tensor_content
    if content:
        code = f"<{size}{dtypes.PACKING[dtype]}"
        if len(content) != struct.calcsize(code):
            raise Mismatch("the constant's bytes do not match its shape")
        return struct.unpack(code, content)
    listed = tuple(getattr(proto, _VALUE_FIELDS.get(dtype, "int_val"))[:size])
    if not listed:
        return (stored(0, dtype),) * size
    if dtype == dtypes.FLOAT16:
        listed = tuple(struct.unpack("<e", struct.pack("<H", bits & 0xFFFF))[0] for bits in listed)
    return (listed + listed[-1:] * size)[:size] if len(listed) != size else listed


def dims_from_proto(shape: Any, origin: Origin) -> Dims:
    """Reads a TensorShapeProto."""
    if shape.unknown_rank:
        return Unknown(origin)
    sizes = [dim.size for dim in shape.dim]
    if len(sizes) > MOST_RANK:
        raise ProfileError(
            f"'{origin.name}' has rank {len(sizes)}, over TensorFlow's {MOST_RANK}: the graph is damaged."
        )
    if not sizes or min(sizes) >= 0:
        return tuple(sizes)
    if min(sizes) < -1:
        raise ProfileError(f"'{origin.name}' has a negative dimension, {sizes}: the graph is damaged.")
    return tuple(size if size >= 0 else Unknown(origin) for size in sizes)


def plain_value(attribute: Any) -> Any:
    """An AttrValue's content: text for a string that is UTF-8, a list for a list, and a message as it is."""
    field = attribute.WhichOneof("value")
    if field == "s":
        return _text(attribute.s)
    if field == "list":
        for descriptor, items in attribute.list.ListFields():
            return list(map(_text, items) if descriptor.name == "s" else items)
        return []
    return getattr(attribute, field) if field else None


def _text(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def in_ir_form(value: Any, op_name: str) -> object:
    """A `plain_value`, with shapes and tensors in the IR's form. What a shape leaves open depends on data."""
    if isinstance(value, list):
        return [in_ir_form(item, op_name) for item in value] if value and hasattr(value[0], "DESCRIPTOR") else value
    if hasattr(value, "tensor_shape"):
        dtype, dims = value.dtype, dims_from_proto(value.tensor_shape, Origin("invalid", op_name))
        size = product(dims) if isinstance(dims, tuple) else dims
        return Tensor(dtype, dims, _elements(value, dtype, known(size)) if fits(dtype, size) else None)
    return dims_from_proto(value, Origin("data", op_name)) if hasattr(value, "unknown_rank") else value


def shapes_in_file(function: str, node: Any) -> Sequence[Any]:
    """The TensorShapeProtos that a file recorded for a node's outputs."""
    return node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else ()
