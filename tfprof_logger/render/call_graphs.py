"""A sheet's rows as a call graph, for viewers of CPU profiles. The sheet's metric stands in for time."""

from __future__ import annotations

import gzip
import marshal
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.views.sheet import Row, Sheet
from .formats import Style
from .safe_text import printable

_LARGEST_VALUE = 2**63 - 1
_DEEPEST_STACK = 256  # pprof spells out each sample's stack, so a deep graph would take quadratic room.


class _Call(NamedTuple):
    place: tuple[str, int, str]  # File, line and function.
    parent: int
    whole: int
    own: int  # Includes the cost of rows that the view hides.


def _place(sheet: Sheet, row: Row) -> tuple[str, int, str]:
    """Viewers show the source of a file that a profile names, and a model's stacks must not choose that file."""
    name = printable(str(row.values.get("name") or ""))
    file = row.values.get("file") and printable(row.values["file"]).replace("\\", "/").rpartition("/")[2]
    if not file:
        return "~", 0, name
    return f"<{file}>", row.values.get("line") or 0, printable(row.values["function"])


def _calls(sheet: Sheet) -> list[_Call]:
    """The first stands for the whole model."""
    if sheet.metric is None or sheet.total is None:
        raise ProfileError(f"The view '{sheet.name}' is not a call graph. Use layers, scope, op, graph or code.")
    name = f"{'at least: ' * (sheet.metric in sheet.total.bounds)}{printable(sheet.title)} [{sheet.metric}]"
    places, parents, wholes, path = [("~", 0, name)], [-1], [sheet.total.values[sheet.metric]], [0]
    for row in sheet.rows:
        del path[row.depth + 1 :]
        place = _place(sheet, row)
        if place[2] == "(gradient)":
            place = (*places[path[-1]][:2], f"{places[path[-1]][2]} (gradient)")
        places.append(place)
        parents.append(path[-1])
        wholes.append(row.values[sheet.metric])
        path.append(len(places) - 1)
    own = list(wholes)
    for parent, whole in zip(parents[1:], wholes[1:], strict=True):
        own[parent] -= whole
    return list(map(_Call, places, parents, wholes, own))


def render_pstats(sheet: Sheet, style: Style) -> bytes:
    """What `cProfile` dumps: for each function its calls, own and cumulative time, and the same by caller."""
    calls, scale = _calls(sheet), 1e9 if str(sheet.metric).endswith("_ns") else 1
    stats: dict[tuple[str, int, str], list[Any]] = {}
    path: list[int] = []
    open_calls: dict[tuple[str, int, str], int] = {}
    for number, (place, parent, whole, own) in enumerate(calls):
        while path and path[-1] != parent:
            open_calls[calls[path.pop()].place] -= 1
        is_outermost = not open_calls.get(place)  # A recursive call's time is in the outer one's already.
        figures = (int(is_outermost), 1, own / scale, whole / scale * is_outermost)
        entry = stats.setdefault(place, [0, 0, 0.0, 0.0, {}])
        entry[:4] = map(sum, zip(entry, figures, strict=False))
        if parent >= 0:
            earlier = entry[4].get(calls[parent].place, (0, 0, 0.0, 0.0))
            entry[4][calls[parent].place] = tuple(map(sum, zip(earlier, (1, figures[0], *figures[2:]), strict=True)))
        path.append(number)
        open_calls[place] = open_calls.get(place, 0) + 1
    return marshal.dumps({place: tuple(entry) for place, entry in stats.items()}, 2)


def render_pprof(sheet: Sheet, style: Style) -> bytes:
    from tfprof_logger.schemas.pprof_pb2 import PprofProfile

    calls, metric, profile = _calls(sheet), str(sheet.metric), PprofProfile()
    strings: dict[str, int] = {"": 0}

    def text(value: str) -> int:
        return strings.setdefault(value, len(strings))

    unit = "nanoseconds" if metric.endswith("_ns") else "bytes" if metric.endswith("bytes") else "count"
    profile.sample_type.add(type=text(metric.removesuffix("_ns")), unit=text(unit))
    profile.comment.extend(text(printable(note)) for note in sheet.notes)
    locations: dict[tuple[str, int, str], int] = {}
    stacks: list[list[int]] = []
    for place, parent, _, own in calls:
        if place not in locations:
            number = locations[place] = len(locations) + 1
            file, line, function = place
            name = function if file == "~" else f"{file[1:-1]}:{line}:{function}"
            profile.function.add(id=number, name=text(name), filename=text("" if file == "~" else file))
            profile.location.add(id=number).line.add(function_id=number, line=line)
        outer = stacks[parent] if parent >= 0 else []
        stacks.append([locations[place], *(outer[1:] if len(outer) >= _DEEPEST_STACK else outer)])
        if own:
            profile.sample.add(location_id=stacks[-1], value=[min(own, _LARGEST_VALUE)])
    if any(call.own > _LARGEST_VALUE for call in calls):
        warn("Some counts exceed pprof's int64, and are clamped in the file.")
    profile.string_table.extend(strings)
    return gzip.compress(profile.SerializeToString(), compresslevel=4, mtime=0)
