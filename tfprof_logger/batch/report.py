"""`report`: the totals of many models."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from tfprof_logger.api.option_checks import Dimensions, options_of
from tfprof_logger.errors import ProfileError, UnknownNameError, listing, warn
from tfprof_logger.frontends.models import Tags
from tfprof_logger.redaction import shown_paths
from tfprof_logger.render.progress import progress_bar
from tfprof_logger.storage.discovery import models_at
from .budgets import Amount, Budgets, Increase
from .counting import Outcome, Request, lacked_by_all
from .finished_report import Report
from .model_rows import ModelRow
from .workers import outcomes

if TYPE_CHECKING:
    from concurrent.futures import Executor

FilePath = str | os.PathLike[str]
Shapes = Sequence[Any]  # Dimensions, or several sets of them.


def report(
    paths: FilePath | Iterable[FilePath],
    *,
    shapes: Mapping[str, Shapes] | Shapes | None = None,
    batch: int | Iterable[int] | None = None,
    values: Mapping[str, Any] | None = None,
    trips: Mapping[str, int] | int | None = None,
    signature: str | None = None,
    all_signatures: bool = False,
    tags: Tags = None,
    outputs: Any = None,
    training: bool = False,
    max_flops: Amount = None,
    max_macs: Amount = None,
    max_params: Amount = None,
    baseline: FilePath | Report | None = None,
    max_increase: Increase = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    on_row: Callable[[ModelRow], None] | None = None,
    debug: bool = False,
) -> Report:
    """Counts every model at some paths. One that cannot be counted gives a row with its `error`.

    Ctrl-C returns the finished rows, with a warning. Options that are not described here are those of `profile`.

    Args:
        paths: Files, folders to search, globs or URLs.
        shapes: Each applies to the models that have that input. A list of shapes gives a row for each.
        batch: A size, or several, which give a row each.
        all_signatures: Give a row for each signature of a SavedModel.
        tags: Which graph of a SavedModel to count.
        max_flops: A budget, as a number or as text such as "4.2G". So are `max_macs` and `max_params`.
        baseline: An earlier report, or its JSON file.
        max_increase: The growth allowed over the baseline: "5%", or by metric, as in `{"macs": "5%"}`.
        jobs: The number of worker processes; 1 for none. By default all cores, given enough models.
        executor: Any `concurrent.futures.Executor`, to use in place of our workers. It is left open.
        progress: Whether to draw a progress bar. By default, only on a terminal.
        on_row: Called with each row, in order, as soon as it is known.
        debug: Raise a model's error instead of putting it in a row.
    """
    budgets = Budgets({"flops": max_flops, "macs": max_macs, "params": max_params}, baseline, max_increase)
    if signature is not None and all_signatures:
        raise ProfileError("Pass --signature or --all-signatures, not both.")
    if jobs is not None and jobs < 1:
        raise ProfileError(f"jobs must be at least 1, not {jobs}.")
    options = options_of(shapes, None, values, trips, outputs)
    batches = [options_of(batch=size).batch for size in _listed(batch) or [None]]
    sweeps = {name: _alternatives(name, given) for name, given in options.shapes.items()}
    models = _models(_listed(paths))
    plain = (dict(options.values), dict(options.trips), options.outputs)
    request = Request(sweeps, batches, *plain, signature, all_signatures, tags, debug, training, alone=len(models) == 1)
    result, finished, reported = Report(), dict[int, Outcome](), 0
    result.baseline_path = os.fspath(baseline) if isinstance(baseline, (str, os.PathLike)) else None
    names = shown_paths(models)

    def add(place: int) -> None:
        named = [row._replace(path=names[models[place]]) for row in finished[place].rows]
        rows = budgets.judged(named, request.alone)
        result.extend(rows)
        for row in rows:
            if on_row:
                on_row(row)

    shown = progress if progress is not None else len(models) > 1 and sys.stderr is not None and sys.stderr.isatty()
    try:
        with (
            progress_bar("Counting", "models", shown) as show,
            closing(outcomes(models, request, jobs, executor)) as work,
        ):
            for place, outcome in work:
                finished[place] = outcome
                show("Counting", len(finished), len(models))
                if len(finished) == len(models):
                    _refuse_unknown_names(finished.values(), request.alone)
                while reported in finished:
                    reported += 1
                    add(reported - 1)
    except KeyboardInterrupt:
        for place in sorted(finished.keys() - range(reported)):
            add(place)
        result.interrupted = True
        warn(f"Interrupted after {len(finished):,} of {len(models):,} models.")
    if budgets.has_baseline and not result.interrupted:
        _check_baseline_use(result, is_budget=max_increase is not None)
    return result


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, (str, bytes)) else [given]


def _alternatives(name: str, given: object) -> list[Dimensions]:
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise ProfileError(f"The shape of '{name}' must be a list of whole numbers, not {given!r}.")
    items = list(given)
    is_sweep = items and all(isinstance(item, Iterable) for item in items)
    return [list(item) for item in items] if is_sweep else [items]


def _models(paths: list[Any]) -> list[str]:
    if not paths:
        raise ProfileError("No path was given. Pass files, folders, globs or URLs.")
    for path in paths:
        if not isinstance(path, (str, bytes, os.PathLike)):
            raise ProfileError(f"report takes paths, not a {type(path).__name__}. Pass a live model to profile().")
    return [model for path in paths for model in models_at(os.fsdecode(path))]


def _refuse_unknown_names(finished: Collection[Outcome], alone: bool) -> None:
    """Raises for a name that no model has. It only warns if a model that could not be read may have had it."""
    lacking = [outcome.lacks for outcome in finished if outcome.lacks is not None]
    for (option, name), known in (lacked_by_all(lacking) if lacking else {}).items():
        kind = "loop" if option == "trips" else "input"
        message = f"{option}: no model has the {kind} '{name}'. Their {kind}s are: {listing(sorted(known))}."
        error = UnknownNameError(option, name, known) if alone or not name else ProfileError(message)
        if len(lacking) == len(finished):
            raise error
        warn(f"{error} This leaves aside the models that could not be read.")


def _check_baseline_use(result: Report, is_budget: bool) -> None:
    """Warns of rows that the baseline lacks. Raises if it lacks all, as a budget would then pass unchecked."""
    counted = [row for row in result if not row.error]
    unmatched = [row for row in counted if row.baseline is None and not row.over_budget]
    paths = listing(dict.fromkeys(row.path for row in unmatched))
    if is_budget and unmatched and len(unmatched) == len(counted):
        raise ProfileError(f"The baseline has no row for {paths}. Make it with the same paths and shapes.")
    if unmatched:
        warn(f"The baseline has no row for {paths}.")
