"""The change from one model to another, in total and by layer."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from tfprof_logger.ir.operands import unnumbered
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layer_paths import OTHER
from tfprof_logger.tables.phases import has_backward_pass
from .figures import COLUMNS
from .layers import layer_table
from .model_notes import caveat_notes, model_facts, model_title
from .options import ViewOptions
from .sheet import DATA_ONLY, Column, Row, Sheet, count_text, counted, percentage

_KEYS = {"flops": "flops", "macs": "macs", "params": "parameters"}  # Each figure, and its key in a layer's row.
_COLUMNS = [
    Column("name", "Layer", "path"),
    Column("old_name", "Old name", priority=DATA_ONLY),
    Column("layer_type", "Type", priority=4),
    Column("status", "Status", priority=1),
    Column("old_flops", "Old FLOPs", "count", 2),
    Column("new_flops", "New FLOPs", "count", 2),
    Column("flops_change", "FLOPs +/-", "change"),
    Column("flops_percent", "%", "percent", 3),
    Column("macs_change", "MACs +/-", "change", 3),
    Column("params_change", "Params +/-", "change", 1),
    *(Column(f"{side}_{key}", key, "count", DATA_ONLY) for key in ("macs", "params") for side in ("old", "new")),
]
Pair = tuple[Row | None, Row | None]


def _cost(row: Row) -> tuple[int, ...]:
    return tuple(row.values[key] for key in _KEYS.values())


def _paired(old: Sequence[Row], new: Sequence[Row]) -> Iterator[Pair]:
    """Pairs off layers whose names differ only in their numbers, which Keras counts on from model to model."""
    old_names, new_names = ({row.values["name"]: row for row in rows} for rows in (old, new))
    if old_names.keys() == new_names.keys():
        yield from ((row, new_names[name]) for name, row in old_names.items())
        return
    if len(old) != len(new):  # Pair off layers of equal cost first. The rest were added, removed or changed.
        for by_name in (True, False):
            waiting: dict[object, list[str]] = {}
            for name, row in reversed(new_names.items()):
                waiting.setdefault((by_name and name, _cost(row)), []).append(name)
            for name, row in list(old_names.items()):
                if equal := waiting.get((by_name and name, _cost(row))):
                    yield old_names.pop(name), new_names.pop(equal.pop())
    yield from zip_longest(old_names.values(), new_names.values())


def _row(old: Row | None, new: Row | None, **values: Any) -> Row:
    bounds = []
    for figure, key in _KEYS.items():
        for side, row in (("old", old), ("new", new)):
            values[f"{side}_{figure}"] = row.values[key] if row else None
            bounds += [f"{side}_{figure}"] if row and key in row.bounds else []
        values[f"{figure}_change"] = (values[f"new_{figure}"] or 0) - (values[f"old_{figure}"] or 0)
    values["flops_percent"] = percentage(values["flops_change"], values["old_flops"]) if values["old_flops"] else None
    return Row(values, bounds)


def diff_sheet(old: Index, new: Index, options: ViewOptions) -> Sheet:
    groups: dict[tuple[str, ...], tuple[list[Row], list[Row]]] = {}
    totals = []
    for side, index in enumerate((old, new)):
        table = layer_table(index, ViewOptions(max_depth=options.max_depth))
        totals.append(table.total)
        for row in table.rows.values():
            groups.setdefault(tuple(map(unnumbered, row.values["name"].split("/"))), ([], []))[side].append(row)
    rows, same = [], 0
    for before, after in (pair for group in groups.values() for pair in _paired(*group)):
        if before and after and _cost(before) == _cost(after):
            same += 1
        elif (layer := after or before) and (layer.values["name"] != OTHER or (before and after) or any(_cost(layer))):
            status = "changed" if before and after else "added" if after else "removed"
            names = {"name": layer.values["name"], "old_name": before and before.values["name"]}
            rows.append(_row(before, after, status=status, layer_type=layer.values["layer_type"], **names))
    rows.sort(key=lambda row: [-abs(row.values[f"{figure}_change"]) for figure in ("flops", "params", "macs")])
    total = _row(*totals)
    notes = [_sentence(total, figure) for figure in _KEYS]
    if has_backward_pass(old.phase_costs) or has_backward_pass(new.phase_costs):
        before_flops, after_flops = (index.phase_costs["forward"].flops for index in (old, new))
        forward = {"old_flops": before_flops, "new_flops": after_flops, "flops_change": after_flops - before_flops}
        notes.append(f"Forward {_sentence(Row(forward, total.bounds), 'flops')}")
    notes.append(f"The cost of {counted(same, 'other layer')} is the same." if rows else "No layer's cost differs.")
    if old.tables.timings and new.tables.timings:
        before_ms, after_ms = (total.values["execution_time_ms"] for total in totals)
        notes.append(f"Time in ops: {before_ms:,.3f} ms -> {after_ms:,.3f} ms")
    shapes = [[tensor.shape for tensor in index.tables.inputs.values()] for index in (old, new)]
    if len(shapes[0]) == len(shapes[1]) and shapes[0] != shapes[1]:
        notes.append("The inputs have different shapes, which is a part of the change.")
    if total.bounds:
        notes.append("A change between lower bounds is the change in what was counted, and may not be the whole.")
    earlier, later = (caveat_notes(index.tables.assumptions, index.tables.gaps) for index in (old, new))
    notes += [note if note in later else f"Old: {note}" for note in earlier]
    notes += [f"New: {note}" for note in later if note not in earlier]
    facts = {"old": model_facts(old), "new": model_facts(new), "unchanged_layers": same}
    title = f"{model_title(old.tables)} -> {model_title(new.tables)}"
    return Sheet("diff", title, _COLUMNS, rows[: options.top], total, notes=notes, facts=facts)


def _sentence(total: Row, figure: str) -> str:
    old, new = (count_text(total.values[key], key not in total.bounds) for key in (f"old_{figure}", f"new_{figure}"))
    change, base = total.values[f"{figure}_change"], total.values[f"old_{figure}"]
    relative = f", {percentage(change, base):+.1f}%" if base else ""
    return f"{COLUMNS[figure].title}: {old} -> {new} ({f'{change:+,}{relative}' if change else 'no change'})"
