"""The bytes that ops read and write are summed trip by trip."""

import pytest
import tensorflow as tf
from sessions import v1

import tfprof_logger as tl
from tfprof_logger.estimate.roofline import layer_traffic

ROW = 16 * 4  # Bytes.


def counted(step, trips, rows=1):
    """A loop that applies `step` to its counter and a tensor of any number of rows."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, (rows, 16))
        limit = v1.placeholder(tf.int32, ()) if trips is None else trips
        shapes = (tf.TensorShape(()), tf.TensorShape((None, 16)))
        y = tf.while_loop(lambda i, _: i < limit, lambda i, h: (i + 1, step(i, h)), (0, x), shapes)[1]
    return tl.profile(graph, outputs=y)


def grow(_, h):
    return tf.tanh(tf.concat([h, h[:1]], 0))


def only(result, op_type):
    (op,) = [op for op in result.ops if op.type == op_type]
    (row,) = [row for row in result.view("op", select=["output_bytes"]).sheet.rows if row.values["name"] == op_type]
    assert (row.values["output_bytes"], "output_bytes" not in row.bounds) == (op.output_bytes, op.bytes_complete)
    return op


def test_a_growing_loop(control_flow):
    result = counted(grow, 50)
    tanh, cut = only(result, "Tanh"), only(result, "StridedSlice")
    written = sum(ROW * rows for rows in range(2, 52))
    assert (tanh.read_bytes, tanh.output_bytes, tanh.bytes_complete) == (written, written, True)
    assert (tanh.moved_bytes, cut.moved_bytes) == (2 * written, 2 * 50 * ROW)


def test_the_first_trip_of_a_growing_loop_is_no_peak():
    assert counted(lambda _, h: tf.tanh(h), 50).view("memory").sheet.facts["peak_complete"]
    assert not counted(grow, 50).view("memory").sheet.facts["peak_complete"]


def test_a_leap_multiplies():
    assert only(counted(lambda _, h: tf.tanh(h), 10**9), "Tanh").output_bytes == 10**9 * ROW


@pytest.mark.parametrize(("trips", "is_exact"), [(40, True), (10**6, False)])
def test_a_free_op_whose_shape_follows_the_counter(trips, is_exact):
    def step(i, h):
        with tf.control_dependencies([tf.tile(h, (i + 1, 1))]):
            return tf.tanh(h)

    result = counted(step, trips)
    tile, written = only(result, "Tile"), ROW * trips * (trips + 1) // 2
    assert (result.flops, result.complete, tile.bytes_complete) == (16 * trips, True, is_exact)
    assert tile.output_bytes == written if is_exact else tile.output_bytes < written


def test_unknown_trips_give_a_lower_bound():
    result = counted(lambda _, h: tf.tanh(h), None)
    assert [op.bytes_complete for op in result.ops if op.type == "Tanh"] == [False]
    assert "output_bytes" in result.view("op", select=["output_bytes"]).sheet.total.bounds


def test_bytes_are_saved(tmp_path):
    result = counted(grow, 5)
    result.save(tmp_path / "saved")
    assert tl.load(tmp_path / "saved").ops == result.ops


def test_macs_by_the_type_of_their_operands():
    def model(x, ids):
        half = tf.cast(x, tf.bfloat16)
        image = tf.nn.conv2d_transpose(
            tf.ones((1, 2, 2, 3), tf.float64), tf.ones((1, 1, 5, 3), tf.float64), (1, 2, 2, 5), 1
        )
        return x @ x, half @ half @ half, ids @ ids, image

    result = tl.profile(model, tf.TensorSpec((3, 3)), tf.TensorSpec((2, 2), tf.int32))
    assert result.macs_by_dtype == {"float32": 27, "bfloat16": 54, "int32": 8, "float64": 2 * 2 * 3 * 5}


def test_the_traffic_of_unknown_trips_is_a_lower_bound():
    for trips in (5, None):
        tables = counted(lambda _, h: tf.tanh(h), trips).tables
        traffic = layer_traffic(tables, [op.type == "Tanh" for op in tables.ops])[True]
        assert traffic.complete == (trips is not None)
