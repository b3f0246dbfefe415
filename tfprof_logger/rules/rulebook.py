"""The table in which a front end's op types get their rules."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, get_args

from tfprof_logger.ir.graph import Cost, Rule, ShapeFunction
from tfprof_logger.ir.traits import Kind, Trait

_Shapes = TypeVar("_Shapes", bound=ShapeFunction)
_KINDS = frozenset(get_args(Kind))


class Rulebook(dict[str, Rule]):
    """Rules by op type. A string of `op_types` is split at spaces, and `Pad{,V2}` is short for `Pad PadV2`."""

    def define(self, op_types: str, shapes: ShapeFunction | None, cost: Cost, *traits: Trait) -> None:
        entry = _with_traits(Rule(shapes, cost), traits)
        for op_type in _expanded(op_types):
            if op_type in self:
                raise KeyError(f"{op_type} has a rule already")
            self[op_type] = entry

    def rule(self, op_types: str, cost: Cost, *traits: Trait) -> Callable[[_Shapes], _Shapes]:
        """`define` as a decorator on the shape function."""

        def register(shapes: _Shapes) -> _Shapes:
            self.define(op_types, shapes, cost, *traits)
            return shapes

        return register

    def mark(self, op_types: str, *traits: Trait) -> None:
        """Adds traits to some of the types that share a rule."""
        for op_type in _expanded(op_types):
            self[op_type] = _with_traits(self[op_type], traits)


def _with_traits(rule: Rule, traits: Sequence[Trait]) -> Rule:
    if not traits:
        return rule
    kind = next(iter(_KINDS.intersection(traits)), rule.kind)
    return Rule(rule.shapes, rule.cost, rule.traits.union(traits), kind)


def _expanded(words: str) -> Iterator[str]:
    for word in words.split():
        if "{" in word:
            parts = word.replace("}", "{").split("{")
            yield from map("".join, itertools.product(*(part.split(",") for part in parts)))
        else:
            yield word
