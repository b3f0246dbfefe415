"""Writes and reads the OpLogProto, tfprof's list of each op's FLOPs, tags and stack."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.tfprof_log_pb2 import CodeDef, OpLogProto

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.ir.program import Frame, Stack
from tfprof_logger.redaction import without_literals
from tfprof_logger.schemas.op_log_pb2 import OpLog
from tfprof_logger.tables.rows import COUNTED_TAG, GAP_TAG, TRAINABLE_TAG, Tables

_LARGEST_COUNT = 2**63 - 1

# An op's name, FLOPs, tags and stack. There is one for each op, and a named tuple takes five times as long to make.
LogEntry = tuple[str, int, tuple[str, ...], Stack]


class _Strings(dict[str, int]):
    """Numbers the log's strings as tfprof's Python function does, because that swaps in a table of its own.

    The order is "none" first, then the file, function and text of each frame, in the order of the ops.
    """

    def __init__(self) -> None:
        super().__init__(none=0)
        self.source_lines: set[int] = set()

    def table(self) -> dict[int, str]:
        """The strings by number. Lines lose their literals only now, so that two that differ in those stay apart."""
        return {
            number: without_literals(text) if number in self.source_lines else text for text, number in self.items()
        }

    def __missing__(self, text: str) -> int:
        if not text:
            return 0
        self[text] = len(self)
        return self[text]


@cache
def tags_of(trainable: bool, counted: bool, incomplete: bool) -> tuple[str, ...]:
    applies = {TRAINABLE_TAG: trainable, COUNTED_TAG: counted, GAP_TAG: counted and incomplete}
    return tuple(tag for tag in applies if applies[tag])


def entries_of_tables(tables: Tables, tag_variables: bool) -> Iterator[LogEntry]:
    """An entry for each node of the flat graph that is drawn from a profile, with the FLOPs of all its runs."""
    trainable = {variable.op for variable in tables.variables if variable.trainable and tag_variables}
    for row, op in enumerate(tables.ops):
        tags = tags_of(row in trainable, True, op.status == "gap")
        yield op.name, op.flops, tags, tables.stacks[op.stack] if op.stack >= 0 else ()


def op_log_bytes(entries: Iterable[LogEntry], callers_log: OpLogProto | None = None) -> bytes:
    """Serialises entries as an OpLogProto, merged with the caller's log, whose values win."""
    log: Any = OpLog()
    add, strings = log.log_entries.add, _Strings()
    code_of = cache(partial(_code_of, strings))
    stacks: dict[int, bytes] = {}
    clamped = []
    for name, flops, tags, stack in entries:
        if flops > _LARGEST_COUNT:
            clamped.append(name)
            flops = _LARGEST_COUNT
        if (code := stacks.get(id(stack))) is None:
            code = stacks[id(stack)] = b"".join(map(code_of, stack))
        add(name=name, float_ops=flops, types=tags, code_def=code)
    if callers_log is not None:
        log = OpLogProto.FromString(log.SerializeToString())
        _merge(log, OpLogProto.FromString(callers_log.SerializeToString()), strings)
    log.id_to_string.update(strings.table())
    if clamped:
        warn(f"{len(clamped)} op(s), such as '{clamped[0]}', exceed the log's int64 and are clamped in it.")
    return bytes(log.SerializeToString(deterministic=True))


def _code_of(strings: _Strings, frame: Frame) -> bytes:
    """A frame as a CodeDef of its own. Laid end to end, those are the CodeDef of a stack."""
    ids = {"file_id": strings[frame.file], "function_id": strings[frame.function], "line_id": strings[frame.text]}
    strings.source_lines.add(ids["line_id"])
    return bytes(CodeDef(traces=[{**ids, "lineno": frame.line or -1, "func_start_line": -1}]).SerializeToString())


def _merge(log: OpLogProto, theirs: OpLogProto, strings: _Strings) -> None:
    renumbered = {number: strings[text] for number, text in sorted(theirs.id_to_string.items())}
    by_name = {entry.name: entry for entry in log.log_entries}
    for given in theirs.log_entries:
        if given.name not in by_name:
            by_name[given.name] = log.log_entries.add(name=given.name)
        entry = by_name[given.name]
        entry.float_ops = given.float_ops or entry.float_ops
        entry.types[:] = dict.fromkeys([*given.types, *entry.types])
        if given.code_def.traces:
            entry.code_def.CopyFrom(given.code_def)
            for trace in entry.code_def.traces:
                for field in ("file_id", "function_id", "line_id"):
                    setattr(trace, field, renumbered.get(getattr(trace, field), 0))
                strings.source_lines.add(trace.line_id)


def parsed_log(data: bytes, name: str) -> OpLogProto:
    try:
        log = OpLogProto.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise ProfileError(f"{name} is not an OpLogProto, or it is cut short. Write the log again.") from None
    if not log.log_entries:
        raise ProfileError(f"{name} lists no ops. It is empty, or it is not an OpLogProto.")
    return log


def stacks_of(log: OpLogProto) -> dict[str, Stack]:
    """Each op's stack, by the op's name. Equal stacks are one object."""
    texts = {number: text for number, text in log.id_to_string.items() if number}
    known: dict[bytes, Stack] = {}
    stacks = {}
    for entry in log.log_entries:
        if key := entry.code_def.SerializeToString():
            if key not in known:
                known[key] = tuple(
                    Frame(
                        texts.get(trace.file_id, ""),
                        max(trace.lineno, 0),
                        texts.get(trace.function_id, ""),
                        without_literals(texts.get(trace.line_id, "")),
                    )
                    for trace in entry.code_def.traces
                )
            stacks[entry.name] = known[key]
    return stacks
