"""Writes docs/ops.md from the rules. With --check, fails if the page is not current."""

import sys
from collections import defaultdict
from pathlib import Path

from tfprof_logger.rules.tensorflow.registry import RULES

PAGE = Path(__file__).parent.parent / "docs/ops.md"
INTRODUCTION = """\
# Op reference

<!-- tools/generate_op_reference.py writes this page from the rules. Run `make generate` to update it. -->

Every op in `tf.raw_ops` is a [contraction](#contractions), [otherwise counted](#other-counted-ops),
[a gap](#gaps) or [free](#free-ops). An op that is not on this page is a gap until `@register_flops` gives its cost.

- An op's FLOPs are twice its MACs plus its other work. Only contractions have MACs, and padding positions count.
- An elementary or special function (`exp`, `tanh`, a square root) is one FLOP, and so is a comparison. An op made of
  several costs the steps of its definition. Ranking, Fourier transforms and factorisations cost what their usual
  algorithm does, whatever the kernel uses.
- Work on integers, truth values and strings is free, except in a contraction. Quantised types count as floats do.
- Complex work is priced in real operations: a MAC is four, and other work is double unless the table says otherwise.
- An op in *italics* has no shape rule. Its output shapes come from the file, then from `run_meta`, then from
  TensorFlow if it is installed.

## Differences from TensorFlow's formulas

Where TensorFlow's profiler has a formula, ours gives the same number, except here:

| Case | Example | TensorFlow | Ours |
|---|---|---|---|
| Integer element-wise work and reductions | `AddV2` of (4,5) int32 | 20 | 0 |
| Complex element-wise work | `Mul` of (4,5) complex64 | 20 | 120 |
| Complex contractions | `MatMul` of (4,5) and (5,3) complex64 | 120 | 480 |
| `BatchMatMul*` with `adj_x` | (2,16,4) and (2,16,5) | 320 | 1,280 |
| `Conv2DBackprop*` without SAME padding | image (1,8,8,3), filter (5,5,3,4), VALID | 38,400 | 9,600 |
| `Conv2DBackprop*` with a stride that leaves a remainder | image (1,7,7,3), that filter, stride 2 | 7,350 | 9,600 |
| Pools and gradients with channels first | `MaxPool` of (1,3,8,8), 2x2, stride 2 | none | 192 |
| Reductions of an empty tensor | `Sum` of (0,5) over axis 0 | -5 | 0 |
"""


def listed(op_types):
    return ", ".join(
        f"`{name}`" if RULES[name].shapes or RULES[name].kind != "op" else f"*`{name}`*" for name in op_types
    )


def table(headings, wanted, cells):
    rows = defaultdict(list)
    for name in sorted(RULES):
        if wanted(RULES[name].cost):
            rows[cells(RULES[name].cost)].append(name)
    lines = [f"| Ops | {' | '.join(headings)} |", "|---" * (len(headings) + 1) + "|"]
    return "\n".join(lines + [f"| {listed(names)} | {' | '.join(row)} |" for row, names in rows.items()])


def page():
    free = defaultdict(list)
    for name, (_, cost, *_) in sorted(RULES.items()):
        if not (cost.flops or cost.macs or cost.gap):
            free[name[0]].append(name)
    sections = [
        INTRODUCTION.rstrip(),
        "## Contractions",
        table(["MACs"], lambda cost: cost.macs, lambda cost: (cost.description,)),
        "## Other counted ops",
        table(["FLOPs"], lambda cost: cost.flops and not cost.macs, lambda cost: (cost.description,)),
        "## Gaps",
        "A gap makes `complete` false. It makes `macs_complete` false too if it may hide MACs.",
        table(
            ["Why it is not counted", "May hide MACs"],
            lambda cost: cost.gap,
            lambda cost: (cost.description, "yes" if cost.hides_macs else "no"),
        ),
        "## Free ops",
        "These move data, work on indices, strings or tables, draw random numbers, or belong to an input pipeline,\n"
        "a checkpoint or a summary. TensorFlow Text's tokenisers are among them. "
        "A call, branch or loop is free itself, and the ops in its body are counted.",
        "\n".join(f"- {listed(names)}" for names in free.values()),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/ops.md is not current. Run `make generate`.")
