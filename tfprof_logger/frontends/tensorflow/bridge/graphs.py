"""What a live `tf.Graph` knows beyond its GraphDef, such as shapes and Python stacks, and hooks into tracing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tfprof_logger.frontends.tensorflow.attributes import shapes_in_file
from tfprof_logger.ir.program import Frame, Stack


class _Converted(NamedTuple):
    traceback: Any
    stack: Stack


class _Stacks:
    """The stacks of one graph and its functions. An op's stack never changes, so they are kept with the graph."""

    def __init__(self) -> None:
        self.by_function: dict[str, dict[str, Stack]] = {}
        self._frames: dict[str, Frame] = {}
        self._converted: dict[object, _Converted] = {}

    def read(self, function: str, ops: Sequence[Any]) -> None:
        """Adds the stacks of a function's ops that have not been read yet.

        A large graph has few distinct stacks, in sequences that repeat, and comparing one is quicker than hashing it.
        So each is first compared with the one that followed the previous op's stack the last time.
        """
        stacks = self.by_function.setdefault(function, {})
        history: list[_Converted] = []
        last_seen: dict[int, int] = {}
        expected = 0  # The place in `history` of the likeliest next stack.
        for op in ops[len(stacks) :]:
            if (trace := op.traceback) is None:
                stacks[op.name] = ()
                continue
            if expected < len(history) and trace == history[expected].traceback:
                known = history[expected]
            else:
                known = self._convert(trace)
                expected = last_seen.get(id(known), len(history))
            last_seen[id(known)] = len(history)
            history.append(known)
            stacks[op.name] = known.stack
            expected += 1

    def _convert(self, trace: Any) -> _Converted:
        """Makes a stack of a traceback. Fetching a frame is slow, so frames are reused by the text they print as."""
        text = repr(trace)
        is_listed = text.startswith("File ") and text.count("\n") + 1 == len(trace)  # A line for each frame.
        key, frames = text if is_listed else trace, self._frames
        if (known := self._converted.get(key)) is None:
            lines = enumerate(text.split("\n"))
            shared = (frames.get(line) or frames.setdefault(line, _frame(trace[at])) for at, line in lines)
            known = self._converted[key] = _Converted(trace, tuple(shared if is_listed else map(_frame, trace)))
        return known


def _frame(frame: Any) -> Frame:
    file, line, function, text = frame
    return Frame(file or "", line or 0, function or "", text or "")


_STACKS: WeakKeyDictionary[Any, _Stacks] = WeakKeyDictionary()


class LiveOps:
    """Looks up the ops of a graph and of its functions. The top-level graph's name is ""."""

    def __init__(self, graph: Any) -> None:
        self._graphs = {"": graph}
        self._stacks = _STACKS.setdefault(graph, _Stacks())
        self._current: dict[str, dict[str, Stack]] = {}

    def _graph(self, function: str) -> Any:
        if function not in self._graphs:
            self._graphs[function] = getattr(self._graphs[""]._functions.get(function), "graph", None)
        return self._graphs[function]

    def shapes(self, function: str, node: Any) -> Sequence[Any]:
        """The TensorShapeProtos of a node's outputs, with what `set_shape` has told the live op."""
        graph = self._graph(function)
        try:
            op = graph and graph.get_operation_by_name(node.name)
        except KeyError:
            op = None
        return [output.shape.as_proto() for output in op.outputs] if op else shapes_in_file(function, node)

    def stack(self, function: str, name: str) -> Stack:
        if function not in self._current:
            graph = self._graph(function)
            self._stacks.read(function, graph.get_operations() if graph else ())
            self._current[function] = self._stacks.by_function[function]
        return self._current[function].get(name, ())


def variable_behind(handle: Any) -> Any:
    """The `dtype` and `shape` proto of what a resource tensor points at, or None if it is not a variable's."""
    held = import_module("tensorflow.python.ops.resource_variable_ops").get_eager_safe_handle_data(handle)
    return held.shape_and_type[0] if held is not None and len(held.shape_and_type) == 1 else None


@contextmanager
def watching_new_ops(watch: Callable[[int], None]) -> Iterator[None]:
    """Calls `watch` with the number of outputs of each op that this thread makes."""
    callbacks = import_module("tensorflow.python.framework.op_callbacks")

    def callback(op_type: str, inputs: Any, attributes: Any, outputs: Any, *_: object, **__: object) -> None:
        watch(len(outputs))

    callbacks.add_op_callback(callback)
    try:
        yield
    finally:
        callbacks.remove_op_callback(callback)


def only_trace(function: Any) -> Any:
    """The concrete function of a `tf.function` that has been traced exactly once, or None."""
    traces: list[Any] = getattr(function, "_list_all_concrete_functions", list)()
    return traces[0] if len(traces) == 1 else None


def tracing_for_xla() -> Any:
    """The context in which `jit_compile=True` traces. Loops and their gradients are built differently in it."""
    functions = import_module("tensorflow.python.eager.polymorphic_function.polymorphic_function")
    return functions.OptionalXlaContext(True)
