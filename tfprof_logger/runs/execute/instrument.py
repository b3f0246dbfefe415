"""`instrument`: cProfile around the calls of a model or function."""

from __future__ import annotations

import cProfile
import functools
import os
import pstats
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from types import MethodType
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, listing, warn
from tfprof_logger.frontends.tensorflow.bridge.keras_state import inner_layers
from tfprof_logger.frontends.tensorflow.live.keras_objects import is_keras
from .nested_profiles import ProfiledCall, run_profiled

_MODEL_METHODS = ("fit", "predict", "evaluate", "call")
_ABSENT = object()


class _Replacement(NamedTuple):
    owner: object
    attribute: str
    wrapper: Callable[..., Any]
    previous: Any  # What the owner's own dict held, or _ABSENT.


class Instrumented:
    """Stands in for the instrumented object. `stats` holds the `pstats.Stats` of the latest call of each name."""

    def __init__(self, target: Any, options: dict[str, Any], emit: Callable[[str, pstats.Stats], None]) -> None:
        self.stats: dict[str, pstats.Stats] = {}
        self.__wrapped__ = self._call = target
        self._options, self._emit = options, emit
        self._replaced: list[_Replacement] = []
        self._active = True

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Instrumented | MethodType:
        return self if instance is None else MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def __enter__(self) -> Instrumented:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def undo(self) -> None:
        """Puts back what was replaced. A wrapper that something else still holds only passes calls on."""
        self._active = False
        while self._replaced:
            owner, attribute, wrapper, previous = self._replaced.pop()
            if vars(owner).get(attribute) is wrapper:
                while (by := getattr(previous, "_instrumented_by", None)) and not by._active:
                    previous = previous._previous  # That wrapper was undone while this one covered it.
                if previous is _ABSENT:
                    del vars(owner)[attribute]
                else:
                    vars(owner)[attribute] = previous

    def _replace(self, owner: object, attribute: str, name: str) -> None:
        """Wraps a method in place. It avoids `__setattr__`, where Keras would track the wrapper as model state."""
        wrapper: Any = self._wrapper(getattr(owner, attribute), name)
        previous = vars(owner).get(attribute, _ABSENT)
        wrapper._instrumented_by, wrapper._previous = self, previous
        self._replaced.append(_Replacement(owner, attribute, wrapper, previous))
        vars(owner)[attribute] = wrapper

    def _wrapper(self, function: Callable[..., Any], name: str) -> Callable[..., Any]:
        @functools.wraps(function, updated=())
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            if self._active:
                return run_profiled(ProfiledCall(name, self._options, self._report), function, arguments, keywords)
            return function(*arguments, **keywords)

        return wrapper

    def _report(self, name: str, stats: pstats.Stats) -> None:
        self.stats[name] = stats
        try:
            self._emit(name, stats)
        except OSError as error:  # The call's own result or exception matters more.
            warn(f"The profile of '{name}' could not be written: {error}")


def instrument(
    model: Any,
    out_dir: str | os.PathLike[str] | None = None,
    *,
    layers: bool = False,
    methods: Sequence[str] | str | None = None,
    print_stats: bool | None = None,
    sort: str | pstats.SortKey = "cumulative",
    limit: int | None = 20,
    **profiler_options: Any,
) -> Instrumented:
    """Runs each call under a fresh cProfile, until `undo()` or the end of the `with` block.

    Args:
        model: A Keras model or layer, or any object with `methods`, which is changed in place; or a function,
            for which the result is the one to call.
        out_dir: A folder for each name's latest profile, such as `fit.prof`. snakeviz opens these.
        layers: Also profile each layer's call, as `<layer>.call`.
        methods: The methods to wrap. For a model: fit, predict, evaluate and call.
        print_stats: Whether to print each profile. By default, only if there is no `out_dir`.
        sort: The order of the printed functions, as `pstats` names it.
        limit: How many functions to print. None prints all.
        profiler_options: Arguments of `cProfile.Profile`: timer, timeunit, subcalls and builtins.
    """
    _check_options(sort, profiler_options)
    if layers and not is_keras(model):
        raise ProfileError(f"layers=True needs a Keras model, not a {type(model).__name__}.")
    names = _method_names(model, methods)
    folder = None if out_dir is None else os.path.abspath(os.path.expanduser(out_dir))
    if folder:
        if os.path.isfile(folder):
            raise ProfileError(f"out_dir must be a folder, but {folder} is a file.")
        os.makedirs(folder, exist_ok=True)

    def emit(name: str, stats: Any) -> None:
        if folder:
            stats.dump_stats(os.path.join(folder, re.sub(r"[^\w.-]+", "_", name) + ".prof"))
        if print_stats or (print_stats is None and not folder):
            print(f"Profile of {name}")
            stats.stream = sys.stdout
            stats.sort_stats(sort).print_stats(*([] if limit is None else [limit]))

    result = Instrumented(model, profiler_options, emit)
    for name in names:
        result._replace(model, name, name)
    if not names and not layers:
        result._call = result._wrapper(model, getattr(model, "__name__", type(model).__name__).strip("<>"))
    for path, layer in _layers(model, "", set()) if layers else ():
        result._replace(layer, "call", f"{path}.call")
    return result


def _check_options(sort: str, profiler_options: dict[str, Any]) -> None:
    """Checks the options now, so that a mistake does not show only after a long call."""
    keys = pstats.Stats().get_sort_arg_defs()
    if sort not in keys:
        raise ProfileError(f"Profiles cannot be sorted by {sort!r}. Use one of: {listing(pstats.SortKey)}.")
    try:
        cProfile.Profile(**profiler_options)
    except TypeError as error:
        raise ProfileError(f"cProfile does not take these arguments: {error}.") from None


def _method_names(model: object, methods: Sequence[str] | str | None) -> list[str]:
    if methods is None:
        if not callable(model):
            raise ProfileError(f"A {type(model).__name__} cannot be called. Name its methods with methods=[...].")
        return [name for name in _MODEL_METHODS if hasattr(model, name)] if is_keras(model) else []
    names = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    for name in names:
        if not callable(getattr(model, name, None)) or name.startswith("__") or not hasattr(model, "__dict__"):
            raise ProfileError(f"A {type(model).__name__} has no method '{name}' that can be wrapped.")
    return names


def _layers(parent: Any, prefix: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Every layer below `parent`, once, with a path such as "encoder.dense"."""
    for layer in inner_layers(parent):
        if id(layer) not in seen:
            seen.add(id(layer))
            yield prefix + layer.name, layer
            yield from _layers(layer, f"{prefix}{layer.name}.", seen)
