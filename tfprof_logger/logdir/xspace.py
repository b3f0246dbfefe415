"""Writes the XSpace, the trace that TensorBoard's Profile tab reads."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from tfprof_logger.redaction import without_home
from tfprof_logger.render.safe_text import printable
from tfprof_logger.schemas.xspace_pb2 import XEvent, XPlane, XSpace
from tfprof_logger.storage.folders import Folder
from tfprof_logger.tables.rows import Tables, Timing
from tfprof_logger.tables.timings import lanes
from tfprof_logger.views.code import user_frames
from .names import TRACES

_TRACE_FILE = "tfprof.xplane.pb"
_XPROF_CACHE = re.compile(r"tfprof\.|ALL_HOSTS\.|cache_version\.txt$|\.cached_tools\.json$")
# Only the host's plane feeds the op statistics. A GPU's kernels go there, and the ops that launch them apart.
_PLANES = {False: "/host:CPU", True: "/device:CUSTOM:0"}
_STATISTICS = ("group_id", "step_name", "float_ops", "source", "fused_ops")  # The viewer hides one named "flops".
_GROUP, _STEP_NAME, _FLOPS, _SOURCE, _OPS = range(1, 6)  # Their numbers.


def replace_trace(folder: Folder, trace: bytes | None, label: str) -> None:
    """Writes a trace and removes the label's earlier ones. Each gets a new folder, for the tab caches what it read."""
    earlier = [f"{TRACES}/{name}" for name in folder.names(TRACES) if name.partition("-")[2] == label]
    earlier = [inner for inner in earlier if folder.has(f"{inner}/{_TRACE_FILE}")]  # An empty one is another writer's.
    if trace:
        folder.write(f"{TRACES}/{datetime.now():%Y_%m_%d_%H_%M_%S_%f}-{label}/{_TRACE_FILE}", trace)
    for inner in earlier:
        if all(map(_XPROF_CACHE.match, folder.names(inner))):
            folder.remove_tree(inner)
        else:
            folder.remove(f"{inner}/{_TRACE_FILE}")


def xspace(tables: Tables, timings: Sequence[Timing], first_step: int = 0) -> bytes:
    """Serialises timings as an XSpace. Each kernel carries its ops' FLOPs for one execution, and their source line."""
    space = XSpace(hostnames=["tfprof"])
    origin = min(timing.start_ns for timing in timings)
    has_kernels = any(timing.accelerator for timing in timings)

    def is_launch(timing: Timing) -> bool:
        return has_kernels and not timing.accelerator and "gpu:" in timing.device.lower()

    for of_launches, name in _PLANES.items():
        if chosen := [timing for timing in timings if is_launch(timing) == of_launches]:
            plane = _Plane(space.planes.add(id=len(space.planes), name=name), tables, origin, first_step)
            if not of_launches:
                plane.add_steps(timings)
            for device, group in groupby(sorted(chosen, key=attrgetter("device")), attrgetter("device")):
                plane.add_device(device, list(group))
    return space.SerializeToString()


class _Plane:
    def __init__(self, plane: XPlane, tables: Tables, origin: int, first_step: int) -> None:
        self._plane, self._tables, self._origin, self._first_step = plane, tables, origin, first_step
        self._name = cache(partial(_numbered, plane.event_metadata))
        self._details, self._source = cache(self._new_details), cache(self._new_source)
        for name in _STATISTICS:
            _numbered(plane.stat_metadata, name)

    def add_steps(self, timings: Sequence[Timing]) -> None:
        line = self._plane.lines.add(id=1, name="Steps")
        for step, group in groupby(sorted(timings, key=attrgetter("step")), attrgetter("step")):
            starts, ends = zip(*((t.start_ns, t.start_ns + t.duration_ns) for t in group), strict=True)
            event = line.events.add(
                metadata_id=self._name("Step"),
                offset_ps=(min(starts) - self._origin) * 1000,
                duration_ps=(max(ends) - min(starts)) * 1000,
            )
            event.stats.add(metadata_id=_GROUP, int64_value=step)
            event.stats.add(metadata_id=_STEP_NAME, str_value=str(self._first_step + step))

    def add_device(self, device: str, timings: list[Timing]) -> None:
        """Adds a device's kernels in lanes. Those that overlap on one line would lose time in the op statistics."""
        ops, origin, lines = self._tables.ops, self._origin, self._plane.lines
        numbers = lanes(timings)
        short = device.rpartition("device:")[2]
        adders = [lines.add(id=len(lines) + 1, name=f"{short} lane {n}").events.add for n in range(max(numbers) + 1)]
        for timing, lane in zip(timings, numbers, strict=True):
            event = adders[lane]()
            ran = [ops[row] for row in timing.ops]
            main = ran[0] if len(ran) == 1 else max(ran, key=attrgetter("flops"), default=None)
            flops = sum([op.flops // (op.runs or 1) for op in ran]) if main and main.flops else 0
            event.MergeFromString(self._details(timing.step, flops, main.stack if main else -1))
            event.metadata_id = self._name(f"{timing.kernel}:{timing.kernel_type}")
            event.offset_ps = (timing.start_ns - origin) * 1000
            event.duration_ps = timing.duration_ns * 1000
            if len(ran) > 1:
                event.stats.add(metadata_id=_OPS, str_value=", ".join([op.name for op in ran]))

    def _new_details(self, step: int, flops: int, stack: int) -> bytes:
        event = XEvent()
        event.stats.add(metadata_id=_GROUP, int64_value=step)
        event.stats.add(metadata_id=_FLOPS, int64_value=min(flops, 2**63 - 1))
        if stack >= 0 and (number := self._source(stack)):
            event.stats.add(metadata_id=_SOURCE, ref_value=number)
        return event.SerializeToString()

    def _new_source(self, stack: int) -> int:
        """The number of a stack's "file:line", or 0. That text is stored once, as the name of a statistic."""
        if not (frames := user_frames(self._tables.stacks[stack])):
            return 0
        return _numbered(self._plane.stat_metadata, printable(f"{without_home(frames[-1].file)}:{frames[-1].line}"))


def _numbered(metadata: Any, name: str) -> int:
    """Adds a name to one of a plane's tables of metadata, and returns its number. They count from 1."""
    number = len(metadata) + 1
    metadata[number].id, metadata[number].name = number, name
    return number
