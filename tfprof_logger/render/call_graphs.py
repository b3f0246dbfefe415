"""A sheet's rows as a call graph, for viewers of CPU profiles. The sheet's metric stands in for time."""

import gzip
import marshal
from collections import Counter
from operator import add
from typing import NamedTuple

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.views.sheet import Row, Sheet
from .formats import Style
from .safe_text import printable

_LARGEST_VALUE = 2**63 - 1
_DEEPEST_STACK = 256  # pprof spells out each sample's stack, so a deep graph would take quadratic room.


class _Place(NamedTuple):
    function: str
    file: str = ""  # Without its folder.
    line: int = 0

    @property
    def marked_file(self) -> str:
        """The file's name in angle brackets. Viewers show any real file that a profile names, so it must be no path."""
        return f"<{self.file}>" if self.file else ""


class _Call(NamedTuple):
    place: _Place
    parent: int
    whole: int
    own: int  # Includes the cost of rows that the view hides.


def _place(row: Row, caller: _Place) -> _Place:
    if row.values.get("is_gradient"):
        return caller._replace(function=f"{caller.function} (gradient)")
    if file := printable(row.values.get("file") or "").replace("\\", "/").rpartition("/")[2]:
        return _Place(printable(row.values["function"]), file, row.values.get("line") or 0)
    return _Place(printable(str(row.values.get("name") or "")))


def _calls(sheet: Sheet) -> list[_Call]:
    """A call that stands for the whole model, then one for each row."""
    if sheet.metric is None or sheet.total is None:
        raise ProfileError(f"The view '{sheet.name}' is not a call graph. Use layers, scope, op, graph or code.")
    name = f"{'at least: ' if sheet.metric in sheet.total.bounds else ''}{printable(sheet.title)} [{sheet.metric}]"
    places, parents, path = [_Place(name)], [-1], [0]
    wholes = [row.values[sheet.metric] for row in (sheet.total, *sheet.rows)]
    own = list(wholes)
    for number, row in enumerate(sheet.rows, 1):
        parent = path[row.depth]
        path[row.depth + 1 :] = [number]
        places.append(_place(row, places[parent]))
        parents.append(parent)
        own[parent] -= wholes[number]
    return list(map(_Call, places, parents, wholes, own))


def render_pstats(sheet: Sheet, style: Style) -> bytes:
    """Writes what `cProfile` dumps: for each function its calls, own and cumulative time, and the same by caller."""
    calls, scale = _calls(sheet), 1e9 if str(sheet.metric).endswith("_ns") else 1
    keys = [(place.marked_file or "~", place.line, place.function) for place, *_ in calls]
    stats = {key: [0, 0, 0.0, 0.0] for key in keys}
    callers: dict[object, dict[object, tuple[float, ...]]] = {key: {} for key in keys}
    path: list[int] = []
    open_calls: Counter[object] = Counter()
    for number, (key, (_, parent, whole, own)) in enumerate(zip(keys, calls, strict=True)):
        while path and path[-1] != parent:
            open_calls[keys[path.pop()]] -= 1
        # A recursive call's time is in the outer one's already.
        outermost, cumulative = (0, 0.0) if open_calls[key] else (1, whole / scale)
        stats[key] = list(map(add, stats[key], (outermost, 1, own / scale, cumulative)))
        if parent >= 0:
            earlier = callers[key].get(keys[parent], (0, 0, 0.0, 0.0))
            callers[key][keys[parent]] = tuple(map(add, earlier, (1, outermost, own / scale, cumulative)))
        path.append(number)
        open_calls[key] += 1
    return marshal.dumps({key: (*figures, callers[key]) for key, figures in stats.items()}, 2)


def render_pprof(sheet: Sheet, style: Style) -> bytes:
    from tfprof_logger.schemas.pprof_pb2 import PprofProfile

    calls, metric, profile = _calls(sheet), str(sheet.metric), PprofProfile()
    strings: dict[str, int] = {"": 0}

    def text(value: str) -> int:
        return strings.setdefault(value, len(strings))

    unit = "nanoseconds" if metric.endswith("_ns") else "bytes" if metric.endswith("bytes") else "count"
    profile.sample_type.add(type=text(metric.removesuffix("_ns")), unit=text(unit))
    profile.comment.extend(text(printable(note)) for note in sheet.all_notes)
    locations: dict[_Place, int] = {}
    stacks: list[list[int]] = []
    for place, parent, _, own in calls:
        if place not in locations:
            number = locations[place] = len(locations) + 1
            name = f"{place.file}:{place.line}:{place.function}" if place.file else place.function
            profile.function.add(id=number, name=text(name), filename=text(place.marked_file))
            profile.location.add(id=number).line.add(function_id=number, line=place.line)
        outer = stacks[parent] if parent >= 0 else []
        stacks.append([locations[place], *(outer[1:] if len(outer) >= _DEEPEST_STACK else outer)])
        if own:
            profile.sample.add(location_id=stacks[-1], value=[min(own, _LARGEST_VALUE)])
    if any(call.own > _LARGEST_VALUE for call in calls):
        warn("Some counts exceed pprof's int64, and are clamped in the file.")
    profile.string_table.extend(strings)
    return gzip.compress(profile.SerializeToString(), compresslevel=4, mtime=0)
