"""Writes and reads the profile that is kept for each step.

A step's file is a line with the digests of two parts, then its timings. One part holds the counts and the other the
graph with its stacks, so steps share those that they can. Unzipped and laid end to end, the three are a saved profile.
"""

import gzip
import re
import zlib
from io import BytesIO

from tfprof_logger.digests import digest
from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.schemas.profile_pb2 import SavedProfile
from tfprof_logger.storage.folders import Folder
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.saved_profile import from_bytes
from .names import PARTS, STEPS

STEP_HEADER = rb"[0-9a-f]+ [0-9a-f]+"
_STRUCTURE = ("name", "type", "inputs", "parent", "node", "run_name", "stack")  # The ops' columns that are no counts.
_LARGEST_PART = 2**30  # Bytes, unpacked. A million ops take a tenth of it.


def write_step(folder: Folder, profile: bytes, step: int) -> None:
    counts = SavedProfile.FromString(profile)
    timings = SavedProfile(timings=counts.timings)
    structure = SavedProfile(frames=counts.frames, stacks=counts.stacks)
    structure.ops.CopyFrom(counts.ops)
    for field in counts.ops.DESCRIPTOR.fields_by_name:
        (counts if field in _STRUCTURE else structure).ops.ClearField(field)
    for name in ("timings", "frames", "stacks"):
        counts.ClearField(name)
    parts = {digest(data): data for data in (counts.SerializeToString(), structure.SerializeToString())}
    for key, data in parts.items():
        if not folder.has(f"{PARTS}/{key}"):
            folder.write(f"{PARTS}/{key}", gzip.compress(data, 1))
    data = " ".join(parts).encode() + b"\n" + gzip.compress(timings.SerializeToString(), 1)
    folder.write(f"{STEPS}/{step}", data)


def read_step(folder: Folder, step: int) -> Tables:
    name = f"{STEPS}/{step}"
    if not folder.has(name):
        raise ProfileError(f"{folder.path} has no step {step}. Its steps are: {listing(map(str, steps_of(folder)))}.")
    line, _, timings = folder.read(name).partition(b"\n")
    try:
        if not re.fullmatch(STEP_HEADER, line):
            raise EOFError
        parts = [folder.read(f"{PARTS}/{key}") for key in line.decode().split()]
        data = b"".join(gzip.GzipFile(fileobj=BytesIO(part)).read(_LARGEST_PART) for part in [*parts, timings])
    except (EOFError, OSError, zlib.error) as error:
        raise ProfileError(f"{folder / name} is damaged, or a file in {PARTS} that it needs is.") from error
    return from_bytes(data, folder / name)


def steps_of(folder: Folder) -> list[int]:
    return sorted(int(name) for name in folder.names(STEPS) if re.fullmatch("0|[1-9][0-9]*", name))
