"""Gives each input its shape and value, and applies what the user said about other ops and about loops."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import index
from typing import Any, NamedTuple, TypeVar

from tfprof_logger.errors import ProfileError, UnknownNameError, listing
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.graph import Op, Ref
from tfprof_logger.ir.operands import split_tensor_name
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Input, Program
from tfprof_logger.ir.tensors import Mismatch, Tensor, fits, known, plain_dims, refined, stored
from .evaluation import Override
from .linker import Linker
from .observation import Observation, foreign_run

_Given = TypeVar("_Given")
_Change = Callable[[Tensor], Tensor]
_MOST_OPEN_VALUES = 16


class _Slot(NamedTuple):
    name: str
    declared: Tensor
    example: Tensor | None = None
    leading: str = "batch"  # As in `Input`.


class Inputs:
    """A program's inputs. `fed` has the shapes that a run gave them, by op and slot.

    This is made before the outputs are linked, because an input cuts off whatever would compute it.
    """

    def __init__(
        self, linker: Linker, program: Program, options: Options, fed: Mapping[tuple[str, int], tuple[int, ...] | None]
    ) -> None:
        self._program, self._options, main = program, options, linker.main
        self._listed: dict[Ref, tuple[str, Input]] = {}
        for name, entry in program.inputs.items():
            self._listed[linker.feed(*split_tensor_name(entry.tensor))] = name, entry
        for name, _ in map(split_tensor_name, (*options.shapes, *options.values)):
            if name in main.places and main.types[main.places[name]].startswith(main.input_type):
                linker.feed(name, 0)
        self._fed = {linker.feed(*tensor): shape for tensor, shape in fed.items()}
        self.tensors: dict[str, Tensor] = {}  # The counted inputs, by name.
        self.assumptions: list[Assumption] = []
        self.overrides: dict[Op, Override] = {}
        self.with_example_values: list[str] = []
        self.unbatched: set[str] = set()  # Those whose first dimension is no batch size.

    def bind(self, ops: list[Op], observation: Observation | None, example_values: bool, assumes_batch: bool) -> None:
        """Sets the outputs of each input op, and notes the overrides and assumptions. A later call starts afresh."""
        slots = self._slots(ops)
        shapes = self._by_ref("shapes", self._options.shapes, slots, ops)
        values = self._by_ref("values", self._options.values, slots, ops)
        changes: dict[Op, list[tuple[int, _Change]]] = {}
        for given, change in ((shapes, _with_shape), (values, _with_value)):
            for (op, slot), argument in given.items():
                name = slots[op, slot].name if (op, slot) in slots else op.name
                changes.setdefault(op, []).append((slot, partial(change, name, argument)))
        self.overrides = {op: partial(_changed, op, edits) for op, edits in changes.items()}
        self.tensors, self.assumptions, self.with_example_values = {}, list(self._program.assumptions), []
        batch_used = False
        sparse = self._program.graph.sparse_parts({ref: slot.declared for ref, slot in slots.items()}, ops)
        self.unbatched = {slot.name for ref, slot in slots.items() if slot.leading == "entries" or ref in sparse}
        for (op, slot), (name, tensor, example, leading) in slots.items():
            ran_with = self._fed.get((op, slot), observation.shapes(op).get(slot) if observation else None)
            if ran_with is not None:
                try:
                    tensor = refined(tensor, ran_with)
                except Mismatch:
                    raise foreign_run(f"it fed '{name}' {list(ran_with)}, but here it is {_text(tensor)}") from None
            if example:
                tensor = _with_shape(name, plain_dims(example.dims), tensor)
            for at, edit in changes.get(op, ()):
                tensor = edit(tensor) if at == slot else tensor
            if name not in self.unbatched and (_starts_open(tensor.dims) or _starts_open(tensor.value)):
                batch, batch_used = self._batch(name, op.counted, assumes_batch), True
                tensor = tensor if batch is None else _with_batch(tensor, batch + (leading == "splits"))
            if example and example.value is not None and tensor.value is None:
                self.with_example_values.append(name)
                tensor = Tensor(tensor.dtype, tensor.dims, example.value if example_values else None)
            op.outputs[slot] = _with_open_value(name, tensor)
            if op.counted:
                self.tensors[name] = tensor
        batch = self._options.batch
        if batch is not None and not batch_used and not self._all_lead_with(batch):
            message = f"batch={batch} has no effect, because no input leaves its first dimension open"
            if shapes:
                message += "; a shape can leave it open, as --shape x=?,128 does (in Python, None)"
            self.assumptions.append(Assumption("batch", "", message))

    def _all_lead_with(self, batch: int) -> bool:
        leading = {tensor.dims[0] for tensor in self.tensors.values() if isinstance(tensor.dims, tuple) and tensor.dims}
        return leading == {batch}

    def _batch(self, name: str, counted: bool, assumes: bool) -> int | None:
        if self._options.batch is not None or not assumes:
            return self._options.batch
        if counted:
            self.assumptions.append(Assumption("batch", name, f"the first dimension of '{name}' is taken as 1"))
        return 1

    def _slots(self, ops: list[Op]) -> dict[Ref, _Slot]:
        slots: dict[Ref, _Slot] = {}
        for op in ops:
            if op.kind != "input":
                continue
            if op.name in self._program.captures:
                op.outputs = [self._program.captures[op.name]]
                continue
            op.outputs = _declared(op)
            for slot, declared in enumerate(op.outputs if op.function.takes_data(op) else ()):
                name = op.name.removesuffix(":0") + (f":{slot}" if slot else "")
                slots[op, slot] = _Slot(name, declared)
                if (op, slot) in self._listed:
                    name, entry = self._listed[op, slot]
                    # A signature may promise less than its placeholder does.
                    tensor = _with_shape(name, None if entry.is_open else plain_dims(declared.dims), entry.declared)
                    slots[op, slot] = _Slot(name, tensor, entry.example, entry.leading)
        return {ref: _named(slots[ref]) for ref in (*self._listed, *slots) if ref in slots}

    def _by_ref(
        self, option: str, given: Mapping[str, _Given], slots: dict[Ref, _Slot], ops: list[Op]
    ) -> dict[Ref, _Given]:
        """What was given, by the tensor that each name means: an input, or else an op or the end of one's name."""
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
                candidates = [op for op in ops if not op.is_glue and op.kind in ("op", "input")]
                ref = _op_named(option, name, base, candidates, list(counted)), slot
            found[ref] = argument
        return found

    def trips(self, ops: list[Op]) -> dict[Op, int]:
        loops = [op for op in ops if op.kind == "loop"]
        names = [op.name for op in loops if op.counted]
        return {
            _op_named("trips", name, name or (names[0] if len(names) == 1 else ""), loops, names): count
            for name, count in self._options.trips.items()
        }


def _declared(op: Op) -> list[Tensor]:
    tensors = op.function.declared(op)
    if op.container or op.name == op.own_name:
        return tensors
    slot = split_tensor_name(op.name)[1]  # It stands for one output of the op that it is fed in place of.
    return tensors[slot : slot + 1] or [Tensor(dtypes.INVALID, Unknown(Origin("input", op.name)))]


def _op_named(option: str, typed: str, name: str, ops: list[Op], known_names: list[str]) -> Op:
    matches = [op for op in ops if op.name == name] or [
        op for op in ops if op.name.endswith("/" + name) and "constant" not in op.traits
    ]
    matches = [op for op in matches if op.counted] or matches
    if not matches or not name:
        raise UnknownNameError(option, typed, known_names)
    if len(matches) > 1:
        raise ProfileError(f"{option}: '{name}' could be any of {listing(op.name for op in matches)}.")
    return matches[0]


def _named(slot: _Slot) -> _Slot:
    """The input, with each unknown dimension blamed on the name that the user knows it by."""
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
    """The tensor with this first dimension. One with a value is a sparse tensor's shape, and gets it there."""
    if tensor.value:
        return Tensor(tensor.dtype, tensor.dims, (batch, *tensor.value[1:]))
    return Tensor(tensor.dtype, (batch, *tensor.shape[1:]))


def _text(tensor: Tensor) -> str:
    return str(list(tensor.dims) if isinstance(tensor.dims, tuple) else "of unknown rank")


def _changed(op: Op, edits: list[tuple[int, _Change]], outputs: list[Tensor]) -> list[Tensor]:
    outputs = list(outputs)
    for slot, edit in edits:
        if slot >= len(outputs):
            raise ProfileError(f"'{op.name}' has no output {slot}.")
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


def _with_value(name: str, given: object, tensor: Tensor) -> Tensor:
    """The tensor with a value that the user gave. A single number fills any known shape."""
    numbers, shape = _flattened(given)
    if shape or isinstance(tensor.dims, Unknown):
        tensor = _with_shape(name, shape, tensor)
    if tensor.dtype not in dtypes.PACKING or not fits(tensor.dtype, tensor.size):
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
    """The numbers of a tensor, array or nested list, and its shape."""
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
