"""The file form of the tables, whose schema is protos/profile.proto."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise, starmap
from typing import Any, TypeVar

from google.protobuf.message import DecodeError

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.program import Frame, VariableRow
from tfprof_logger.ir.tensors import TensorInfo, bytes_of, bytes_read
from tfprof_logger.redaction import shown_path, without_literals
from tfprof_logger.rules.catalogue import traits_of
from tfprof_logger.schemas.profile_pb2 import SavedProfile
from tfprof_logger.storage.diagnosis import BINARY_PROFILE_START, PROFILE_FORMAT, is_saved_profile, text_profile_start
from tfprof_logger.storage.text import decoded
from .rows import Measurement, OpRow, Peaks, Tables, Timing

VERSION = 1
_Record = TypeVar("_Record", Assumption, Gap, Measurement, Peaks, VariableRow)
_TEXT_VERSION = re.compile(r"\s*version\s*:\s*([0-9]{1,9})")


def is_text_name(path: str) -> bool:
    return path.lower().endswith((".pbtxt", ".txtpb", ".textproto", ".txt"))


def to_bytes(tables: Tables, text: bool = False) -> bytes:
    message = _message(tables)
    if not text:
        return message.SerializeToString()
    from google.protobuf import text_format

    return text_format.MessageToString(message, as_utf8=False, use_short_repeated_primitives=True).encode()


def from_bytes(data: bytes, name: str = "The file") -> Tables:
    """The tables in a saved profile, binary or text. `name` is for error messages."""
    if not is_saved_profile(data):
        raise ProfileError(f"{name} is not a saved profile. To count a model file, use profile() instead of load().")
    try:
        message = _parsed(data)
        if message.version > VERSION:
            raise ProfileError(
                f"{name} is a saved profile of format {message.version}, and this tfprof-logger reads up to "
                f"format {VERSION}. Upgrade tfprof-logger to open it."
            )
        if not message.end:
            raise ValueError("no end mark")
        return _checked(_tables(message))
    except ProfileError:
        raise
    except (DecodeError, IndexError, ValueError) as error:
        raise ProfileError(f"{name} is a saved profile that is cut short or damaged. Copy or save it again.") from error


def _parsed(data: bytes) -> SavedProfile:
    """The message in either form. Of a newer format only the version is read, as the rest may mean something else."""
    if start := text_profile_start(data):
        from google.protobuf import text_format

        if (version := _TEXT_VERSION.match(start.string, start.end())) and int(version[1]) > VERSION:
            return SavedProfile(version=int(version[1]))
        try:
            return text_format.Parse(decoded(data), SavedProfile(), allow_unknown_field=True)
        except (text_format.ParseError, RecursionError) as error:
            raise ValueError(error) from None
    head = SavedProfile.FromString(data[: len(BINARY_PROFILE_START) + 2])
    return head if head.version > VERSION else SavedProfile.FromString(data)


class _Numbering(dict[Any, int]):
    def __missing__(self, key: Any) -> int:
        self[key] = len(self)
        return self[key]


def _put(column: Any, values: Sequence[Any]) -> None:
    """Fills a column of the message."""
    if isinstance(column, SavedProfile.Words):
        words = _Numbering()
        column.indices.extend([words[value] for value in values])
        column.distinct.extend(words)
    elif isinstance(column, SavedProfile.Lists):
        column.lengths.extend(map(len, values))
        column.items.extend(chain.from_iterable(values))
    elif not isinstance(column, SavedProfile.Integers):
        column.extend(values)
    elif values and not -(2**63) <= min(values) <= max(values) < 2**63:
        column.hexadecimal.extend(map(hex, values))
    else:
        column.SetInParent()
        column.values.extend(values)


def _got(column: Any) -> list[Any]:
    """The values in a column of the message."""
    if isinstance(column, SavedProfile.Words):
        return list(map(list(column.distinct).__getitem__, column.indices))
    if isinstance(column, SavedProfile.Lists):
        items, ends = tuple(column.items), list(accumulate(column.lengths, initial=0))
        if ends[-1] != len(items):
            raise ValueError("lists of the wrong length")
        return [items[start:end] for start, end in pairwise(ends)]
    if isinstance(column, SavedProfile.Integers):
        return [int(text, 16) for text in column.hexadecimal] or list(column.values)
    return list(column)


def _columns(rows: Sequence[Any], fields: Iterable[str]) -> dict[str, Sequence[Any]]:
    return dict(zip(fields, zip(*rows, strict=True), strict=False))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def _message(tables: Tables) -> SavedProfile:
    message = SavedProfile(
        format=PROFILE_FORMAT, version=VERSION, name=_encoded(tables.name), signature=tables.signature
    )
    tensors, frames = _Numbering(), _Numbering()
    if ops := _columns(tables.ops, OpRow._fields):
        del ops["traits"]  # They follow from the type.
        ops["inputs"] = [[number for edge in edges for number in edge] for edges in ops["inputs"]]
        ops["outputs"] = [[tensors[tensor] for tensor in outputs] for outputs in ops["outputs"]]
        for alias in ("node", "run_name"):
            ops[alias] = ["" if text == name else text for text, name in zip(ops[alias], ops["name"], strict=True)]
    for target, columns in ((message.ops, ops), (message.timings, _columns(tables.timings, Timing._fields))):
        for field, values in columns.items():
            _put(getattr(target, field), values)
    for name, tensor in tables.inputs.items():
        message.inputs.add(name=name, tensor=tensors[tensor])
    for op, slot in tables.outputs:
        message.outputs.add(op=op, slot=slot)
    for variable in tables.variables:
        message.variables.add(**variable._asdict() | {"tensor": tensors[variable.tensor]})
    for stack in tables.stacks:
        message.stacks.add(frames=[frames[frame] for frame in stack])
    for gap in tables.gaps:
        message.gaps.add(**gap._asdict())
    for assumption in tables.assumptions:
        message.assumptions.add(**assumption._asdict())
    for path, layer_type in tables.layer_types.items():
        message.layer_types.add(path=path, type=layer_type)
    for measurement in tables.measurements:
        settings = [{"name": name, "value": value} for name, value in measurement.settings.items()]
        added = message.measurements.add(**measurement._asdict() | {"settings": settings, "latencies_ns": None})
        _put(added.latencies_ns, measurement.latencies_ns)
    for name, tags in tables.tags.items():
        message.tags.add(op=name, tags=tags)
    if tables.peaks:
        message.peaks.CopyFrom(SavedProfile.Peaks(**tables.peaks._asdict()))
    for file, line, function, text in frames:
        message.frames.add(file=_encoded(file), line=line, function=_encoded(function), text=_encoded(text))
    for dtype, shape in tensors:
        entry = message.tensors.add(dtype=dtype)
        if shape is not None:
            _put(entry.shape, [size or 0 for size in shape])
            entry.unknown_axes.extend(axis for axis, size in enumerate(shape) if size is None)
    message.statistic, message.end = tables.statistic, True
    return message


def _tensor(entry: Any) -> TensorInfo:
    shape = _got(entry.shape)
    for axis in entry.unknown_axes:
        shape[axis] = None
    return TensorInfo(entry.dtype, tuple(shape) if entry.HasField("shape") else None)


def _record(kind: type[_Record], entry: Any, **converted: object) -> _Record:
    """A record from the message that has its fields, but for those that are given `converted`."""
    return kind._make(converted[name] if name in converted else getattr(entry, name) for name in kind._fields)


def _measurement(entry: Any) -> Measurement:
    settings = {setting.name: setting.value for setting in entry.settings}
    return _record(Measurement, entry, latencies_ns=tuple(_got(entry.latencies_ns)), settings=settings)


def _tables(message: SavedProfile) -> Tables:
    tensors = list(map(_tensor, message.tensors))
    frames = [
        Frame(_decoded(f.file), f.line, _decoded(f.function), without_literals(_decoded(f.text)))
        for f in message.frames
    ]
    ops = {field: _got(getattr(message.ops, field)) for field in OpRow._fields if field != "traits"}
    ops["traits"] = list(map(cache(traits_of), ops["type"]))
    ops["inputs"] = [tuple(zip(flat[::2], flat[1::2], strict=True)) for flat in ops["inputs"]]
    ops["outputs"] = [tuple([tensors[index] for index in indices]) for indices in ops["outputs"]]
    for alias in ("node", "run_name"):
        ops[alias] = [text or name for text, name in zip(ops[alias], ops["name"], strict=True)]
    has_bytes = message.ops.HasField("output_bytes")
    fields = OpRow._fields if has_bytes else OpRow._fields[: OpRow._fields.index("read_bytes")]
    rows = tuple(starmap(OpRow, zip(*map(ops.__getitem__, fields), strict=True)))
    timings = [_got(getattr(message.timings, field)) for field in Timing._fields]
    return Tables(
        name=shown_path(_decoded(message.name)),
        signature=message.signature if message.HasField("signature") else None,
        inputs={entry.name: tensors[entry.tensor] for entry in message.inputs},
        outputs=tuple((edge.op, edge.slot) for edge in message.outputs),
        ops=rows if has_bytes else with_bytes_of_first_runs(rows),
        variables=tuple(_record(VariableRow, v, tensor=tensors[v.tensor]) for v in message.variables),
        stacks=tuple(tuple(frames[index] for index in stack.frames) for stack in message.stacks),
        gaps=tuple(_record(Gap, g, hides_flops=g.hides_flops or not g.HasField("hides_flops")) for g in message.gaps),
        assumptions=tuple(_record(Assumption, entry) for entry in message.assumptions),
        layer_types={entry.path: entry.type for entry in message.layer_types},
        timings=tuple(map(Timing._make, zip(*timings, strict=True))),
        measurements=tuple(map(_measurement, message.measurements)),
        tags={entry.op: tuple(entry.tags) for entry in message.tags},
        statistic=message.statistic,
        peaks=_record(Peaks, message.peaks) if message.HasField("peaks") else None,
    )


def with_bytes_of_first_runs(ops: Sequence[OpRow]) -> tuple[OpRow, ...]:
    """Gives bytes to rows that have none, as those saved by release 0.1, by taking each run to be like the first."""

    def with_bytes(op: OpRow) -> OpRow:
        written, is_sized = bytes_of(op.outputs), all(tensor.bytes is not None for tensor in op.outputs)
        read = bytes_read(op.traits, (ops[row].outputs[slot] for row, slot in op.inputs), written)
        return op._replace(read_bytes=read * op.runs, output_bytes=written * op.runs, bytes_complete=is_sized)

    return tuple(map(with_bytes, ops))


def _checked(tables: Tables) -> Tables:
    """The tables, once every row number in them is known to be in range. Views follow those without checking."""
    ops, stacks = tables.ops, len(tables.stacks)
    edges = chain(tables.outputs, chain.from_iterable(op.inputs for op in ops))
    if not (
        all(slot < len(ops[row].outputs) for row, slot in edges)
        and all(-1 <= op.parent < row and -1 <= op.stack < stacks for row, op in enumerate(ops))
        and all(-1 <= variable.op < len(ops) for variable in tables.variables)
        and all(row < len(ops) for timing in tables.timings for row in timing.ops)
    ):
        raise ValueError("a row number is out of range")
    return tables
