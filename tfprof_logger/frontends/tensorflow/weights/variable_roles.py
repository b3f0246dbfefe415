"""Tells a model's parameters from its state, by how the graph reads and writes each variable.

State is what a run leaves behind for the next: caches, optimiser slots, counters, metric totals and random state.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from tfprof_logger.interpreter.nodes import Node
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.program import VariableRow
from tfprof_logger.ir.reach import producers, reached, readers_of
from tfprof_logger.rules.tensorflow.rule import RULES
from tfprof_logger.tables.phases import APPLIES, WRITES, Phase

# What the source says of a variable: that it is one of a model's weights, whether it is trainable, or nothing.
Declared = Literal["weight", "trainable", "untrainable", "nothing"]

_STATISTIC = re.compile(r"(^|_)(mean|var|variance|std|stddev|sigma)(_\d+)?$")
_OVERWRITES = re.compile(r"Assign(VariableOp)?$|.*(StridedSliceAssign|Update)$")
_PASS_HANDLES_ON = ("Identity", "Enter", "RefEnter", "Switch", "RefSwitch", "_SwitchN", "Merge")
_REDUCTIONS = ("Mean", "Sum", "Max", "Min")
_AVERAGING_STEPS = 10  # How many ops may lie between a batch's statistic and the write of its moving average.


class Verdict(NamedTuple):
    parameter: bool
    is_guess: bool = False
    trainable: bool = False  # For a variable of which nothing is declared.


def variable_used_by(user: Node, place: int = 0) -> Node:
    node = user.sources[place][0]
    while node.type in _PASS_HANDLES_ON and node.sources:
        node = node.sources[0][0]
    return node


class Usage:
    """How a graph uses its variables. Each fact is worked out only if a verdict needs it.

    `is_one_call` says whether each call runs all of the graph. If not, a write may only be there to load weights.
    """

    def __init__(
        self,
        nodes: list[Node],
        variables: Mapping[Node, VariableRow],
        phase_of: Callable[[Node], Phase],
        is_one_call: bool,
        outputs: Collection[Node],
    ) -> None:
        self._outputs = outputs
        self._nodes, self._variables, self._phase_of, self._is_one_call = nodes, variables, phase_of, is_one_call
        self._writes: dict[Node, list[Node]] = {}
        self._trained, self._slots = set[Node](), set[Node]()
        types = {op_type for op_type in {node.type for node in nodes} if WRITES.match(op_type)}
        for node in nodes if types else ():
            if node.type in types and node.counted and node.sources:
                self._writes.setdefault(variable_used_by(node), []).append(node)
                if APPLIES.match(node.type):
                    self._trained.add(variable_used_by(node))
                    self._slots.update(variable_used_by(node, at) for at in range(1, len(node.sources)))

    def verdict(self, variable: Node, declared: Declared) -> Verdict:
        row = self._variables[variable]
        if declared in ("untrainable", "nothing") and self._is_named_as_a_mirror(row):
            return Verdict(False, is_guess=True)
        if variable in self._trained:
            return Verdict(True, trainable=True)
        if variable in self._slots and declared != "weight":
            return Verdict(False)
        if declared in ("weight", "trainable"):
            return Verdict(False, is_guess=True) if self._is_plainly_a_cache(variable) else Verdict(True)
        is_real, is_scalar = row.tensor.dtype.startswith(("float", "bfloat", "complex")), row.tensor.shape == ()
        is_statistic = _STATISTIC.search(row.name.rpartition("/")[2]) is not None
        if is_scalar and not is_real:
            return Verdict(False)
        if variable in self._writes:
            if is_scalar or not is_real:  # One that only the update writes is plainly the optimiser's.
                return Verdict(False, is_guess=any(self._phase_of(node) != "update" for node in self._writes[variable]))
            return self._of_written(variable, is_statistic)
        trainable = is_real and not is_scalar and not is_statistic
        if self._is_used(variable):
            # Something else may fill it: another signature a cache, or an initialiser a data set.
            return Verdict(True, is_guess=declared == "untrainable" and trainable, trainable=trainable)
        is_weight = declared == "nothing" and not is_scalar and not self._is_named_as_a_slot(row)
        return Verdict(is_weight or is_statistic, is_guess=True, trainable=trainable)

    def _forward_writes(self, variable: Node) -> list[Node]:
        """The writes that no gradient leads to. One in a branch that is not taken has no phase to tell that by."""
        writes = [node for node in self._writes.get(variable, ()) if self._phase_of(node) == "forward"]
        return [node for node in writes if node not in self._after_gradients]

    def _is_plainly_a_cache(self, variable: Node) -> bool:
        """Whether the model writes into it what it made of each example. A trainable one may be learning by that."""
        row, writes = self._variables[variable], self._forward_writes(variable)
        if writes and row.trainable:
            writes = [node for node in writes if _OVERWRITES.match(node.type) and variable in self._read_by_model]
        return row.tensor.shape != () and any(node in self._unpooled for node in writes)

    def _of_written(self, variable: Node, is_named_statistic: bool) -> Verdict:
        writes = self._forward_writes(variable)
        is_statistic = (is_named_statistic and bool(writes)) or any(_averages(node, variable) for node in writes)
        # A sum over one example may be a statistic or a cache.
        activations = self._unpooled if is_statistic else self._unpooled_or_single
        if any(node in activations for node in writes):
            return Verdict(False, is_guess=True)
        return Verdict(is_statistic or variable in self._read_by_model, is_guess=True, trainable=not is_statistic)

    def _is_used(self, variable: Node) -> bool:
        """Whether anything but an optimiser computes with the variable, or a function returns it."""

        def is_read(node: Node) -> bool:
            return node.type in _PASS_HANDLES_ON or node.type == "ReadVariableOp" or node.proto is None

        reads = reached([variable], lambda node: filter(is_read, self._readers[node]))
        users = [user for read in reads for user in self._readers[read] if user not in reads]
        if not users:
            return self._is_one_call and len(reads) > 1
        return any(self._phase_of(user) != "update" for user in users)

    def _is_named_as_a_mirror(self, row: VariableRow) -> bool:
        """Whether it is named as a distribution strategy names a further copy of another variable."""
        owner, mark, number = row.name.rpartition("/replica_")
        return bool(mark) and number.isdecimal() and (owner, row.tensor.shape) in self._names_and_shapes

    def _is_named_as_a_slot(self, row: VariableRow) -> bool:
        """Whether the name is another variable's with a suffix, as in "w/Adam", and the shape is that one's."""
        owner = row.name.rpartition("/")[0]
        while owner and (owner, row.tensor.shape) not in self._names_and_shapes:
            owner = owner.partition("/")[2]  # The scope that the optimiser was called in.
        return bool(owner)

    @cached_property
    def _names_and_shapes(self) -> set[tuple[str, object]]:
        return {(row.name, row.tensor.shape) for row in self._variables.values()}

    @cached_property
    def _readers(self) -> dict[Node, list[Node]]:
        return readers_of(self._nodes)

    @cached_property
    def _after_gradients(self) -> set[Node]:
        return reached((node for node in self._nodes if self._phase_of(node) == "backward"), self._readers.__getitem__)

    @cached_property
    def _read_by_model(self) -> set[Node]:
        """What the forward pass needs: for its products, for the gradients, and for results that rest on an input."""
        counted = [node for node in self._nodes if node.counted]
        phases = {node: self._phase_of(node) for node in counted}
        needed = {node for node in counted if _is_model(node)}
        needed.update(source for node in counted if phases[node] == "backward" for source in producers(node))
        fed = reached(
            filter(is_input, counted), lambda node: [r for r in self._readers[node] if not WRITES.match(r.type)]
        )
        needed.update(fed.intersection(self._outputs))

        def in_forward_pass(nodes: Iterable[Node]) -> list[Node]:
            return [node for node in nodes if phases.get(node) == "forward"]

        return reached(in_forward_pass(needed), lambda node: in_forward_pass(producers(node)))

    @cached_property
    def _unpooled(self) -> set[Node]:
        """The nodes that an input reaches without being summed over the examples."""
        return self._reached_from_inputs(least_pooled=1)

    @cached_property
    def _unpooled_or_single(self) -> set[Node]:
        return self._reached_from_inputs(least_pooled=2)

    def _reached_from_inputs(self, least_pooled: int) -> set[Node]:
        def onward(node: Node) -> list[Node]:
            if "BatchNorm" in node.type:  # Only its first output has a row for each example.
                return [reader for reader in self._readers[node] if (node, 0) in reader.sources]
            if node.type in ("Shape", "ShapeN", "Size") or _rows_pooled(node) >= least_pooled:
                return []
            return self._readers[node]

        inputs = (node for node in self._nodes if is_input(node) and (self._is_one_call or node in self._read_by_model))
        return reached(inputs, onward)


def is_input(node: Node) -> bool:
    """Whether the node yields data for the model, and not a handle or a setting such as a flag or a rate."""
    if node.kind != "input" or not node.outputs:
        return False
    dtype, is_scalar = node.outputs[0].dtype, node.outputs[0].dims == ()
    return dtype not in (dtypes.RESOURCE, dtypes.BOOL) and not (is_scalar and dtype in dtypes.REAL)


def is_contraction(node: Node) -> bool:
    return node.type in RULES and RULES[node.type].cost.macs is not None


def _is_model(node: Node) -> bool:
    return "BatchNorm" in node.type or is_contraction(node)


def _rows_pooled(node: Node) -> int:
    """How many rows of its first input an op adds together, or 0 if it keeps them apart. An unknown number is 2."""
    if "Segment" in node.type:
        return 2
    if not node.outputs or not (node.type in _REDUCTIONS or node.type == "MatMul") or len(node.inputs) != 2:
        return 0
    dims = node.inputs[0].dims
    if not isinstance(dims, tuple):
        return 2 if node.type in _REDUCTIONS else 0
    if not dims:
        return 0
    if node.type == "MatMul":
        is_transposed = node.sources[0][0].type == "Transpose"
        pooled = [dims[0]] if node.attr("transpose_a", False) else dims[1:] if is_transposed else []
    else:
        axes = [axis % len(dims) for axis in node.inputs[1].value or () if isinstance(axis, int)]
        pooled = [dims[axis] for axis in axes] if 0 in axes else []
    return max((size if isinstance(size, int) else 2 for size in pooled), default=0)


def _averages(write: Node, variable: Node) -> bool:
    """Whether a write blends a variable's decayed value with a statistic of the batch."""
    near, front = set[Node](), {source for source, _ in write.sources[1:]}
    for _ in range(_AVERAGING_STEPS):
        near |= front
        front = {each for node in front if not (_is_model(node) or _rows_pooled(node)) for each in producers(node)}
    if any("BatchNorm" in node.type and write.sources[-1] in ((node, 1), (node, 2)) for node in near):
        return True
    # A product over one example is an outer product, as linear attention keeps.
    is_pooled = any("BatchNorm" in node.type or _rows_pooled(node) > (node.type == "MatMul") for node in near)
    return is_pooled and variable in near and any(node.type == "Mul" for node in near)
