"""CSS selectors over the tree of layers, whose leaves are the ops."""

import re
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import cssselect2

from tfprof_logger.errors import ProfileError
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layer_paths import OTHER, Path, inner_paths
from .sheet import counted

_NAME = re.compile(r"#([\w./-]+)")


class Selection(NamedTuple):
    items: set[int]  # As `Figures` numbers them.
    note: str


class LayerTree:
    """The layers and ops as XML elements. A tag is a type in lower case, so that a selector may use any case."""

    def __init__(self, index: Index) -> None:
        tables, layout, layers = index.tables, index.layout, index.layers
        self._types = dict(zip(layers.paths, layers.types, strict=True)) | layout.classes
        self._name = layout.name
        self.root = Element("model")
        self.layers: dict[Path, Element] = {(): self.root}
        self.ops: dict[Element, int] = {}
        self.variables: dict[Element, list[int]] = {}
        for path in layers.paths:
            self._layer(path)
        paths = inner_paths(tables, index.names, layout)
        for row, (op, name) in enumerate(zip(tables.ops, index.names.short, strict=True)):
            own = name.rpartition("/")[2]
            classes = f"op {index.phases[row]} {op.status}"
            attributes = {"id": own, "name": own, "path": name, "class": classes}
            self.ops[SubElement(self._layer(paths[row]), op.type.lower(), attributes)] = row
        for number, (variable, path) in enumerate(zip(tables.variables, layout.variables, strict=True)):
            inner = next((paths[row] for row in index.users[number] if layout.ops[row] == path), path)
            self.variables.setdefault(self._layer(inner), []).append(len(tables.ops) + number)
            if variable.trainable and self._layer(path) is not self.root:
                self._layer(path).set("class", "layer trainable")

    def _layer(self, path: Path) -> Element:
        """A layer's element, which is added if need be, with those around it."""
        path = path[:-1] if path[-1] == OTHER else path
        if path in self.layers:
            return self.layers[path]
        for end in range(1, len(path) + 1):
            if (inner := path[:end]) not in self.layers:
                attributes = {"id": inner[-1], "name": inner[-1], "path": self._name(inner), "class": "layer"}
                tag = (self._types.get(inner) or "layer").lower()
                self.layers[inner] = SubElement(self.layers[inner[:-1]], tag, attributes)
        return self.layers[path]


def select(index: Index, selector: str, whole_layers: bool) -> Selection:
    """The items that a selector picks. Conv2D names both a layer and an op in it: `whole_layers` says which."""
    try:
        compiled = cssselect2.compile_selector_list(_NAME.sub(partial(_quoted, index), selector))
    except (cssselect2.SelectorError, RecursionError) as error:
        raise ProfileError(
            f"'{selector}' is not a CSS selector: {str(error.args[-1]).rstrip('.')}. Write it as '#encoder > Dense'."
        ) from None
    tree = LayerTree(index)
    wrapped = cssselect2.ElementWrapper.from_html_root(tree.root)
    matched = {element.etree_element for element in wrapped.query_all(*compiled)}
    if not whole_layers:
        matched -= {e for e in matched if any(op in matched and op.tag == e.tag for op in e if op in tree.ops)}
    if not matched:
        return Selection(set(), _no_match(index, selector))
    items: set[int] = set()
    for element in {inner for outer in matched for inner in outer.iter()}:
        items.update([tree.ops[element]] if element in tree.ops else tree.variables.get(element, ()))
    layers = [element for element in matched if element not in tree.ops]
    ops = len(matched) - len(layers) - sum(op in matched and op in tree.ops for e in layers for op in e)
    counts = [counted(count, kind) for count, kind in ((len(layers), "layer"), (ops, "op")) if count]
    return Selection(items, f"* '{selector}' matches {' and '.join(counts)}.")


def _quoted(index: Index, name: re.Match[str]) -> str:
    """`#name` as a test of an attribute, where CSS would refuse its slash or read its dot as the start of a class."""
    if "/" in name[1]:
        return f'[path="{name[1]}"]'
    return f'[id="{name[1]}"]' if any(name[1] in path for path in index.layers.paths) else name[0]


def _no_match(index: Index, selector: str) -> str:
    names = {f"#{part}" for path in index.layers.paths for part in path}
    names |= {*index.layers.types, *index.layout.classes.values(), *(op.type for op in index.tables.ops)}
    words = [word for word in re.findall(r"#?[\w.-]+", selector) if word not in names]
    close = [match for word in words for match in get_close_matches(word, sorted(names), n=1)]
    hint = f"Did you mean {' or '.join(close)}?" if close else "#x is a name, and a bare word is a layer or op type."
    return f"The selector '{selector}' matches nothing. {hint}"
