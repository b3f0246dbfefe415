"""Convolutions, pools and products of drawn geometry. MACs are found by running the op on ones."""

import math

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from rules.tensorflow.execution import Call, check

small = st.integers(1, 3)


def ones(*shape):
    return np.ones(shape, np.float32)


class Geometry:
    def __init__(self, draw, rank, explicit=False, dilated=True, square=False):
        self.window = [draw(small) for _ in range(rank)]
        self.strides = [draw(small)] * rank if square else [draw(small) for _ in range(rank)]
        self.dilations = [draw(small) if dilated else 1 for _ in range(rank)]
        if rank == 3:  # TensorFlow's shape function for Conv3D swaps these two.
            self.dilations[2] = self.dilations[1]
        self.spans = [(width - 1) * rate + 1 for width, rate in zip(self.window, self.dilations, strict=True)]
        self.padding = draw(st.sampled_from(["SAME", "VALID", "EXPLICIT"][: 2 + explicit]))
        self.sizes = [draw(st.integers(1 if self.padding == "SAME" else span, span + 4)) for span in self.spans]
        self.margins = [[draw(st.integers(0, width - 1)) for _ in range(2)] for width in self.window]
        self.first, self.batch = draw(st.booleans()), draw(small)

    def laid_out(self, batch, sizes, channels):
        return [batch, channels, *sizes] if self.first else [batch, *sizes, channels]

    def attributes(self):
        axes = "DHW"[-len(self.window) :]
        attributes = {
            "strides": self.laid_out(1, self.strides, 1),
            "padding": self.padding,
            "data_format": "".join(self.laid_out("N", axes, "C")),
        }
        if self.padding == "EXPLICIT":
            attributes["explicit_paddings"] = np.ravel(self.laid_out([0, 0], self.margins, [0, 0])).tolist()
        return attributes


@pytest.mark.parametrize("op_type", ["Conv2D", "Conv3D", "DepthwiseConv2dNative"])
@given(st.data())
def test_convolution_and_its_gradients(op_type, data):
    rank, depthwise = 3 if op_type == "Conv3D" else 2, op_type.startswith("Depthwise")
    geometry = Geometry(data.draw, rank, explicit=rank == 2, square=depthwise)
    depth, groups = data.draw(small), data.draw(small) if op_type == "Conv2D" else 1
    kernel = ones(*geometry.window, depth, groups * data.draw(small))
    image = ones(*geometry.laid_out(geometry.batch, geometry.sizes, depth * groups))
    attributes = geometry.attributes() | {"dilations": geometry.laid_out(1, geometry.dilations, 1)}
    # A CPU has kernels for only some of these forms.
    plain = not geometry.first and max(geometry.dilations) == 1
    forward = check(Call(op_type, image, kernel, **attributes), executes=plain)
    shape = forward.operation.outputs[0].shape.as_list()

    # Padding counts, so every output element costs what it does where the window lies wholly on the image.
    one_window = Call(
        op_type, ones(1, *geometry.window, depth * groups), kernel, strides=[1] * (rank + 2), padding="VALID"
    )
    macs = math.prod(shape) * int(check(one_window, hides=False).actual[0].flat[0])
    assert (forward.macs, forward.flops) == (macs, 2 * macs)

    version, executes = "V2" * (rank == 3), plain and groups == 1
    by_input = Call(f"{op_type}BackpropInput{version}", image.shape, kernel, ones(*shape), **attributes)
    by_filter = Call(f"{op_type}BackpropFilter{version}", image, kernel.shape, ones(*shape), **attributes)
    assert check(by_input, executes).macs == check(by_filter, executes).macs == macs


@pytest.mark.parametrize("op_type", ["MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"])
@given(st.data())
def test_pool(op_type, data):
    geometry = Geometry(data.draw, 3 if "3D" in op_type else 2, explicit=op_type == "MaxPool", dilated=False)
    image = ones(*geometry.laid_out(geometry.batch, geometry.sizes, data.draw(small)))
    call = Call(op_type, image, ksize=geometry.laid_out(1, geometry.window, 1), **geometry.attributes())
    result = check(call, executes=not geometry.first)
    assert result.flops == result.operation.outputs[0].shape.num_elements() * math.prod(geometry.window)


@given(st.data())
def test_patches(data):
    geometry = Geometry(data.draw, 2)
    lists = {"ksizes": geometry.window, "strides": geometry.strides, "rates": geometry.dilations}
    attributes = {name: [1, *numbers, 1] for name, numbers in lists.items()}
    result = check(Call("ExtractImagePatches", ones(2, *geometry.sizes, 3), padding=geometry.padding, **attributes))
    assert result.outputs[0].dims == result.actual[0].shape


@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3), st.tuples(small, small, small), st.data())
def test_batched_product(batches, sizes, data):
    (rows, inner, columns), adj_x, adj_y = sizes, data.draw(st.booleans()), data.draw(st.booleans())
    left = ones(*batches.input_shapes[0], *((inner, rows) if adj_x else (rows, inner)))
    right = ones(*batches.input_shapes[1], *((columns, inner) if adj_y else (inner, columns)))
    result = check(Call("BatchMatMulV2", left, right, adj_x=adj_x, adj_y=adj_y))
    assert result.macs == result.actual[0].sum()


@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=2, max_side=3), st.data())
def test_einsum(batches, data):
    sizes = {label: data.draw(small) for label in "abcD"}
    terms = [data.draw(st.lists(st.sampled_from("abcD"), max_size=3)) for _ in range(2)]
    used = data.draw(st.permutations(sorted({*terms[0], *terms[1]})))
    output = used[: data.draw(st.integers(0, len(used)))]
    for term, batch in zip(terms, batches.input_shapes, strict=True):
        if batch:
            term.insert(data.draw(st.integers(0, len(term))), "...")
    if batches.result_shape:
        output.insert(data.draw(st.integers(0, len(output))), "...")
    equation = ",".join(map("".join, terms)) + "->" + "".join(output)

    def operands(size_of):
        return [
            ones(*(dim for label in term for dim in (batch if label == "..." else [size_of(label)])))
            for term, batch in zip(terms, batches.input_shapes, strict=True)
        ]

    # A label that only one operand has and the output lacks is summed away before the product.
    multiplied = operands(lambda label: sizes[label] if label in output or all(label in term for term in terms) else 1)
    assert check(Call("Einsum", operands(sizes.get), equation=equation)).macs == np.einsum(equation, *multiplied).sum()


@given(st.integers(2, 30), st.floats(1, 2, width=32))
def test_fractional_pool(size, ratio):
    result = check(Call("FractionalMaxPool", ones(1, size, 2, 1), pooling_ratio=[1, ratio, 1, 1]))
    assert result.outputs[0].dims == result.actual[0].shape


@given(st.integers(1, 4), st.integers(1, 4), st.integers(-3, 3), st.integers(0, 3), st.data())
def test_diagonals(rows, columns, lowest, more, data):
    assume(-rows < lowest and lowest + more < columns)
    band = [lowest, lowest + more]
    part = Call("MatrixDiagPartV3", ones(2, rows, columns), band, 0.0)
    wanted = data.draw(st.sampled_from([(-1, -1), (rows, -1), (-1, columns), (rows, columns)]))
    try:
        result = check(Call("MatrixDiagV3", part, band, *wanted, 0.0))
    except (ValueError, tf.errors.InvalidArgumentError):
        assume(False)
    assert result.outputs[0].dims == result.actual[0].shape
