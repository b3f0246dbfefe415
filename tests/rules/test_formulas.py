"""The shared formulas, against arithmetic and enumeration. No op and no framework takes part."""

import itertools
import math

import numpy as np
import pytest

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.tensors import Mismatch, Tensor
from tfprof_logger.rules.formulas.products import (
    GRU,
    LSTM,
    PLAIN_RNN,
    Einsum,
    general_product,
    matrix_product,
    product_macs,
    recurrent_macs,
)
from tfprof_logger.rules.formulas.shapes import completed, not_negative
from tfprof_logger.rules.formulas.windows import convolution_macs, pool_flops, weighted_positions, window_count


def windows(size, width, stride, dilation=1, margin=0):
    """The indices under each place of the window, counted from the start of the padding."""
    places = ([start + tap * dilation for tap in range(width)] for start in range(0, size + margin, stride))
    return [taps for taps in places if taps[-1] < size + margin]


def test_windows_are_counted_as_by_enumeration():
    for geometry in itertools.product(range(9), (1, 2, 3), (1, 2, 3), (1, 2, 3), (0, 1, 4)):
        assert not_negative(window_count(*geometry)) == len(windows(*geometry)), geometry


def test_an_unknown_size_stays_itself_only_under_a_window_that_keeps_it():
    size = Unknown(Origin("input", "x"))
    assert window_count(size, 1, 1) is size
    assert window_count(size, 3, 1) is not size
    assert window_count(size, 3, 2).origin == size.origin


def test_a_convolution_and_a_pool_visit_each_tap_once():
    rows, columns, channels, filters = windows(7, 3, 2), windows(6, 2, 1, dilation=2), 4, 5
    taps = sum(len(row) * len(column) for row in rows for column in columns)
    places = window_count(7, 3, 2) * window_count(6, 2, 1, 2)
    assert convolution_macs(places * filters, (3, 2, channels)) == taps * channels * filters
    assert convolution_macs(places, (3, 2, channels, filters)) == taps * channels * filters
    assert pool_flops(places * channels, (3, 2)) == taps * channels


@pytest.mark.parametrize(("size", "width", "spacing"), [(4, 3, 2), (5, 2, 3), (1, 3, 2)])
def test_a_transposed_convolution_multiplies_no_inserted_zero(size, width, spacing):
    spaced, side = (size - 1) * spacing + 1, width - 1
    elements = range(side, side + spaced, spacing)
    places = windows(spaced, width, 1, margin=2 * side)
    products = sum(tap in elements for taps in places for tap in taps)
    assert convolution_macs(weighted_positions([size], [len(places)], [spacing]), (width,)) == products


def test_only_a_dilated_axis_counts_the_positions_of_the_image():
    assert weighted_positions([4, 5], [9, 3], [2, 1]) == 4 * 3


def test_a_matrix_product_broadcasts_its_batch():
    left, right = (2, 1, 3, 4), (5, 4, 6)
    result = np.ones(left) @ np.ones(right)
    assert matrix_product(left, right) == result.shape
    assert product_macs(result.size, left, right, [(-1, -2)]) == result.sum()


def test_a_general_product_puts_its_batch_first():
    left, right, contracted = (2, 3, 4, 5), (3, 5, 2, 6), [(0, 2), (3, 1)]
    result = np.einsum("ibmj,bjin->bmn", np.ones(left), np.ones(right))
    assert general_product(left, right, [(1, 0)], contracted) == result.shape
    assert product_macs(result.size, left, right, contracted) == result.sum()


def test_either_operand_may_give_the_inner_dimension_but_they_must_agree():
    assert product_macs(6, (2, Unknown(Origin("input", "x"))), (4, 3), [(1, 0)]) == 24
    with pytest.raises(Mismatch, match="4 and 5"):
        matrix_product((2, 4), (5, 3))


@pytest.mark.parametrize(
    ("equation", "shapes", "macs", "additions"),
    [
        ("ij,jk->ik", [(2, 3), (3, 4)], 2 * 3 * 4, 0),
        ("...ij,...jk->...ki", [(5, 1, 2, 3), (6, 3, 4)], 5 * 6 * 2 * 3 * 4, 0),
        ("ijs,jk->ik", [(2, 3, 7), (3, 4)], 2 * 3 * 4, 2 * 3 * (7 - 1)),
        ("ii->", [(4, 4)], 0, 4 - 1),
    ],
)
def test_einsum(equation, shapes, macs, additions):
    einsum = Einsum(equation, [Tensor(dtypes.FLOAT32, shape) for shape in shapes])
    assert einsum.shape() == np.einsum(equation, *map(np.ones, shapes)).shape
    assert (einsum.macs(), einsum.additions()) == (macs, additions)


@pytest.mark.parametrize(("cell", "gates"), [(LSTM, 4), (GRU, 3), (PLAIN_RNN, 1)])
@pytest.mark.parametrize(("layers", "directions"), [(1, 1), (3, 1), (2, 2)])
def test_a_recurrent_step_uses_each_weight_once(cell, gates, layers, directions):
    features, units, width = 7, 5, 3
    read = [features] + [directions * width] * (layers - 1)
    kernels = [(inputs + width, gates * units) for inputs in read for _ in range(directions)]
    assert recurrent_macs(cell, features, units, width, len(kernels), directions) == sum(map(math.prod, kernels))


def test_an_unknown_on_both_sides_of_a_reshape_cancels():
    batch = Unknown(Origin("input", "x"))
    assert completed((batch, -1, 2), 1, (batch, 3, 4)) == (batch, 6, 2)
