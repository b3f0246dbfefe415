"""Gives each input its shape and value, and applies what the user said about other ops and about loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import index
from typing import Any, NamedTuple, TypeVar

from tfprof_logger.errors import ProfileError, UnknownNameError, listing
from tfprof_logger.frontends.tensorflow.sparse_inputs import sparse_parts
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Input, Program, split_tensor_name
from tfprof_logger.ir.tensors import Contents, Mismatch, Tensor, dims_from_proto, fits, known, plain_dims
from tfprof_logger.rules.tensorflow.values import PACKING, stored
from tfprof_logger.runs.observation import Observation
from .evaluation import MALFORMED, refined
from .linker import Linker
from .nodes import Node, Ref
from .roots import foreign_run, link_feeds

_Given = TypeVar("_Given")
_Change = Callable[[Tensor], Tensor]
_LAST_VERSION_WITHOUT_SCALARS = 21  # Up to it, a placeholder's empty shape meant an unknown one.
_MOST_OPEN_VALUES = 16
_FILLER = "unused_control_flow_input"  # Freezing passes these where a loop or branch takes what it never reads.


class _Slot(NamedTuple):
    name: str
    declared: Tensor
    example: Tensor | None = None
    leading: str = "batch"


class Inputs:
    """Made before the roots are linked, because an input cuts off whatever would compute it."""

    def __init__(self, linker: Linker, program: Program, options: Options) -> None:
        self._program, self._options = program, options
        self._listed: dict[Ref, tuple[str, Input]] = {}
        for name, entry in program.inputs.items():
            self._listed[linker.feed(*split_tensor_name(entry.tensor))] = name, entry
        for name in (*options.shapes, *options.values):
            node = split_tensor_name(name)[0]
            if node in linker.top_level and linker.op_type(node).startswith("Placeholder"):
                linker.feed(node, 0)
        self._fed = link_feeds(linker, options.run) if options.run else {}
        self.facts: dict[str, Tensor] = {}
        self.assumptions: list[Assumption] = []
        self.overrides: dict[Node, Callable[[list[Tensor]], list[Tensor]]] = {}
        self.with_example_values: list[str] = []
        self.unbatched: set[str] = set()  # Those whose first dimension is no batch size.

    def bind(
        self, nodes: list[Node], observation: Observation | None, example_values: bool, assumes_batch: bool
    ) -> None:
        slots = self._slots(nodes)
        shapes = self._by_ref("shapes", self._options.shapes, slots, nodes)
        values = self._by_ref("values", self._options.values, slots, nodes)
        changes: dict[Node, list[tuple[int, _Change]]] = {}
        for given, change in ((shapes, _with_shape), (values, _with_value)):
            for (node, slot), argument in given.items():
                name = slots[node, slot].name if (node, slot) in slots else node.name
                changes.setdefault(node, []).append((slot, partial(change, name, argument)))
        self.overrides = {node: partial(_changed, node, edits) for node, edits in changes.items()}
        self.facts, self.assumptions, self.with_example_values = {}, list(self._program.assumptions), []
        batch_used = False
        sparse = sparse_parts({ref: slot.declared for ref, slot in slots.items()}, nodes)
        self.unbatched = {slot.name for ref, slot in slots.items() if slot.leading == "entries" or ref in sparse}
        for (node, slot), (name, tensor, example, leading) in slots.items():
            ran_with = self._fed.get((node, slot), observation.shapes(node).get(slot) if observation else None)
            if ran_with is not None:
                try:
                    tensor = refined(tensor, ran_with)
                except Mismatch:
                    raise foreign_run(f"it fed '{name}' {list(ran_with)}, but here it is {_text(tensor)}") from None
            if example:
                tensor = _with_shape(name, plain_dims(example.dims), tensor)
            for at, edit in changes.get(node, ()):
                tensor = edit(tensor) if at == slot else tensor
            if name not in self.unbatched and (_starts_open(tensor.dims) or _starts_open(tensor.value)):
                batch, batch_used = self._batch(name, node.counted, assumes_batch), True
                tensor = tensor if batch is None else _with_batch(tensor, batch + (leading == "splits"))
            if example and example.value is not None and tensor.value is None:
                self.with_example_values.append(name)
                tensor = Tensor(tensor.dtype, tensor.dims, example.value if example_values else None)
            node.outputs[slot] = _with_open_value(name, tensor)
            if node.counted:
                self.facts[name] = tensor
        batch = self._options.batch
        if batch is not None and not batch_used and not self._all_lead_with(batch):
            message = f"batch={batch} has no effect, because no input leaves its first dimension open"
            if shapes:
                message += "; a shape can leave it open, as --shape x=?,128 does (in Python, None)"
            self.assumptions.append(Assumption("batch", "", message))

    def _all_lead_with(self, batch: int) -> bool:
        leading = {tensor.dims[0] for tensor in self.facts.values() if isinstance(tensor.dims, tuple) and tensor.dims}
        return leading == {batch}

    def _batch(self, name: str, counted: bool, assumes: bool) -> int | None:
        if self._options.batch is not None or not assumes:
            return self._options.batch
        if counted:
            self.assumptions.append(Assumption("batch", name, f"the first dimension of '{name}' is taken as 1"))
        return 1

    def _slots(self, nodes: list[Node]) -> dict[Ref, _Slot]:
        slots: dict[Ref, _Slot] = {}
        for node in nodes:
            if node.kind != "input":
                continue
            if node.name in self._program.captures:
                node.outputs = [self._program.captures[node.name]]
                continue
            node.outputs = self._declared(node)
            if node.outputs[0].dtype == dtypes.RESOURCE:
                node.outputs = [_handle(node)]
                continue
            if node.name.rpartition("/")[2].startswith(_FILLER):
                continue
            for slot, declared in enumerate(node.outputs):
                name = node.name.removesuffix(":0") + (f":{slot}" if slot else "")
                slots[node, slot] = _Slot(name, declared)
                if (node, slot) in self._listed:
                    name, entry = self._listed[node, slot]
                    # A signature may promise less than its placeholder does.
                    tensor = _with_shape(name, None if entry.is_open else plain_dims(declared.dims), entry.declared)
                    slots[node, slot] = _Slot(name, tensor, entry.example, entry.leading)
        return {ref: _named(slots[ref]) for ref in (*self._listed, *slots) if ref in slots}

    def _declared(self, node: Node) -> list[Tensor]:
        origin = Origin("input", node.name)
        types, protos = [dtypes.INVALID], self._program.recorded_shapes(node.function, node.proto)
        shapes = []
        try:
            types = node.output_dtypes() or types
            if not protos and node.type == node.proto.op:
                protos = node.attr("output_shapes", None) or [node.attr("shape")]
            shapes = [dims_from_proto(proto, origin) for proto in protos]
        except ProfileError:
            raise
        except MALFORMED:
            pass  # What it does not declare is unknown.
        if shapes == [()] and 0 < self._program.graph.versions.producer <= _LAST_VERSION_WITHOUT_SCALARS:
            shapes = []
        tensors = [Tensor(dtype, shapes[at] if at < len(shapes) else Unknown(origin)) for at, dtype in enumerate(types)]
        if node.name == node.proto.name or node.container:
            return tensors
        slot = split_tensor_name(node.name)[1]  # One output of some op, fed in its place.
        return tensors[slot : slot + 1] or [Tensor(dtypes.INVALID, Unknown(origin))]

    def _by_ref(
        self, option: str, given: Mapping[str, _Given], slots: dict[Ref, _Slot], nodes: list[Node]
    ) -> dict[Ref, _Given]:
        """A name is an input's, with or without ":0", or else an op's or the end of one."""
        counted = {slot.name: ref for ref, slot in slots.items() if ref[0].counted}
        public = {slot.name: ref for ref, slot in slots.items()}
        found = {}
        for name, argument in given.items():
            base, slot = split_tensor_name(name)
            if not name and len(counted) == 1:
                (ref,) = counted.values()
            elif name in public or (base in public and not slot):
                ref = public.get(name) or public[base]
            else:
                candidates = [node for node in nodes if node.proto is not None and node.kind in ("op", "input")]
                ref = _node_named(option, name, base, candidates, list(counted)), slot
            found[ref] = argument
        return found

    def trips(self, nodes: list[Node]) -> dict[Node, int]:
        loops = [node for node in nodes if node.kind == "loop"]
        names = [node.name for node in loops if node.counted]
        return {
            _node_named("trips", name, name or (names[0] if len(names) == 1 else ""), loops, names): count
            for name, count in self._options.trips.items()
        }


def _node_named(option: str, typed: str, name: str, nodes: list[Node], known_names: list[str]) -> Node:
    matches = [node for node in nodes if node.name == name] or [
        node for node in nodes if node.name.endswith("/" + name) and node.type != "Const"
    ]
    matches = [node for node in matches if node.counted] or matches
    if not matches or not name:
        raise UnknownNameError(option, typed, known_names)
    if len(matches) > 1:
        raise ProfileError(f"{option}: '{name}' could be any of {listing(node.name for node in matches)}.")
    return matches[0]


def _handle(placeholder: Node) -> Tensor:
    """A variable that a function captured, where all that we have is the function's GraphDef."""
    types, shapes = placeholder.attr("_handle_dtypes", []), placeholder.attr("_handle_shapes", [])
    if not (isinstance(types, list) and isinstance(shapes, list) and len(types) == len(shapes) == 1):
        return Tensor(dtypes.RESOURCE, ())
    held = Tensor(types[0], dims_from_proto(shapes[0], Origin("data", placeholder.name)))
    return Tensor(dtypes.RESOURCE, (), None, Contents(held))


def _named(slot: _Slot) -> _Slot:
    """Makes the unknown dimensions point at the name that the user knows."""
    origin, dims = Origin("input", slot.name), slot.declared.dims
    renamed = (
        Unknown(origin)
        if isinstance(dims, Unknown)
        else tuple(Unknown(origin) if isinstance(d, Unknown) else d for d in dims)
    )
    return slot._replace(declared=Tensor(slot.declared.dtype, renamed, slot.declared.value))


def _starts_open(numbers: object) -> bool:
    return isinstance(numbers, tuple) and bool(numbers) and isinstance(numbers[0], Unknown)


def _with_batch(tensor: Tensor, batch: int) -> Tensor:
    """An input that is declared with a value is the dense shape of a sparse tensor."""
    if tensor.value:
        return Tensor(tensor.dtype, tensor.dims, (batch, *tensor.value[1:]))
    return Tensor(tensor.dtype, (batch, *tensor.shape[1:]))


def _text(tensor: Tensor) -> str:
    return str(list(tensor.dims) if isinstance(tensor.dims, tuple) else "of unknown rank")


def _changed(node: Node, edits: list[tuple[int, _Change]], outputs: list[Tensor]) -> list[Tensor]:
    outputs = list(outputs)
    for slot, edit in edits:
        if slot >= len(outputs):
            raise ProfileError(f"'{node.name}' has no output {slot}.")
        outputs[slot] = edit(outputs[slot])
    return outputs


def _with_shape(name: str, given: Sequence[int | None] | None, tensor: Tensor) -> Tensor:
    if given is None:
        return tensor
    try:
        sizes = [-1 if size is None else index(size) for size in given]
    except TypeError:
        raise ProfileError(f"The shape of '{name}' must be a list of whole numbers, not {given!r}.") from None
    if any(size < -1 for size in sizes):
        raise ProfileError(f"The shape of '{name}' has a negative dimension: {sizes}.")
    try:
        return refined(tensor, tuple(size if size >= 0 else Unknown(Origin("input", name)) for size in sizes))
    except Mismatch:
        raise ProfileError(f"The shape {sizes} contradicts the model, where '{name}' is {_text(tensor)}.") from None


def _with_value(name: str, given: Any, tensor: Tensor) -> Tensor:
    """A single number fills an input of any known shape."""
    numbers, shape = _flattened(given)
    if shape or isinstance(tensor.dims, Unknown):
        tensor = _with_shape(name, shape, tensor)
    if tensor.dtype not in PACKING or not fits(tensor.dtype, tensor.size):
        raise ProfileError(
            f"values: '{name}' is {dtypes.name_of(tensor.dtype)} {_text(tensor)}. "
            "Only small numeric or boolean tensors of known shape can be given a value."
        )
    try:
        value = tuple(stored(number, tensor.dtype) for number in numbers * (1 if shape else known(tensor.size)))
        exact = tensor.dtype in dtypes.REAL or all(a == b for a, b in zip(value, numbers, strict=False))
    except Exception:  # noqa: BLE001 (struct has an error class of its own)
        exact = False
    if not exact or len(value) != tensor.size:
        raise ProfileError(f"values: {given!r} is not a value of '{name}', which is {dtypes.name_of(tensor.dtype)}.")
    return Tensor(tensor.dtype, tensor.dims, value)


def _flattened(given: Any) -> tuple[list[Any], list[int]]:
    given = given.numpy() if hasattr(given, "numpy") else given
    numbers, shape = [given.tolist() if hasattr(given, "tolist") else given], []
    while numbers and all(isinstance(row, (list, tuple)) for row in numbers):
        shape.append(len(numbers[0]))
        numbers = [item for row in numbers for item in row]
    return numbers, shape


def _with_open_value(name: str, tensor: Tensor) -> Tensor:
    """Marks the elements of a flag or size, so that a gap which they cause can name the input."""
    is_index = tensor.dtype in dtypes.INTEGER or tensor.dtype == dtypes.BOOL
    if tensor.value is not None or not is_index or not isinstance(tensor.size, int) or tensor.size > _MOST_OPEN_VALUES:
        return tensor
    return Tensor(tensor.dtype, tensor.dims, tuple(Unknown(Origin("value", name)) for _ in range(tensor.size)))
