"""The values of small tensors, which decide shapes, against what the kernels compute."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import assume, example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, basic_indices, mutually_broadcastable_shapes
from rules.tensorflow.execution import Call, check

shapes = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
pairs = mutually_broadcastable_shapes(num_shapes=2, max_dims=2, min_side=0, max_side=3)
integers = st.integers(-9, 9) | st.integers(-(2**31) + 1, 2**31 - 1)
floats = st.integers(-400, 400).map(lambda number: float(np.float32(number / 10)))
COMPARISONS = "Less LessEqual Greater GreaterEqual Equal NotEqual"


def counting(shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


def folded(call):
    """The check compares what we know. This also wants all of it known."""
    result = check(call)
    for ours, actual in zip(result.outputs, result.actual, strict=True):
        assert ours.dims == actual.shape
        assert len(ours.value) == actual.size and all(isinstance(number, int | float) for number in ours.value)
    return result


@pytest.mark.parametrize(
    "op_type", f"AddV2 Sub Mul Div FloorDiv FloorMod TruncateDiv TruncateMod {COMPARISONS}".split()
)
@given(pairs, st.sampled_from([(np.int32, integers), (np.int64, integers), (np.float32, floats)]), st.data())
def test_arithmetic(op_type, pair, kind, data):
    dtype, numbers = kind
    left = data.draw(arrays(dtype, pair.input_shapes[0], elements=numbers))
    right = data.draw(arrays(dtype, pair.input_shapes[1], elements=numbers.filter(bool)))
    folded(Call(op_type, left, right))


@given(
    st.sampled_from(["Maximum", "Minimum", "BitwiseAnd", "BitwiseXor", "LeftShift", "RightShift"]), integers, integers
)
def test_integer_functions(op_type, left, right):
    folded(Call(op_type, left, right))


@given(
    st.sampled_from(["Floor", "Ceil", "Round", "Rint", "Abs", "Sign", "Neg", "Square", "Relu"]),
    floats | st.sampled_from([0.5, -2.5]),
)
def test_rounding(op_type, number):
    folded(Call(op_type, number))


@given(st.integers(1, 4096), st.integers(1, 300))
@example(10, 70)
def test_a_size_scaled_in_float32(size, percent):
    folded(Call("Cast", Call("Mul", Call("Cast", size, DstT=tf.float32), percent / 100), DstT=tf.int32))


@pytest.mark.parametrize("exponent", range(1, 17))
def test_the_power_of_two_that_encloses_a_frame(exponent):
    sizes = np.float32([2**exponent - 1, 2**exponent, 2**exponent + 1])
    folded(Call("Ceil", Call("RealDiv", Call("Log", sizes), Call("Log", 2.0))))


TYPES = [tf.int8, tf.uint8, tf.int32, tf.int64, tf.float16, tf.float32, tf.float64, tf.bool]


@given(st.integers(-300, 300) | floats, st.sampled_from(TYPES), st.sampled_from(TYPES))
def test_casts(number, first, second):
    assert check(Call("Cast", Call("Cast", number, DstT=first), DstT=second)).outputs[0].dims == ()


@given(st.tuples(floats, floats, floats) | st.tuples(*[st.integers(-20, 20)] * 3))
def test_range(bounds):
    start, limit, delta = bounds
    assume(delta)
    result = check(Call("Range", start, limit, abs(delta) if limit >= start else -abs(delta)))
    assert result.outputs[0].dims == result.actual[0].shape


@given(st.sampled_from(TYPES), shapes, st.sampled_from(["zeros", "repeated", "all"]))
def test_constants_in_each_encoding(dtype, shape, encoding):
    array = {"zeros": 0, "repeated": 3, "all": counting(shape)}[encoding]
    proto = tf.make_tensor_proto(np.asarray(array).astype(dtype.as_numpy_dtype))
    if encoding != "all":
        proto.tensor_shape.CopyFrom(tf.TensorShape(shape).as_proto())
    if encoding == "zeros" or 0 in shape:
        proto = type(proto)(dtype=proto.dtype, tensor_shape=proto.tensor_shape)
    result = check(Call("Const", value=proto, dtype=dtype))
    assert result.outputs[0].value is not None or result.actual[0].size > 16


@pytest.mark.parametrize("op_type", ["Sum", "Prod", "Max", "Mean"])
@given(shapes, st.booleans(), st.data())
def test_reductions(op_type, shape, keep_dims, data):
    axes = [
        axis - data.draw(st.sampled_from([0, len(shape)])) for axis in range(len(shape)) if data.draw(st.booleans())
    ]
    numbers = data.draw(arrays(np.int32, shape, elements=st.integers(-9, 9)))
    assume(numbers.size or op_type != "Mean")
    (folded if numbers.size or op_type != "Max" else check)(Call(op_type, numbers, np.int32(axes), keep_dims=keep_dims))


@given(shapes, st.data())
def test_indexing(shape, data):
    index = data.draw(basic_indices(shape, allow_newaxis=True))
    entries = index if isinstance(index, tuple) else (index,)
    parts = [
        entry if isinstance(entry, slice) else slice(entry, entry + 1) if isinstance(entry, int) else slice(0, 0)
        for entry in entries
    ]

    def mask(items, test):
        return sum(test(item) << bit for bit, item in enumerate(items))

    call = Call(
        "StridedSlice",
        counting(shape),
        np.int32([part.start or 0 for part in parts]),
        np.int32([part.stop or 0 for part in parts]),
        np.int32([part.step or 1 for part in parts]),
        begin_mask=mask(parts, lambda part: part.start is None),
        end_mask=mask(parts, lambda part: part.stop is None),
        ellipsis_mask=mask(entries, lambda entry: entry is ...),
        new_axis_mask=mask(entries, lambda entry: entry is None),
        shrink_axis_mask=mask(entries, lambda entry: isinstance(entry, int)),
    )
    assert folded(call).outputs[0].dims == counting(shape)[index].shape


@given(array_shapes(min_dims=2, max_dims=4, max_side=3), st.integers(1, 3), st.data())
def test_strided_slice_with_any_masks(shape, count, data):
    begin, end = (data.draw(arrays(np.int32, count, elements=st.integers(-4, 4))) for _ in range(2))
    strides = data.draw(arrays(np.int32, count, elements=st.sampled_from([1, 1, 2, -1, -2])))
    masks = {f"{name}_mask": data.draw(st.integers(0, 15)) for name in ("begin", "end", "new_axis", "shrink_axis")}
    call = Call(
        "StridedSlice",
        counting(shape),
        begin,
        end,
        strides,
        ellipsis_mask=data.draw(st.sampled_from([0, 1, 2, 4])),
        **masks,
    )
    try:
        with tf.Graph().as_default():
            call.build({})
    except ValueError:
        assume(False)
    folded(call)


@given(shapes, st.data())
def test_reshape(shape, data):
    target = data.draw(st.permutations([*shape, 1]))
    target[data.draw(st.integers(0, len(shape)))] = -1
    assume(0 not in target)
    folded(Call("Reshape", counting(shape), target))


@given(array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=3), st.data())
def test_moving_elements(shape, data):
    tensor, rank = counting(shape), len(shape)
    axis = data.draw(st.integers(-rank, rank - 1))
    up_to_two = arrays(np.int32, rank, elements=st.integers(0, 2))
    starts = [data.draw(st.integers(0, dim)) for dim in shape]
    sizes = [data.draw(st.integers(-1, dim - start)) for dim, start in zip(shape, starts, strict=True)]
    calls = [
        Call("Transpose", tensor, data.draw(st.permutations(range(rank)))),
        Call("Tile", tensor, data.draw(up_to_two)),
        Call("Pad", tensor, np.stack([data.draw(up_to_two), data.draw(up_to_two) // 2], 1)),
        Call("ConcatV2", [tensor, -tensor], axis),
        Call("Pack", [tensor, -tensor], axis=axis),
        Call("Slice", tensor, starts, sizes),
        Call("ReverseV2", tensor, [axis]),
        Call("SplitV", tensor, [starts[axis], -1], axis, num_split=2),
        Call("Where", tensor % 3),
    ]
    folded(data.draw(st.sampled_from(calls)))


@given(array_shapes(min_dims=1, max_dims=4, max_side=3), shapes, st.data())
def test_gather(shape, extra, data):
    axis = data.draw(st.integers(0, len(shape) - 1))
    batch_dims = data.draw(st.integers(0, axis))
    indices = data.draw(arrays(np.int32, shape[:batch_dims] + extra, elements=st.integers(0, shape[axis] - 1)))
    axis -= data.draw(st.sampled_from([0, len(shape)]))
    result = check(Call("GatherV2", counting(shape), indices, axis, batch_dims=batch_dims))
    assert result.outputs[0].dims == result.actual[0].shape


@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=3))
def test_axes_of_broadcast_gradients(pair):
    folded(Call("BroadcastGradientArgs", *map(np.int32, pair.input_shapes)))


@pytest.mark.parametrize("op_type", ["Equal", "NotEqual"])
def test_comparing_shapes_that_do_not_broadcast(op_type):
    result = check(Call(op_type, [1, 2], [1, 2, 3], incompatible_shape_error=False), hides=False)
    assert result.outputs[0].value == (op_type == "NotEqual",)


@pytest.mark.parametrize(("op_type", "argument"), [("Sum", [0, 1]), ("ReverseV2", [1]), ("Tile", [1, 1])])
def test_an_empty_tensor_with_a_huge_dimension_is_not_enumerated(op_type, argument):
    result = check(Call(op_type, Call("Fill", np.int64([0, 2**40]), 1), argument), executes=False)
    assert result.outputs[0].value == ((0,) if op_type == "Sum" else ())
