"""The types of elements. Their numbers are those of TensorFlow's DataType enum."""

FLOAT32, FLOAT64, INT32, UINT8, INT16, INT8, STRING, COMPLEX64, INT64, BOOL = range(1, 11)
BFLOAT16, UINT16, COMPLEX128, FLOAT16, RESOURCE, VARIANT, UINT32, UINT64 = 14, *range(17, 24)
INVALID = 0

# number: name, bytes per element (0 where the type does not fix it)
_TYPES = {
    INVALID: ("unknown", 0),
    FLOAT32: ("float32", 4),
    FLOAT64: ("float64", 8),
    INT32: ("int32", 4),
    UINT8: ("uint8", 1),
    INT16: ("int16", 2),
    INT8: ("int8", 1),
    STRING: ("string", 0),
    COMPLEX64: ("complex64", 8),
    INT64: ("int64", 8),
    BOOL: ("bool", 1),
    11: ("qint8", 1),
    12: ("quint8", 1),
    13: ("qint32", 4),
    BFLOAT16: ("bfloat16", 2),
    15: ("qint16", 2),
    16: ("quint16", 2),
    UINT16: ("uint16", 2),
    COMPLEX128: ("complex128", 16),
    FLOAT16: ("float16", 2),
    RESOURCE: ("resource", 0),
    VARIANT: ("variant", 0),
    UINT32: ("uint32", 4),
    UINT64: ("uint64", 8),
    24: ("float8_e5m2", 1),
    25: ("float8_e4m3fn", 1),
    26: ("float8_e4m3fnuz", 1),
    27: ("float8_e4m3b11fnuz", 1),
    28: ("float8_e5m2fnuz", 1),
    29: ("int4", 1),
    30: ("uint4", 1),
}
BYTES = dict(_TYPES.values())  # By name.
WIDTHS = {dtype: width for dtype, (_, width) in _TYPES.items()}

# struct's code for each type whose values are carried
PACKING = {
    FLOAT16: "e",
    FLOAT32: "f",
    FLOAT64: "d",
    INT8: "b",
    INT16: "h",
    INT32: "i",
    INT64: "q",
    UINT8: "B",
    UINT16: "H",
    UINT32: "I",
    UINT64: "Q",
    BOOL: "?",
}


def _named(*prefixes: str) -> frozenset[int]:
    return frozenset(dtype for dtype, (name, _) in _TYPES.items() if name.startswith(prefixes))


INTEGER = _named("int", "uint")
UNSIGNED = _named("uint")
NARROW = _named("int4", "uint4", "int8", "uint8", "int16", "uint16")  # The types that weights are quantised to.
REAL = _named("float", "bfloat")
COMPLEX = _named("complex")
QUANTISED = _named("q")
# Work on any other type is index arithmetic, which is free. A type that we cannot name may be a float.
ARITHMETIC = REAL | COMPLEX | QUANTISED | {INVALID}


def base(dtype: int) -> int:
    """The type that a reference type of TensorFlow 1 refers to. Any other is returned as it is."""
    return dtype % 100


def name_of(dtype: int) -> str:
    return _TYPES.get(dtype, _TYPES[INVALID])[0]
