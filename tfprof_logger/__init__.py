"""Exact FLOP, MAC and parameter counts for TensorFlow models."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.logger import merge_default_with_oplog as merge_default_with_oplog
    from .api.logger import write_op_log as write_op_log
    from .api.measuring import measure as measure
    from .api.profiles import Profile as Profile
    from .api.profiles import load as load
    from .api.profiles import profile as profile
    from .api.user_formulas import OpShapes as OpShapes
    from .api.user_formulas import register_flops as register_flops
    from .api.view import View as View
    from .batch.report import report as report
    from .errors import ProfileError as ProfileError
    from .errors import ProfileWarning as ProfileWarning
    from .runs.execute.instrument import instrument as instrument
    from .views.layers import LayerProfile as LayerProfile

__version__ = "0.1.0"

# Each name's module is imported on first use, so that a command loads only what it needs.
_MODULES = {
    "KerasCallback": "api.callback",
    "LayerProfile": "views.layers",
    "OpShapes": "api.user_formulas",
    "Profile": "api.profiles",
    "ProfileError": "errors",
    "ProfileWarning": "errors",
    "View": "api.view",
    "instrument": "runs.execute.instrument",
    "load": "api.profiles",
    "measure": "api.measuring",
    "merge_default_with_oplog": "api.logger",
    "profile": "api.profiles",
    "register_flops": "api.user_formulas",
    "report": "batch.report",
    "write_op_log": "api.logger",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
