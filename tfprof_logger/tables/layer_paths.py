"""Finds the layer of each op and variable, from name scopes, the variables' names and any Keras classes."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from tfprof_logger.ir.operands import unnumbered
from .op_names import DEEPEST_SCOPE, OpNames
from .rows import Tables

Path = tuple[str, ...]

OTHER = "(other ops)"
_CONTROL_SCOPE = re.compile(r"(while|cond|case|switch_case|map|scan)(_\d+)*")
# Scopes that TensorFlow's functions open for their own ops. Keras names no layer like them.
_COMPOSITE = re.compile(
    r"(Tensordot|einsum|moments|batchnorm|convolution|Conv[123]D|Gelu|Silu|swish|stateless_dropout|zeros|ones|(zeros|ones)_like|eye"
    r"|Tensor(Array|List)\w*|[Aa]ssert\w*|Ragged\w*|\w+ZeroState|(stateless_)?random_(uniform|normal)|l2_normalize"
    r"|clip_by_\w+|logistic_loss|(Sparse)?SoftmaxCrossEntropyWithLogits|softmax_cross_entropy_with_logits\w*|meshgrid"
    r"|ReduceLogSumExp|reduce_(std|variance)|embedding_lookup\w*|boolean_mask|Repeat|SequenceMask|update(_.+)?"
    r"|String(s|Split|NGrams)\w*|Unicode\w+|\w+_Lookup|bincount|resize|linspace|i?stft|i?rfft|frame|(hann|hamming)_window"
    r"|xentropy|num_present)(_\d+)*"
)
_CELL = re.compile(r"\w*(lstm|gru|rnn)_cell(_\d+)*")
# Keras builds these from inner layers, which the user did not name and `summary()` does not show.
_CLOSED_CLASS = re.compile(
    r"(MultiHead|Group(ed)?Query)Attention|Bidirectional|TimeDistributed|SpectralNormalization|TextVectorization"
    r"|(Simple)?RNN|GRU|LSTM|ConvLSTM\dD"
)
_ATTENTION_PARTS = {"query", "key", "value", "attention_output"}


class Layout(NamedTuple):
    """The layer of each op and variable, as a path of scopes."""

    ops: list[Path]
    variables: list[Path]
    root: Path  # The model's own scope, which layer names leave out. It may be empty.
    classes: dict[Path, str]
    scopes: set[Path]  # The layers that are name scopes, and not single ops.

    def name(self, path: Path) -> str:
        return "/".join(path[len(self.root) :] if path[: len(self.root)] == self.root else path) or "/".join(path)


def _parts(scope: str) -> Path:
    return tuple(part for part in scope.split("/")[:DEEPEST_SCOPE] if part and not _CONTROL_SCOPE.fullmatch(part))


def _prefixes(paths: Iterable[Path]) -> set[Path]:
    return {path[:end] for path in paths for end in range(1, len(path) + 1)}


class _Scopes:
    """Maps a name scope to the layer that opened it."""

    def __init__(self, tables: Tables, used: Iterable[tuple[str, Path]]) -> None:
        """Learns the layers from `used`, which pairs a variable's name with the scope of an op that uses it."""
        self._known = {tuple(path.split("/")): kind for path, kind in tables.layer_types.items()}
        self._by_name = {path[-1]: kind for path, kind in self._known.items()}
        self._first_paths = {path[-1]: path for path in sorted(self._known, key=len, reverse=True)}
        self._outer = {name for path in self._known for name in path[:-1]}
        self._names: dict[Path, str] = {}
        owners = {self._align(*pair) for pair in used}
        self._owners = owners - {()}
        self._above_owners = _prefixes(owner[:-1] for owner in owners)
        self._holding = self._owners | self._above_owners
        # Early releases of Keras 3 give every scope a suffix in a trace. Later ones do so from a layer's second call.
        self._all_numbered = bool(self._names) and all(scope[-1] != name for scope, name in self._names.items())
        self._inner: dict[Path, set[str]] = {}
        for scope in self._holding:
            self._inner.setdefault(scope[:-1], set()).add(self._name(scope))
        self.classes: dict[Path, str] = {}

    def _align(self, variable: str, scope: Path) -> Path:
        """Learns from a variable's name what its layers are called. Returns the scope of the innermost."""
        if f"update_{variable.partition('/')[0]}" in scope:  # A version 1 optimiser's scope repeats the name.
            return ()
        owner, end = None, len(scope)
        for place, (around, part) in enumerate(pairwise(scope), 1):
            if part == unnumbered(around) == "separable_conv2d":  # TensorFlow's function is named like Keras's layer.
                end = place
        outer, _, own = variable.rpartition("/")
        for name in reversed(_parts(outer)):
            for place in range(end, 0, -1):
                if name in (scope[place - 1], unnumbered(scope[place - 1])):
                    if name == scope[place - 1] or scope[:place] not in self._names:
                        self._names[scope[:place]] = name
                    owner, end = owner or scope[:place], place - 1
                    break
        if owner and unnumbered(own) in ("bias", "beta"):  # Keras 3 may name an inner layer's weights after the outer.
            owner += tuple(takewhile(lambda part: not _COMPOSITE.fullmatch(part), scope[len(owner) :]))
            return owner if own not in owner else owner[: owner.index(own)]
        return owner or ()

    def _name(self, scope: Path) -> str:
        return self._names.get(scope) or (unnumbered(scope[-1]) if self._all_numbered else scope[-1])

    def layer(self, scope: Path) -> Path:
        return self._declared(scope) or self._inferred(scope)

    def _declared(self, scope: Path) -> Path:
        """The Keras layer of a scope, matched by name: one may be called from outside the layer that holds it."""
        path: Path = ()
        for end in range(1, len(scope) + 1 if self._known else 0):
            names = (self._name(scope[:end]), scope[end - 1], unnumbered(scope[end - 1]))
            children = [name for name in names if (*path, name) in self._known]
            if found := children or [name for name in names if name in self._by_name or name in self._outer]:
                path = (*path, found[0]) if path else self._first_paths.get(found[0], (found[0],))
                if kind := self._known.get(path) or self._by_name.get(found[0]):
                    self.classes[path] = kind
                if found[0] not in self._outer or _CLOSED_CLASS.fullmatch(kind or ""):
                    break
        return path

    def _inferred(self, scope: Path) -> Path:
        """The layer of a scope where no classes are known, from the scopes that own variables."""
        path: Path = ()
        for end, part in enumerate(scope, 1):
            outer = scope[:end]
            is_own = _COMPOSITE.fullmatch(part) or (path and unnumbered(path[-1]) == part)  # As "dropout_1/dropout" is.
            if (is_own and outer not in self._holding) or (path and _CELL.fullmatch(part)):
                break
            path += (self._name(outer),)
            inner = self._inner.get(outer, set())
            is_bidirectional = len(inner) == 2 and {name.partition("_")[0] for name in inner} == {"backward", "forward"}
            if (outer in self._owners and not inner) or inner >= _ATTENTION_PARTS or is_bidirectional:
                break
        return path


def layout_of(tables: Tables, names: OpNames, active: Sequence[bool], users: Sequence[Sequence[int]]) -> Layout:
    ops, parts = tables.ops, cache(_parts)
    scopes = [parts(name.rpartition("/")[0]) for name in names.forward]
    named = [parts(variable.name.rpartition("/")[0]) for variable in tables.variables]
    users = [[row for row in rows if not names.backward[row]] for rows in users]
    weights = [(v.name, rows) for v, rows in zip(tables.variables, users, strict=True) if v.parameter and rows]
    used = ((name, scopes[row]) for name, rows in weights for row in rows)
    finder = _Scopes(tables, dict.fromkeys(used))
    layer = cache(finder.layer)

    # A scope is a layer if it works on data. Others hold only constants, reads and arithmetic on shapes.
    layers = {layer(scopes[rows[0]]) for _, rows in weights}
    for row, op in enumerate(ops):
        if not names.backward[row] and (op.flops or op.status == "gap" or (active[row] and op.inputs)):
            path = layer(scopes[row])
            if "renames" not in op.traits or path in finder.classes:
                layers.add(path)
    root = _root(tables, scopes, layers, layer, named, finder.classes)
    holding = _prefixes(layers) - {root}

    @cache
    def placed(scope: Path) -> Path:
        path = layer(scope)
        while path and path not in holding:
            path = path[:-1]
        return path

    paths: list[Path] = []
    own_scopes = {"/".join(scope) for scope in set(scopes) if scope and layer(scope) in holding}
    for row, name in enumerate(names.forward):
        twin = names.twin[row]
        if twin < row:
            paths.append(paths[twin])
        elif name in own_scopes:  # Version 1 code names a layer's last op after its scope.
            paths.append(placed(parts(name)))
        else:
            paths.append(placed(scopes[row]))
    _place_loose_ops(tables, names, paths, root, {rows[0] for _, rows in weights}, is_flat=not holding)
    by_name = {path[start:]: path for path in sorted(holding, reverse=True) for start in range(len(path))}
    variables = [
        _owner(name, [paths[row] for row in rows], by_name, root) for name, rows in zip(named, users, strict=True)
    ]
    classes = {(*root, *path.split("/")[len(root) :]): kind for path, kind in tables.layer_types.items()}
    return Layout(paths, variables, root, classes | finder.classes, holding)


def _root(
    tables: Tables,
    scopes: list[Path],
    layers: set[Path],
    layer: Callable[[Path], Path],
    named: list[Path],
    classes: dict[Path, str],
) -> Path:
    """The scope that a model opens around its layers. One that the user opened is part of their names."""
    outer = {path[:1] for path in layers if len(path) > 1}
    if declared := [path for path in outer if path[0] in tables.layer_types and path in classes]:
        return declared[0] if len(declared) == 1 else ()
    if len(outer) != 1 or outer != {path[:1] for path in layers if path}:
        return ()
    root = outer.pop()
    in_call = all(op.parent >= 0 for op, scope in zip(tables.ops, scopes, strict=True) if op.flops and layer(scope))
    return root if in_call or (any(named) and all(name[:1] != root for name in named)) else ()


def _place_loose_ops(
    tables: Tables, names: OpNames, paths: list[Path], root: Path, with_weights: set[int], is_flat: bool
) -> None:
    """Gives a row to each op that is in no layer: its own if it has a product or weights, and else `OTHER`.

    In a model with no layers at all, every op that costs anything gets its own.
    """
    loose = {}
    for row, path in enumerate(paths):
        if not path:
            parts = names.forward[names.twin[row]].split("/")
            inner = [part for part in parts[:-1] if not _CONTROL_SCOPE.fullmatch(part)] + parts[-1:]
            is_in_root = len(inner) > 1 and root in ((inner[0],), (unnumbered(inner[0]),))
            loose[row] = inner[1] if is_in_root else inner[0]
    ops = tables.ops
    own = {
        name
        for row, name in loose.items()
        if ops[row].macs or row in with_weights or (is_flat and (ops[row].flops or ops[row].status == "gap"))
    }
    for row, name in loose.items():
        paths[row] = (*root, name if name in own else OTHER)


def _owner(named: Path, users: list[Path], by_name: dict[Path, Path], root: Path) -> Path:
    """The layer of a variable: the user that it is named after, else its first user, else what its name says."""
    if users:
        return next((path for path in users if path[-1] in named[-1:]), users[0])
    while named and _CELL.fullmatch(named[-1]):
        named = named[:-1]
    if not named:
        return (*root, OTHER)
    return by_name.get(named) or (named if named[:1] == root else (*root, *named))


def inner_paths(tables: Tables, names: OpNames, layout: Layout) -> list[Path]:
    """Each op's layer, followed by the scopes in it that do work: an attention layer's "query", or a user's own."""

    given = {part for path in (*tables.layer_types, *(v.name for v in tables.variables)) for part in path.split("/")}

    def as_given(part: str) -> str:
        return unnumbered(part) if part not in given and unnumbered(part) in given else part

    @cache
    def extended(layer: Path, scope: str) -> Path:
        parts = _parts(scope)
        ends = [end for end, part in enumerate(parts, 1) if layer[-1] in (part, unnumbered(part))]
        inner = parts[ends[-1] :] if ends and layer in layout.scopes else ()
        return (*layer, *map(as_given, takewhile(lambda part: not _COMPOSITE.fullmatch(part), inner)))

    scopes = (names.forward[twin].rpartition("/")[0] for twin in names.twin)
    paths = list(map(extended, layout.ops, scopes))
    working = _prefixes({path for op, path in zip(tables.ops, paths, strict=True) if op.flops or op.status == "gap"})
    for row, layer in enumerate(layout.ops):
        while paths[row] != layer and paths[row] not in working:
            paths[row] = paths[row][:-1]
    return paths
