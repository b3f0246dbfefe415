"""Limits on a model's counts: fixed ones, and ones relative to an earlier report. All arithmetic is exact."""

import json
import os
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.redaction import shown_paths
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.text import decoded
from tfprof_logger.views.sheet import count_text
from .model_rows import METRICS, ModelRow

Baseline = str | os.PathLike[str] | Sequence[ModelRow]
Amount = int | float | str | None
Increase = str | float | Mapping[str, str | float] | None

_NUMBER = r"((?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})(?:e[-+]?[0-9]{1,2})?)"
_POWERS = {"": 0, "k": 3, "m": 6, "g": 9, "b": 9, "t": 12, "p": 15}
_GROUPED = r"[1-9][0-9]{0,2}([,_ ][0-9]{3})+"


def _ratio(number: str) -> tuple[int, int]:
    return Decimal(number).as_integer_ratio()


def parsed_amount(metric: str, given: Amount) -> int:
    text = str(given).strip().lower()
    text = re.sub("[,_ ]", "", text) if re.fullmatch(_GROUPED, text) else text
    match = re.fullmatch(rf"{_NUMBER} ?([kmgbtp]?) ?({metric}?)?", text)
    if not match:
        raise ProfileError(f"The {METRICS[metric]} budget '{given}' is not an amount. Write it as 4.2G, 300M or 1e9.")
    numerator, denominator = _ratio(match[1])
    return int(numerator * 10 ** _POWERS[match[2]] // denominator)


def _parsed_percent(given: str | float) -> str:
    """The number in "5%", or the percentage of a fraction. Text needs its sign, as a bare 5 could mean 500%."""
    text = given.strip().lower() if isinstance(given, str) else f"{Decimal(str(given)).scaleb(2):f}%"
    match = re.fullmatch(rf"\+?(-?{_NUMBER}) ?%|(0)", text)
    if not match or (not isinstance(given, str) and given >= 1):
        raise ProfileError(f"The allowed increase '{given}' is not a percentage. Write it as 5%.")
    return match[1] or "0"


class _Version(NamedTuple):
    folder: str
    number: int
    path: str


def _version(path: str) -> _Version | None:
    folder, name = os.path.split(path)
    return _Version(folder, int(name), path) if folder and name.isdecimal() else None


class Budgets:
    """Judges rows against limits and a baseline. It checks those at once, so that a mistake costs no counting."""

    def __init__(self, limits: Mapping[str, Amount], baseline: Baseline | None, increase: Increase) -> None:
        self._limits = {metric: parsed_amount(metric, given) for metric, given in limits.items() if given is not None}
        if increase is not None and baseline is None:
            raise ProfileError("--max-increase needs --baseline, an earlier report in JSON.")
        by_metric = increase if isinstance(increase, Mapping) else dict.fromkeys(METRICS, increase)
        if unknown := by_metric.keys() - METRICS.keys():
            raise ProfileError(f"There is no metric '{min(unknown)}'. The metrics are: {', '.join(METRICS)}.")
        self._percents = {metric: _parsed_percent(given) for metric, given in by_metric.items() if given is not None}
        self._baseline: dict[str, list[ModelRow]] = {}
        rows = [] if baseline is None else _baseline_rows(baseline)
        names = shown_paths(row.path for row in rows)  # Release 0.1 wrote whole URLs.
        for row in rows:
            self._baseline.setdefault(os.path.normpath(names[row.path]), []).append(row)
        self._versions = sorted(version for path in self._baseline if (version := _version(path)))

    @property
    def has_baseline(self) -> bool:
        return bool(self._baseline)

    def judged(self, rows: Sequence[ModelRow], alone: bool) -> list[ModelRow]:
        """One model's rows with their verdicts. If it is `alone` in both reports, its path may differ between them."""
        path = os.path.normpath(rows[0].path)
        earlier = self._baseline.get(path) or self._version_before(path)
        if alone and len(self._baseline) == 1:
            (earlier,) = self._baseline.values()
        return [row if row.error else self._judged(row, _counterpart(row, rows, earlier)) for row in rows]

    def _version_before(self, path: str) -> list[ModelRow]:
        """The baseline's rows for the version before this one, in TensorFlow Serving's layout of numbered folders."""
        version = _version(path)
        place = bisect_left(self._versions, version[:2]) if version else 0
        if version and place and self._versions[place - 1].folder == version.folder:
            return self._baseline[self._versions[place - 1].path]
        return []

    def _judged(self, row: ModelRow, old: ModelRow | None) -> ModelRow:
        failures = []
        for metric, title in METRICS.items():
            count, limit, percent = getattr(row, metric), self._limits.get(metric), self._percents.get(metric)
            if limit is not None and count > limit:
                failures.append(f"{title} {count_text(count, row.is_exact(metric))} exceed the budget of {limit:,}")
            elif not row.is_exact(metric) and (limit is not None or percent):
                failures.append(f"{title} are incomplete, so their budget cannot pass")
            elif percent and old and not old.is_exact(metric):
                failures.append(f"{title} are incomplete in the baseline, so their budget cannot pass")
            elif percent and old:
                before, (numerator, denominator) = getattr(old, metric), _ratio(percent)
                if (count - before) * 100 * denominator > before * numerator:
                    failures.append(f"{title} went from {before:,} to {count:,}, past the allowed {percent}%")
        baseline = {metric: getattr(old, metric) for metric in METRICS} if old and not old.error else None
        return row._replace(over_budget=tuple(failures), baseline=baseline)


def _counterpart(row: ModelRow, rows: Sequence[ModelRow], earlier: Sequence[ModelRow]) -> ModelRow | None:
    """The earlier row with the same signature and shapes. If those changed, the one in the same position."""
    same = [old for old in earlier if old.signature == row.signature]
    for old in same:
        if old.inputs == row.inputs:
            return old
    peers = [new for new in rows if new.signature == row.signature]
    for olds, news in ((same, peers), (earlier, rows)):
        if len(olds) == len(news):
            return olds[news.index(row)]
    return None


def _baseline_rows(baseline: Baseline) -> list[ModelRow]:
    if not isinstance(baseline, (str, os.PathLike)):
        return list(baseline)
    with storage.opened(os.fspath(baseline)) as (stream, _):
        data = stream.read()
    detail = ""
    try:
        text = decoded(data).strip()
        items = json.loads(text) if text.startswith("[") else map(json.loads, filter(str.strip, text.splitlines()))
        rows = [_baseline_row(item) for item in items]
    except json.JSONDecodeError as error:
        rows, detail = [], f" ({error.msg}, at {error.doc[error.pos :][:20]!r})"
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        rows = []
    if not rows:
        raise ProfileError(f"The baseline {baseline} is not a report{detail}. Make one with `report --format json`.")
    return rows


def _baseline_row(item: dict[str, Any]) -> ModelRow:
    inputs = {name: None if shape is None else tuple(shape) for name, shape in item["inputs"].items()}
    if item["error"]:
        return ModelRow(os.fspath(item["path"]), item["signature"], inputs, error=item["error"])
    if not all(type(item[metric]) is int for metric in METRICS):
        raise TypeError
    fields = {key: item[key] for key in (*METRICS, "complete", "macs_complete")}
    fields["params_complete"] = item.get("params_complete", item["complete"])
    return ModelRow(os.fspath(item["path"]), item["signature"], inputs, **fields)
