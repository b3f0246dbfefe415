"""The table of views."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.tables.index import Index
from .options import ViewOptions
from .sheet import Sheet


class ViewDef(NamedTuple):
    summary: str
    maker: str  # "module.function" in this package. It takes an index, options and the selected items.
    rows: str | None  # "layers" or "ops", where a selector can pick among them.


VIEWS = {
    "layers": ViewDef("each layer's shapes, parameters and FLOPs", "layers.layers_sheet", "layers"),
    "io": ViewDef("each layer's inputs and outputs, with dtypes", "layers.io_sheet", "layers"),
    "scope": ViewDef("the tree of name scopes", "trees.scope_sheet", "ops"),
    "op": ViewDef("op types", "trees.op_sheet", "ops"),
    "graph": ViewDef("ops from the outputs back to the inputs", "trees.graph_sheet", "ops"),
    "code": ViewDef("the Python lines that made the ops", "code.code_sheet", "ops"),
    "memory": ViewDef("an estimate of weights and live activations", "memory.memory_sheet", "layers"),
    "time": ViewDef("each layer's measured time, GFLOP/s and bytes", "time.by_layer.time_sheet", "layers"),
    "variants": ViewDef("each layer's time under each way of executing it", "time.by_variant.variants_sheet", "layers"),
    "advice": ViewDef("the findings that matter most", "advice.advice_sheet", None),
}
_SYNONYMS = {"advise": "advice", "layer": "layers", "ops": "op"}


def view_name(name: str) -> str:
    key = str(name).strip().lower()
    if _SYNONYMS.get(key, key) not in VIEWS:
        raise ProfileError(f"There is no view '{name}'. The views are: {listing(VIEWS)}.")
    return _SYNONYMS.get(key, key)


@collector_paused()
def sheet_of(index: Index, name: str, options: ViewOptions, selector: str | None = None) -> Sheet:
    module, _, function = VIEWS[name].maker.rpartition(".")
    make: Callable[..., Sheet] = getattr(import_module(f".{module}", __package__), function)
    if selector is None:
        return make(index, options)
    if VIEWS[name].rows is None:
        raise ProfileError(f"A selector picks layers or ops, and the view '{name}' does not list those.")
    from .css_selectors import select

    items, note = select(index, selector, whole_layers=VIEWS[name].rows == "layers")
    sheet = make(index, options, items)
    facts = {**sheet.facts, "selector": selector, "matched": bool(items)}
    return sheet._replace(notes=[note, *sheet.notes], facts=facts)
