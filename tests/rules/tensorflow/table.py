"""The form of the table of cases, and short ways to write inputs."""

from typing import NamedTuple

import numpy as np
from rules.tensorflow.execution import Call


class Case(NamedTuple):
    call: Call
    flops: int | None  # From arithmetic on the documented formula. None for a gap.
    macs: int
    folds: bool  # Whether the first output's value must be known.
    by_data: bool  # Whether an output's shape may depend on data.
    executes: bool  # False where a CPU has no kernel.


CASES = []


def case(op_types, *inputs, flops=0, macs=0, folds=False, by_data=False, executes=True, **attributes):
    """Adds a case for each op type. `flops` are those beside the MACs."""
    for op_type in op_types.split():
        total = None if flops is None else flops + 2 * macs
        CASES.append(Case(Call(op_type, *inputs, **attributes), total, macs, folds, by_data, executes))


def f(*shape):
    """Floats between 0 and 1."""
    return np.asarray(np.random.default_rng(len(shape)).uniform(0.1, 0.9, shape), np.float32)


def c(*shape):
    return f(*shape).astype(np.complex64)


def i(*shape):
    """Integer zeros, which are indices into anything."""
    return np.zeros(shape, np.int32)


def long(numbers):
    return np.array(numbers, np.int64)


def hidden(array):
    """The same tensor, whose value no rule knows."""
    return Call("Reverse", array, np.zeros(np.ndim(array), bool))
