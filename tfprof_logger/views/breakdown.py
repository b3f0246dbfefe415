"""Adds up the figures over any grouping of the ops, and picks, orders and folds its rows as the options say."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from tfprof_logger.tables.layers import Grouping
from tfprof_logger.tables.rows import Tables
from .figures import COLUMNS, GAPS, Figures, masked
from .options import ViewOptions, matches
from .sheet import Row, percentage

ROOT = -1  # The lists of sums have one more entry than there are nodes, and the last is the root's.


class Entry(NamedTuple):
    """The figures of one row, and its place in the tree."""

    nodes: list[int]  # Several if a chain is folded, outermost first.
    depth: int
    above: int  # The innermost node of the parent row.
    values: dict[str, Any]
    bounds: list[str]
    marked: bool


class Breakdown:
    """The figures in `keys`, added up for each node of a grouping.

    `selected` holds the items that a selector matched. The nodes in `always` are shown even if they cost nothing.
    """

    def __init__(
        self,
        tables: Tables,
        grouping: Grouping,
        options: ViewOptions,
        keys: Sequence[str],
        selected: Collection[int] | None = None,
        always: Collection[int] = (),
    ) -> None:
        self._grouping, self._options, self._selected = grouping, options, selected
        self._figures, self._always = Figures(tables, options), set(always)
        self._parents = grouping.parents or [ROOT] * len(grouping.names)
        self._own: dict[str, list[int]] = {}
        self._whole: dict[str, list[int]] = {}
        self._kept: list[bool] | None = None
        self.metric = metric_of(options)
        self.keys = list(dict.fromkeys([*keys, self.metric]))
        self.free_nodes: list[int] = []  # Those that are left out because they cost nothing.
        self.shown = self._shown()
        if options.account_displayed_op_only:
            self._kept, self._own, self._whole = [*self.shown, True], {}, {}

    def own(self, key: str) -> list[int]:
        """Each node's figure without those of its descendants."""
        if key not in self._own:
            sums = [0] * (len(self._parents) + 1)
            for node, value in zip(self._grouping.homes, self._items(key), strict=True):
                if value:
                    sums[node] += value
            self._own[key] = masked(sums, self._kept)
        return self._own[key]

    def whole(self, key: str) -> list[int]:
        """Each node's figure with those of its descendants."""
        if key not in self._whole:
            sums, parents = list(self.own(key)), self._parents
            for node in range(len(parents) - 1, -1, -1):
                sums[parents[node]] += sums[node]
            self._whole[key] = sums
        return self._whole[key]

    def _items(self, key: str) -> list[int]:
        if key == "selected":
            return [count and item in (self._selected or ()) for item, count in enumerate(self._figures["items"])]
        return self._figures[key]

    def _ordered(self, nodes: Iterable[int]) -> list[int]:
        order, names = self._options.order_by, self._grouping.names
        if order == "name":
            return sorted(nodes, key=names.__getitem__)
        if order in (None, "execution"):
            return sorted(nodes)
        values = self.whole(str(order))
        return sorted(nodes, key=lambda node: (-values[node], node))

    def _shown(self) -> list[bool]:
        options, names = self._options, self._grouping.names
        shown = [count > 0 for count in self.whole("items")[:ROOT]]
        for key, floor in options.floors:
            if floor:  # A row with a gap may well be above the floor.
                gaps = self.whole(GAPS[key]) if key in GAPS else [0] * len(shown)
                shown = [s and (v >= floor or g > 0) for s, v, g in zip(shown, self.whole(key), gaps, strict=False)]
        if options.show_name_regexes:
            shown = [s and matches(options.show_name_regexes, name) for s, name in zip(shown, names, strict=True)]
        if options.hide_name_regexes:
            shown = [s and not matches(options.hide_name_regexes, name) for s, name in zip(shown, names, strict=True)]
        if not options.all_rows and not options.floors:
            costs = [self.whole(key) for key in (*self.keys, "gaps", "selected") if key not in ("ops", "runs")]
            has_cost = [node in self._always or any(figures) for node, figures in enumerate(zip(*costs, strict=True))]
            self.free_nodes = [node for node, is_shown in enumerate(shown) if is_shown and not has_cost[node]]
            shown = [s and has_cost[node] for node, s in enumerate(shown)]
        if self._grouping.parents is None:
            return self._within_list(shown)
        if options.start_name_regexes or options.trim_name_regexes or options.max_depth is not None:
            shown = [s and within for s, within in zip(shown, self._within_tree(), strict=True)]
        return shown

    def _within_tree(self) -> list[bool]:
        """Whether each node passes the start and trim patterns and `max_depth`. As in tfprof, a start has depth 2."""
        start, trim, limit = self._options.start_name_regexes, self._options.trim_name_regexes, self._options.max_depth
        count = len(self._parents)
        depths, closed, within = [0] * count + [0 if start else 1], [False] * (count + 1), []
        for node, (parent, name) in enumerate(zip(self._parents, self._grouping.names, strict=True)):
            if depths[parent] or matches(start, name):
                depths[node] = (depths[parent] or 1) + 1
            closed[node] = closed[parent] or (depths[node] > 0 and matches(trim, name))
            within.append(not closed[parent] and depths[node] > 0 and (limit is None or depths[node] <= limit))
        return within

    def _within_list(self, shown: list[bool]) -> list[bool]:
        """Which of the shown rows lie from the first match of start to the first of trim, and within `top`."""
        options, names = self._options, self._grouping.names
        within, started, room = [False] * len(shown), not options.start_name_regexes, options.top
        for node in self._ordered(range(len(shown))):
            started = started or matches(options.start_name_regexes, names[node])
            if started and shown[node] and room != 0:
                within[node], room = True, room and room - 1
            if started and matches(options.trim_name_regexes, names[node]):
                break
        return within

    def children(self) -> dict[int, list[int]]:
        """The shown nodes under each shown node, in order. Those of a hidden node move up."""
        above = [ROOT] * (len(self._parents) + 1)
        children: dict[int, list[int]] = {ROOT: []}
        for node, parent in enumerate(self._parents):
            above[node] = node if self.shown[node] else above[parent]
            if self.shown[node]:
                children.setdefault(above[parent], []).append(node)
        top = self._options.top
        return {node: self._ordered(nodes)[:top] if nodes[1:] else nodes[:top] for node, nodes in children.items()}

    def entries(self, children: dict[int, list[int]] | None = None, fold: bool = False) -> list[Entry]:
        """The rows in preorder. A node is folded with an only child that has all of its cost."""
        children = children or self.children()
        wholes = [(key, self.whole(key)) for key in self.keys]
        costs = [values for key, values in wholes if key not in ("ops", "runs")]
        gaps = [(key, self.whole(GAPS[key])) for key in self.keys if key in GAPS and self.whole(GAPS[key])[ROOT]]
        own, metric, own_key = self.own(self.metric), self.whole(self.metric), f"own_{self.metric}"
        own_gaps = self.own(GAPS[self.metric]) if self.metric in GAPS else None
        marks = self._marks()
        entries, pending = [], [(node, 0, ROOT) for node in reversed(children[ROOT])]
        while pending:
            node, depth, above = pending.pop()
            nodes, below = [node], children.get(node, ())
            while fold and len(below) == 1 and all(values[node] == values[below[0]] for values in costs):
                nodes.append(below[0])
                below = children.get(below[0], ())
            last = nodes[-1]
            values: dict[str, Any] = {key: sums[node] for key, sums in wholes}
            values[own_key], values["share"] = own[last], percentage(metric[node], metric[ROOT])
            bounds = [key for key, counts in gaps if counts[node]] + ([own_key] if own_gaps and own_gaps[last] else [])
            entries.append(Entry(nodes, depth, above, values, bounds, bool(marks and marks[last])))
            pending += [(child, depth + 1, last) for child in reversed(below)]
        return entries

    def _marks(self) -> list[bool] | None:
        """Whether each node is highlighted: an item of its own is selected, or all those under it are."""
        if self._selected is None:
            return None
        counts = zip(self.own("selected"), self.whole("selected"), self.whole("items"), strict=True)
        return [own > 0 or whole == items > 0 for own, whole, items in counts]

    def total(self) -> Row:
        values = {key: self.whole(key)[ROOT] for key in self.keys}
        return Row(values, [key for key in self.keys if key in GAPS and self.whole(GAPS[key])[ROOT]])

    def subtotal(self) -> Row | None:
        """The figures of the selected items. Each counts once, however the matches nest."""
        if self._selected is None:
            return None
        homes, kept = self._grouping.homes, self._kept
        items = [item for item in self._selected if not kept or kept[homes[item]]]

        def added(key: str) -> int:
            return sum(map(self._figures[key].__getitem__, items))

        values: dict[str, float] = {key: added(key) for key in self.keys}
        values["share"] = percentage(values[self.metric], self.whole(self.metric)[ROOT])
        return Row(values, [key for key in self.keys if key in GAPS and added(GAPS[key])])


def metric_of(options: ViewOptions) -> str:
    """The figure that the share is of: the one named, else the one ordered by, else the first selected."""
    named = (options.metric, options.order_by, *(options.select or ()))
    return next((key for key in named if key in COLUMNS), "flops")
