"""The code view: ops under the Python stacks that made them. Only recorded frames are used, and no file is read."""

import re
from functools import cache

from tfprof_logger.ir.program import Frame, Stack
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layer_paths import OTHER
from tfprof_logger.tables.layers import Grouping
from .breakdown import ROOT
from .options import ViewOptions
from .sheet import DATA_ONLY, Column, Sheet
from .trees import Selected, TreeView, item_homes

_INSTALLED = re.compile(r"[\\/](site|dist)-packages[\\/]")
_MACHINERY = re.compile(
    r"""(site|dist)-packages/(tensorflow|tensorflow_core|(tf_)?keras|absl|wrapt|optree|tree|_pytest|pluggy|IPython|ipykernel)/
    | (^|/)(tensorflow/python | (tf_)?keras/src | tfprof_logger)/ | __autograph_generated_file | ^<frozen
    | /lib(64)?/python\d[\d.]*t?/(?!(site|dist)-packages/) | /Python[\d.]*/Lib/(?!site-packages/)""",
    re.VERBOSE,
)
_NO_STACK = Frame("", 0, "(no stack)", "")
_GRADIENT = Frame("", 0, "(gradient)", "")
_HOW_TO_RECORD = (
    "This model records no Python stacks. Profile the live model, or save it with "
    "tf.saved_model.save(model, path, options=tf.saved_model.SaveOptions(save_debug_info=True))."
)


@cache
def _is_machinery(file: str) -> bool:
    return _MACHINERY.search(file.replace("\\", "/")) is not None


def user_frames(stack: Stack) -> Stack:
    """A stack without TensorFlow, Keras, Python itself, and the installed programs that started the user's code."""
    frames = [frame for frame in stack if not _is_machinery(frame.file)]
    first = next((place for place, frame in enumerate(frames) if not _INSTALLED.search(frame.file)), 0)
    return tuple(frames[first:])


def frame_name(frame: Frame) -> str:
    file = frame.file.replace("\\", "/").rpartition("/")[2]
    return f"{file}:{frame.line}:{frame.function}".rstrip(":") if file else frame.function


def op_stacks(index: Index) -> list[int]:
    """Each op's entry in `Tables.stacks`: its forward op's if it is a gradient, and its call's if it has none."""
    ops, names, layers = index.tables.ops, index.names, index.layout.ops
    stacks: list[int] = []
    of_layer: dict[tuple[str, ...], int] = {}
    for row, op in enumerate(ops):
        stack = op.stack if op.stack >= 0 or op.parent < 0 else stacks[op.parent]
        if names.twin[row] < row:
            stack = stacks[names.twin[row]]
        elif names.backward[row]:
            stack = of_layer.get(layers[row], stack)
        elif op.flops and layers[row][-1] != OTHER:
            of_layer[layers[row]] = stack
        stacks.append(stack)
    return stacks


def code_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    tables, layout, backward = index.tables, index.layout, index.names.backward
    nodes: dict[tuple[int, Frame], int] = {}

    def under(node: int, frame: Frame) -> int:
        return nodes.setdefault((node, frame), len(nodes))

    @cache
    def line_of(number: int) -> int:
        node, stack = ROOT, tables.stacks[number] if number >= 0 else ()
        for frame in (stack if options.all_frames else user_frames(stack)) or [_NO_STACK]:
            node = under(node, frame)
        return node

    # One line runs every layer of a functional model, so the layers are told apart beneath it.
    lines, layers_at = list(map(line_of, op_stacks(index))), dict[int, set[tuple[str, ...]]]()
    for op, line, layer in zip(tables.ops, lines, layout.ops, strict=True):
        if op.flops and tables.stacks and layer in layout.scopes:
            layers_at.setdefault(line, set()).add(layer)

    @cache
    def home(line: int, layer: tuple[str, ...], is_gradient: bool) -> int:
        if layer in (layers := layers_at.get(line, set())) and len(layers) > 1:
            line = under(line, Frame("", 0, f"layer {layout.name(layer)}", ""))
        return under(line, _GRADIENT) if is_gradient else line

    homes = item_homes(index, list(map(home, lines, layout.ops, backward)), lambda: line_of(-1))
    frames = [frame for _, frame in nodes]
    names = list(map(frame_name, frames))
    grouping = Grouping(names, homes, [parent for parent, _ in nodes])
    view = TreeView(index, options, selected, grouping, {"params": 2, "macs": 3, "flops": 1})
    rows = []
    for entry in view.breakdown.entries(fold=options.fold):
        chain = " > ".join(names[node] for node in entry.nodes)
        frame = next((frames[node] for node in reversed(entry.nodes) if frames[node].file), frames[entry.nodes[-1]])
        place = {"file": frame.file or None, "line": frame.line or None, "function": frame.function}
        described = {"name": chain, "source": frame.text.strip() or None, "is_gradient": frame is _GRADIENT}
        rows.append(view.row(entry, chain, entry.depth, **described, **place))
    leading = [
        Column("name", "Code"),
        Column("source", "Source", priority=4),
        *(Column(key, key, priority=DATA_ONLY) for key in ("file", "line", "function")),
    ]
    return view.sheet("code", leading, rows, [] if tables.stacks else [_HOW_TO_RECORD])
