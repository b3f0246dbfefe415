"""The additive figures of a model, as one list for each with an entry for each item.

The items are the ops, then the variables, then one that stands for measured kernels and gaps with no op.
"""

from functools import cache

from tfprof_logger.errors import ProfileError
from tfprof_logger.tables.rows import COUNTED_TAG, GAP_TAG, TRAINABLE_TAG, Tables
from tfprof_logger.tables.timings import OpCost, chosen_timings, op_costs
from .options import FIGURES, ViewOptions, matches
from .sheet import Column

_TIMES = {"cpu_ns": "CPU", "accelerator_ns": "Accel.", "time_ns": "Time"}
COLUMNS = {
    column.key: column
    for column in (
        Column("ops", "Ops", "count"),
        Column("runs", "Runs", "count"),
        Column("params", "Params", "count"),
        Column("weight_bytes", "Weights", "bytes"),
        Column("macs", "MACs", "count"),
        Column("flops", "FLOPs", "count"),
        Column("requested_bytes", "Allocated", "bytes"),
        Column("peak_bytes", "Peak", "bytes"),
        Column("residual_bytes", "Residual", "bytes"),
        Column("output_bytes", "Outputs", "bytes"),
        *(Column(key, f"{name} ms", "nanoseconds") for key, name in _TIMES.items()),
    )
}
# For each figure that can be incomplete, the one that counts its gaps.
GAPS = {
    "flops": "gaps",
    "macs": "mac_gaps",
    "params": "unsized",
    "weight_bytes": "unsized",
    "output_bytes": "unsized_outputs",
}


def share_column(metric: str) -> Column:
    return Column("share", f"% {_TIMES.get(metric, COLUMNS[metric].title)}", "share")


def masked(values: list[int], kept: list[bool] | None) -> list[int]:
    """The values, with 0 for those that are not kept. None keeps all."""
    return [value if is_kept else 0 for value, is_kept in zip(values, kept, strict=True)] if kept else values


class Figures(dict[str, list[int]]):
    """Each figure by its key, computed on first use. Items that `account_type_regexes` leaves out have zeros."""

    def __init__(self, tables: Tables, options: ViewOptions) -> None:
        self._tables, self._options = tables, options
        self.size = len(tables.ops) + len(tables.variables) + 1
        self._counted = _accounted(tables, options) if options.account_type_regexes else None
        self._costs: list[OpCost] = []
        if tables.timings or options.step is not None or options.variant is not None:
            ops, unplaced = op_costs(tables, options.step, options.variant, options.statistic)
            self._costs = [*ops, *[OpCost()] * len(tables.variables), unplaced]

    def __missing__(self, key: str) -> list[int]:
        values = self._computed(key)
        values += [0] * (self.size - len(values))
        self[key] = masked(values, self._counted)
        return self[key]

    def _computed(self, key: str) -> list[int]:
        ops, variables = self._tables.ops, self._tables.variables
        if key in OpCost._fields and self._costs:
            return [getattr(cost, key) for cost in self._costs]
        if key in ("flops", "macs", "runs", "output_bytes"):
            return [getattr(op, key) for op in ops]
        if key in ("params", "weight_bytes", "unsized"):
            sizes = [(v.tensor.bytes if key == "weight_bytes" else v.size) if v.parameter else 0 for v in variables]
            if key != "unsized":
                return [0] * len(ops) + [size or 0 for size in sizes]
            hiding = {gap.op for gap in self._tables.gaps if gap.hides_params}
            is_placed = hiding <= {op.name for op in ops} | {variable.name for variable in variables}
            return [*(op.name in hiding for op in ops), *(size is None for size in sizes), not is_placed]
        if key in ("gaps", "mac_gaps"):
            gaps = [gap for gap in self._tables.gaps if (gap.hides_flops if key == "gaps" else gap.hides_macs)]
            if any(gap.type == "OpLogProto" for gap in gaps):  # A gap in the source as a whole.
                return [1] * len(ops)
            if not (named := {gap.op for gap in gaps}):
                return []
            names = [*(op.name for op in ops), *(variable.name for variable in variables)]
            return [*(name in named for name in names), not named.issubset(names)]
        if key == "unsized_outputs":
            return [] if self._costs else [not op.bytes_complete for op in ops]
        if key == "ops":
            return [1] * len(ops)
        if key == "items":
            return [1] * self.size
        name = next(name for name, figure in FIGURES.items() if figure == key)
        raise ProfileError(
            f"'{name}' is measured, and this profile holds no run. Use `tfprof-logger measure` or tl.measure, "
            "or give a RunMetadata with --run_meta_path or run_meta=."
        )


def devices_of(tables: Tables, options: ViewOptions) -> dict[int, set[str]]:
    devices: dict[int, set[str]] = {}
    for timing in chosen_timings(tables, options.step, options.variant):
        for row in timing.ops:
            devices.setdefault(row, set()).add(timing.device)
    return devices


def _accounted(tables: Tables, options: ViewOptions) -> list[bool]:
    """Whether each item matches `account_type_regexes`, by its op's type, devices or tags in the op log."""
    fits = cache(lambda tag: matches(options.account_type_regexes, tag))
    devices = devices_of(tables, options)
    trained = {variable.op for variable in tables.variables if variable.trainable}
    ops = [
        fits(op.type)
        or fits(COUNTED_TAG)
        or (op.status == "gap" and fits(GAP_TAG))
        or (row in trained and fits(TRAINABLE_TAG))
        or any(map(fits, tables.tags.get(op.name, ())))
        or any(fits(device) or fits(device.lower()) for device in devices.get(row, ()))
        for row, op in enumerate(tables.ops)
    ]
    variables = [
        ops[variable.op] if variable.op >= 0 else fits(COUNTED_TAG) or (variable.trainable and fits(TRAINABLE_TAG))
        for variable in tables.variables
    ]
    return [*ops, *variables, fits(COUNTED_TAG)]
