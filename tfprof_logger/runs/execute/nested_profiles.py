"""Gives each call a cProfile of its own, although Python lets only one profiler be active at a time."""

import cProfile
import pstats
import sys
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from tfprof_logger.errors import warn

_MONITORING: Any = getattr(sys, "monitoring", None)  # What cProfile is built on from Python 3.12.
_THREAD = threading.local()

# `disable` would close the frames that are open, and so cut the outer call's times short. This only stops the events.
# A partial is invisible to the profiler, which would otherwise see a call that never returns.
_pause = partial(_MONITORING.set_events, _MONITORING.PROFILER_ID, 0) if _MONITORING else partial(sys.setprofile, None)


class ProfiledCall:
    """One profiled call. The calls inside it have their own profiles, which are added to its profile."""

    def __init__(self, name: str, options: Mapping[str, Any], report: Callable[[str, pstats.Stats], None]) -> None:
        self._name, self._report = name, report
        self._profiler = cProfile.Profile(**options)
        self._inner: pstats.Stats | None = None
        self.outer: ProfiledCall | None = getattr(_THREAD, "call", None)
        switches = {key: options[key] for key in ("subcalls", "builtins") if key in options}
        self.resume = partial(self._profiler.enable, **switches)
        self.stop = partial(self._profiler.disable)

    def can_start(self) -> bool:
        taken = _MONITORING.get_tool(_MONITORING.PROFILER_ID) if _MONITORING else sys.getprofile()
        if taken and not self.outer:
            warn(f"'{self._name}' is not profiled, because another profiler is active.")
        return not taken or self.outer is not None

    def begin(self) -> None:
        if self.outer and _MONITORING:
            _MONITORING.free_tool_id(_MONITORING.PROFILER_ID)
        _THREAD.call = self

    def finish(self) -> None:
        _THREAD.call = self.outer
        self._profiler.create_stats()
        if not self._profiler.stats:  # A builtin, with builtins=False.
            return
        stats: Any = pstats.Stats(self._profiler)
        if self._inner:
            _graft(self._inner, stats)
        if self.outer:
            self.outer._inner = (self.outer._inner or pstats.Stats()).add(stats)
        self._report(self._name, stats)


def run_profiled(call: ProfiledCall, function: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
    """Calls a function under its profiler. The outer one pauses and resumes in this frame, to keep its stack right."""
    if not call.can_start():
        return function(*arguments, **keywords)
    if call.outer:
        _pause()
    call.begin()
    call.resume()
    try:
        return function(*arguments, **keywords)
    finally:
        call.stop()
        call.finish()
        if call.outer:
            call.outer.resume()


def _graft(inner: Any, outer: Any) -> None:
    """Adds inner calls' stats to the outer's, as callees of `run_profiled`, where the outer saw their time go."""
    joint = cProfile.label(run_profiled.__code__)
    longest = max(entry[3] for entry in outer.stats.values())
    if joint in outer.stats:
        primitive, calls, own, total, callers = outer.stats[joint]
        outer.stats[joint] = primitive, calls, max(own - inner.total_tt, 0), total, callers
        outer.total_tt -= min(own, inner.total_tt)
        for primitive, calls, own, total, callers in inner.stats.values():
            if not callers:
                callers[joint] = calls, primitive, own, total
    outer.add(inner)
    for function, (primitive, calls, own, total, callers) in outer.stats.items():
        outer.stats[function] = primitive, calls, own, min(total, longest), callers  # Both may have timed it.
