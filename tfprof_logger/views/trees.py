"""tfprof's views: ops by name scope, by type, and by what they read."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from tfprof_logger.tables.dataflow import first_consumers
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layers import Grouping
from tfprof_logger.tables.op_names import DEEPEST_SCOPE
from .breakdown import ROOT, Breakdown, Entry, metric_of
from .figures import COLUMNS, devices_of, share_column
from .model_notes import about
from .options import DETAILS, ViewOptions
from .sheet import Column, Row, Sheet, counted, shape_text

_NO_OP = "(no op)"  # Holds weights that the graph does not use, and kernels that belong to no op.
_DEEPEST_INDENT = 24
_DETAIL_TITLES = dict(zip(DETAILS, ("Devices", "Op types", "Input shapes"), strict=True))

Selected = Collection[int] | None


def shown_figures(index: Index, options: ViewOptions, usual: Mapping[str, int]) -> dict[str, int]:
    """The figures to show, each with its column's priority, in the order of the columns."""
    if options.select:
        wanted = dict.fromkeys([*options.select, *(["runs"] if "ops" in options.select else [])], 0)
    else:
        wanted = {**usual, **({"requested_bytes": 4, "time_ns": 1} if index.tables.timings else {})}
    if options.order_by in COLUMNS:
        wanted[str(options.order_by)] = 0
    wanted[metric := metric_of(options)] = 0
    return {key: wanted[key] for key in (*(key for key in COLUMNS if key != metric), metric) if key in wanted}


def details(index: Index, options: ViewOptions, homes: Sequence[int]) -> dict[str, dict[int, list[str]]]:
    """For each selected column of text, the distinct values among each node's own ops."""
    ops = index.tables.ops
    devices = devices_of(index.tables, options) if "device" in (options.select or ()) else {}
    texts: dict[str, Callable[[int], Iterable[str]]] = {
        "device": lambda row: sorted(devices.get(row, ())),
        "op_types": lambda row: (ops[row].type, *index.tables.tags.get(ops[row].name, ())),
        "input_shapes": lambda row: [" ".join(shape_text(ops[at].outputs[slot].shape) for at, slot in ops[row].inputs)],
    }
    found: dict[str, dict[int, dict[str, None]]] = {key: {} for key in options.select or () if key in texts}
    for key, by_node in found.items():
        for row in range(len(ops)):
            by_node.setdefault(homes[row], {}).update(dict.fromkeys(filter(None, texts[key](row))))
    return {key: {node: list(values) for node, values in by_node.items()} for key, by_node in found.items()}


def detail_columns(options: ViewOptions) -> list[Column]:
    return [Column(key, _DETAIL_TITLES[key], "prose") for key in options.select or () if key in DETAILS]


def filter_notes(breakdown: Breakdown, options: ViewOptions, rows: Sequence[Row]) -> list[str]:
    """Says how the options have narrowed the rows or the total."""
    notes = []
    if options.account_type_regexes or options.account_displayed_op_only:
        which = "of the rows shown" if options.account_displayed_op_only else "whose type or tag matches"
        notes.append(f"The total covers only the ops {which}.")
    elif options.top is not None and len(rows) >= options.top:
        notes.append(f"Each list is cut to {counted(options.top, 'row')}. The total covers the rest too.")
    if not rows and not breakdown.free_nodes:
        notes.append("No row passes the options. A pattern must match a whole name, as '.*conv.*' does.")
    return notes


class TreeView:
    """Turns a grouping into a sheet. Each view adds what names and describes its rows."""

    def __init__(
        self, index: Index, options: ViewOptions, selected: Selected, grouping: Grouping, usual: Mapping[str, int]
    ) -> None:
        if options.order_by is None:
            options = options._replace(order_by=metric_of(options))
        self._index, self._options, self._grouping = index, options, grouping
        self._priorities = shown_figures(index, options, usual)
        self._details = details(index, options, grouping.homes)
        self.breakdown = Breakdown(index.tables, grouping, options, list(self._priorities), selected)

    def row(self, entry: Entry, label: str, indent: int, **described: object) -> Row:
        node = entry.nodes[-1]
        entry.values.update({"name": self._grouping.names[node], **described})
        for key, by_node in self._details.items():
            entry.values[key] = by_node.get(node)
        return Row(entry.values, entry.bounds, entry.depth, "  " * min(indent, _DEEPEST_INDENT) + label, entry.marked)

    def sheet(self, name: str, leading: Sequence[Column], rows: Sequence[Row], notes: Sequence[str] = ()) -> Sheet:
        breakdown, is_tree = self.breakdown, self._grouping.parents is not None
        *others, metric = (COLUMNS[key]._replace(priority=priority) for key, priority in self._priorities.items())
        own = [Column(f"own_{metric.key}", f"Own {metric.title}", metric.kind, 1)] if is_tree else []
        columns = [*leading, *detail_columns(self._options), *others, *own, metric, share_column(metric.key)]
        return about(
            self._index,
            name,
            columns,
            rows,
            total=breakdown.total(),
            subtotal=breakdown.subtotal(),
            notes=[*notes, *filter_notes(breakdown, self._options, rows)],
            free_rows=len(breakdown.free_nodes),
            is_tree=is_tree,
            metric=metric.key,
        )


def item_homes(index: Index, of_ops: Sequence[int], elsewhere: Callable[[], int]) -> list[int]:
    """The node of every item, given those of the ops. `elsewhere` makes the node for items that have no op.

    A variable is where it is declared, as in tfprof. One that a function only captures is at its first user.
    """
    ops, rows = index.tables.ops, []
    for variable, users in zip(index.tables.variables, index.users, strict=True):
        is_captured = users and ("feed" in ops[variable.op].traits or ops[users[0]].parent >= 0)
        rows.append(users[0] if is_captured else variable.op)
    spare = elsewhere() if -1 in rows or index.tables.timings else ROOT
    return [*of_ops, *(of_ops[row] if row >= 0 else spare for row in rows), spare]


def scope_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    nodes: dict[str, int] = {"": ROOT}
    parents: list[int] = []

    def node_of(name: str) -> int:
        missing, name = [], name or "(unnamed)"
        while name not in nodes:
            missing.append(name)
            name = "/".join(name.split("/", DEEPEST_SCOPE)[:-1])
        for inner in reversed(missing):
            parents.append(nodes[name])
            nodes[inner], name = len(parents) - 1, inner
        return nodes[name]

    for op, name in zip(index.tables.ops, index.names.short, strict=True):
        if op.inputs:  # Variables come first and in any order, so they must not decide the order of scopes.
            node_of(name)
    homes = item_homes(index, list(map(node_of, index.names.short)), lambda: node_of(_NO_OP))
    names, types = list(nodes)[1:], dict(zip(homes, (op.type for op in index.tables.ops), strict=False))
    view = TreeView(index, options, selected, Grouping(names, homes, parents), {"params": 2, "macs": 3, "flops": 1})
    rows = []
    for entry in view.breakdown.entries(fold=options.fold):
        node = entry.nodes[-1]
        label = names[node][len(names[entry.above]) + 1 :] if entry.above != ROOT else names[node]
        rows.append(view.row(entry, label, entry.depth, type=types.get(node)))
    return view.sheet("scope", [Column("name", "Scope"), Column("type", "Op", priority=3)], rows)


def op_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    if options.max_depth is not None and options.top is None:  # tfprof counts its list's rows from 0.
        options = options._replace(top=options.max_depth + 1)
    nodes: dict[str, int] = {}
    of_ops = [nodes.setdefault(op.type or "(unknown)", len(nodes)) for op in index.tables.ops]
    homes = item_homes(index, of_ops, lambda: nodes.setdefault(_NO_OP, len(nodes)))
    names = list(nodes)
    view = TreeView(index, options, selected, Grouping(names, homes), {"ops": 1, "runs": 3, "macs": 2, "flops": 1})
    rows, running = [], 0.0
    for entry in view.breakdown.entries():
        running += entry.values["share"]
        rows.append(view.row(entry, names[entry.nodes[0]], 0, running_share=running))
    free, own = view.breakdown.free_nodes, view.breakdown.own
    rest = {key: sum(own(key)[node] for node in free) for key in view.breakdown.keys}
    if "ops" in rest and free and rest["ops"] + sum(row.values["ops"] for row in rows) == sum(own("ops")):
        name = f"({counted(len(free), 'type')} with no cost)"  # With it the ops and runs add up to the total.
        rows.append(Row({**rest, "name": name, "share": 0.0, "running_share": running}))
        free.clear()
    sheet = view.sheet("op", [Column("name", "Op type")], rows)
    return sheet._replace(columns=[*sheet.columns, Column("running_share", "Running", "portion", 2)])


def graph_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    """The ops as a tree from the outputs back. Each is under the first op that reads it, so it counts once."""
    ops, last = index.tables.ops, len(index.tables.ops) - 1
    names = index.names.short[::-1]
    parents = [last - consumer if consumer >= 0 else ROOT for consumer in reversed(first_consumers(ops))]

    def spare() -> int:
        names.append(_NO_OP)
        parents.append(ROOT)
        return last + 1

    grouping = Grouping(names, item_homes(index, range(last, -1, -1), spare), parents)
    view = TreeView(index, options, selected, grouping, {"macs": 3, "flops": 1})
    children, sizes = view.breakdown.children(), view.breakdown.whole("items")
    main = {node: max(below, key=sizes.__getitem__) for node, below in children.items() if below}
    for node, child in main.items():  # The longest line goes on last, without a further indent.
        children[node] = [*(other for other in children[node] if other != child), child]
    rows, indents = [], {ROOT: 0}
    for entry in view.breakdown.entries(children, options.fold):
        node, indent, branches = entry.nodes[-1], indents[entry.above], main[entry.above] != entry.nodes[0]
        indents[node] = indent + 1 if branches else indent
        op = ops[last - node] if node <= last else None
        described = {"type": op.type, "shape": op.outputs[0].shape if op.outputs else None} if op else {}
        rows.append(view.row(entry, f"+ {names[node]}" if branches else names[node], indent, **described))
    leading = [Column("name", "Op"), Column("type", "Type", priority=2), Column("shape", "Output", "shape", 3)]
    legend = "Each op is fed by the next at its indent, and by the branches marked +."
    return view.sheet("graph", leading, rows, [legend])
