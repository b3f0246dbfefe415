"""Copies a binary message without its large constants, which are skipped and never held in memory."""

from typing import IO, Any

from google.protobuf.message import DecodeError

from tfprof_logger.ir.graph import MOST_OPS
from tfprof_logger.storage.diagnosis import refusal

MOST_GRAPH_BYTES = 256 << 20
MOST_FIELDS = MOST_OPS
_LARGE = 4096  # Above any constant whose value the analysis reads.
_TOWARDS_TENSORS = {"meta_graphs", "graph_def", "library", "function", "node_def", "node", "attr", "value", "tensor"}
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_STUB = b"\x22\x01\x00"  # One byte of tensor_content. It still marks the constant as written out in full.


def _as_varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes([*digits, number])


class Slimmer:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        self._at = self._kept = self._fields = 0

    def message(self, descriptor: Any, end: int) -> bytearray:
        """Copies a message's fields, from the stream's position up to `end`."""
        copy = bytearray()
        while self._at < end:
            key, header = self._varint()
            if key & 7 == _VARINT:
                size, digits = 0, self._varint()[1]
            elif key & 7 == _SIZED:
                size, digits = self._varint()
            else:
                size, digits = _FIXED_BYTES.get(key & 7, end), b""
            if key < 8 or self._at + size > end:
                raise DecodeError("not a message")
            field = descriptor.fields_by_number.get(key >> 3) if size > _LARGE else None
            if size > _LARGE and (field is None or descriptor.name == "TensorProto"):
                self._at += size
                self._stream.seek(self._at)
                copy += _STUB if field else b""
            elif field and field.message_type and field.name in _TOWARDS_TENSORS:
                inner = self.message(field.message_type, self._at + size)
                copy += header + _as_varint(len(inner))
                copy += inner
            else:
                copy += header + digits + self._payload(size)
        return copy

    def _payload(self, size: int) -> bytes:
        """Reads a field's bytes that are to be kept, and counts them against the limits."""
        self._at += size
        self._kept += size
        self._fields += 1
        if self._kept > MOST_GRAPH_BYTES or self._fields > MOST_FIELDS:
            limits = f"{MOST_GRAPH_BYTES >> 20} MiB without its constants, or {MOST_FIELDS:,} ops and attributes"
            raise refusal(self._name, f"holds a graph past the limit of {limits}. Export only the part to count")
        return self._stream.read(size)

    def _varint(self) -> tuple[int, bytes]:
        """Reads a varint. Returns its value and its bytes."""
        number, digits = 0, b""
        while len(digits) < 10 and (digit := self._stream.read(1)):
            number |= (digit[0] & 127) << 7 * len(digits)
            digits += digit
            if digit[0] < 128:
                self._at += len(digits)
                return number, digits
        raise DecodeError("not a number")
