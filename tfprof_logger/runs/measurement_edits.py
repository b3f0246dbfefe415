"""Adds to, narrows and resets what was measured."""

from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.rows import Measurement, Tables
from tfprof_logger.tables.timings import chosen_variant, variant_names

Names = Iterable[str] | str | None


def check_addable(earlier: Tables, later: Tables) -> None:
    for what, of in (
        ("inputs", lambda tables: list(tables.inputs.values())),
        ("parameters", lambda tables: tables.params),
        ("ops", lambda tables: {op.name for op in tables.ops if op.parent < 0 and op.flops}),
    ):
        if of(earlier) != of(later):
            raise ProfileError(f"The earlier measurement has other {what}, so it cannot be added to. Start a new one.")


def added(earlier: Tables, later: Tables) -> Tables:
    """Joins two measurements of one op table. Runs under other settings stay apart, as in "default+threads=1"."""
    measurements = {measurement.variant: measurement for measurement in earlier.measurements}
    renamed = {}
    for new in later.measurements:
        name = new.variant
        while (old := measurements.get(name)) and old.latencies_ns and (changes := _changes(old, new)):
            name += changes
        renamed[new.variant] = name
        if old and old.latencies_ns:
            latencies, elapsed = old.latencies_ns + new.latencies_ns, old.elapsed_ns + new.elapsed_ns
            new = new._replace(latencies_ns=latencies, elapsed_ns=elapsed, settings=old.settings)
        measurements[name] = new._replace(variant=name)
    steps: Counter[str] = Counter()
    for timing in earlier.timings:
        steps[timing.variant] = max(steps[timing.variant], timing.step + 1)
    timings = [t._replace(variant=renamed[t.variant], step=t.step + steps[renamed[t.variant]]) for t in later.timings]
    return later._replace(timings=(*earlier.timings, *timings), measurements=tuple(measurements.values()))


def _changes(old: Measurement, new: Measurement) -> str:
    return "".join(f"+{key}={value}" for key, value in new.settings.items() if value != old.settings.get(key))


def reset(tables: Tables, layers: Names = None, variants: Names = None) -> Tables:
    """Forgets the chosen layers' times under the chosen variants. None stands for all."""
    names = [variants] if isinstance(variants, str) else variant_names(tables) if variants is None else variants
    gone = {chosen_variant(tables, name) for name in names}
    rows = None if layers is None else rows_of(Index(tables), layers)
    timings = (t for t in tables.timings if t.variant not in gone or (rows is not None and rows.isdisjoint(t.ops)))
    measurements = (m for m in tables.measurements if m.variant not in gone or rows is not None)
    return tables._replace(timings=tuple(timings), measurements=tuple(measurements))


def only_layers(tables: Tables, layers: Names) -> Tables:
    """Keeps only the named layers' times. A kernel that one of them shares with another layer is kept whole."""
    if layers is None:
        return tables
    rows = rows_of(Index(tables), layers)
    return tables._replace(timings=tuple(timing for timing in tables.timings if not rows.isdisjoint(timing.ops)))


def rows_of(index: Index, layers: Iterable[str] | str) -> set[int]:
    """The ops of the named layers and of those inside them. A name may hold the wildcards * and ?."""
    names, homes, _ = index.layers.grouping
    chosen = set[int]()
    for wanted in [layers] if isinstance(layers, str) else layers:
        pattern = wanted.strip().strip("/")
        found = [at for at, name in enumerate(names) if fnmatchcase(name, pattern) or fnmatchcase(name, pattern + "/*")]
        if not found:
            raise ProfileError(f"The model has no layer '{wanted}'. Its layers are: {listing(names)}.")
        chosen.update(found)
    return {row for row in range(len(index.tables.ops)) if homes[row] in chosen}
