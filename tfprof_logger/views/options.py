"""The options of a view. They have tfprof's names, and mean the same in every view."""

import re
from collections.abc import Mapping
from operator import index
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, listing

# The figure that each name stands for in `select`, `order_by`, `metric` and, after "min_", in a floor.
FIGURES = {
    "flops": "flops",
    "float_ops": "flops",
    "macs": "macs",
    "params": "params",
    "weight_bytes": "weight_bytes",
    "micros": "time_ns",
    "cpu_micros": "cpu_ns",
    "accelerator_micros": "accelerator_ns",
    "bytes": "requested_bytes",
    "peak_bytes": "peak_bytes",
    "residual_bytes": "residual_bytes",
    "output_bytes": "output_bytes",
    "occurrence": "ops",
}
DETAILS = ("device", "op_types", "input_shapes")
PATTERNS = (
    "account_type_regexes",
    "start_name_regexes",
    "trim_name_regexes",
    "show_name_regexes",
    "hide_name_regexes",
)
SWITCHES = ("account_displayed_op_only", "all_rows", "all_frames", "fold")
_SYNONYMS = {"time": "micros", "parameters": "params", "memory_bytes": "weight_bytes"}
_WORD = re.compile(r"[^\s,]+")
# A comma separates patterns, except in "{1,3}" or "[,;]" or after a backslash.
_PATTERN = re.compile(r"(?:\\.|\{\d*,\d*\}|\[(?:\\.|[^\]])*\]|[^,])+")

Patterns = tuple[re.Pattern[str], ...] | None  # None where the option is not given.


class ViewOptions(NamedTuple):
    max_depth: int | None = None
    top: int | None = None
    floors: tuple[tuple[str, int], ...] = ()  # Each is a figure and its least value.
    order_by: str | None = None  # A figure, "name" or "execution".
    select: tuple[str, ...] | None = None  # Figures and details.
    metric: str | None = None
    step: int | None = None
    variant: str | None = None
    statistic: str | None = None
    account_type_regexes: Patterns = None
    start_name_regexes: Patterns = None
    trim_name_regexes: Patterns = None
    show_name_regexes: Patterns = None
    hide_name_regexes: Patterns = None
    account_displayed_op_only: bool = False
    all_rows: bool = False
    all_frames: bool = False
    fold: bool = True


def matches(patterns: Patterns, text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in patterns or ())


def view_options(given: Mapping[str, Any]) -> ViewOptions:
    """Checks options given by name, such as a dict from tfprof's `ProfileOptionBuilder`. None means the default."""
    fields: dict[str, Any] = {}
    for name, value in given.items():
        is_floor = name.startswith("min_") and name[4:] in FIGURES
        if not is_floor and (name not in ViewOptions._fields or name == "floors"):
            known = [*(field for field in ViewOptions._fields if field != "floors"), "min_flops and other floors"]
            raise ProfileError(f"A view has no option '{name}'. The options are: {listing(known)}.")
        if value is None:
            continue
        if is_floor:
            figure = FIGURES[name[4:]]
            floor = _whole(name, value) * (1000 if figure.endswith("_ns") else 1)
            fields["floors"] = (*fields.get("floors", ()), (figure, floor))
        else:
            fields[name] = _checked(name, value)
    return ViewOptions(**fields)


def _checked(name: str, value: Any) -> Any:
    if name in PATTERNS:
        return _patterns(name, value)
    if name in SWITCHES:
        return bool(value)
    if name in ("max_depth", "top"):
        return _whole(name, value)
    if name == "step":  # For tfprof, a negative step stands for all.
        return None if hasattr(value, "__index__") and value < 0 else _whole(name, value)
    if name == "select":
        words = _WORD.findall(value) if isinstance(value, str) else value
        return tuple(dict.fromkeys(_figure(name, word, DETAILS) for word in words)) or None
    if name in ("order_by", "metric"):
        return _figure(name, value, ("name", "execution") if name == "order_by" else ())
    return str(value)


def _whole(name: str, value: Any) -> int:
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    if not hasattr(value, "__index__") or index(value) < 0:
        raise ProfileError(f"{name} must be a whole number of at least 0, not {value!r}.")
    return index(value)


def _figure(option: str, word: object, others: tuple[str, ...]) -> str:
    name = str(word).strip().lower()
    name = _SYNONYMS.get(name, name)
    if name == "tensor_value":
        raise ProfileError("tensor_value cannot be shown: no weights are read. Use tf.train.load_variable for them.")
    if name not in FIGURES and name not in others and name not in FIGURES.values():
        raise ProfileError(f"{option} cannot be '{word}'. The choices are: {listing([*FIGURES, *others])}.")
    return FIGURES.get(name, name)


def _patterns(option: str, value: Any) -> Patterns:
    texts = [text.strip() for text in _PATTERN.findall(value)] if isinstance(value, str) else list(value)
    if texts == [".*"] and option in ("account_type_regexes", "start_name_regexes", "show_name_regexes"):
        return None
    try:
        return tuple(map(re.compile, texts)) or None
    except re.error as error:
        hint = "Patterns are regular expressions, so any text is '.*' and not '*'."
        raise ProfileError(f"{option}: {error.pattern!r} is not a pattern ({error.msg}). {hint}") from None
