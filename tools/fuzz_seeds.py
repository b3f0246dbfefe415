"""Writes small real models for tools/fuzz.py to mutate.

python tools/fuzz_seeds.py FOLDER
"""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import tensorflow as tf

from tfprof_logger import profile


class Model(tf.Module):
    """Has calls, a branch, a loop with a tensor list, a convolution, an einsum and shape arithmetic."""

    def __init__(self):
        self.kernel, self.weight = tf.Variable(tf.ones([3, 3, 2, 4])), tf.Variable(tf.ones([4, 4]))

    @tf.function
    def cell(self, state, step):
        return tf.tanh(tf.einsum("bi,ij->bj", state, self.weight) + step)

    @tf.function(input_signature=[tf.TensorSpec([None, 8, 8, 2])])
    def __call__(self, x):
        y = tf.nn.max_pool2d(
            tf.nn.conv2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), self.kernel, 1, "VALID"), 2, 2, "SAME"
        )
        steps = tf.transpose(tf.reshape(y, [tf.shape(x)[0], -1, 4]), [1, 0, 2])
        states = tf.scan(self.cell, steps, tf.zeros_like(steps[0]))
        left, right = tf.split(tf.reduce_mean(states, 0), 2, 1)
        joined = tf.concat([tf.tile(left, [1, 1]), tf.gather(right, tf.range(2), axis=1)], 1)
        return tf.cond(tf.reduce_sum(x) > 0, lambda: tf.nn.softmax(joined @ self.weight), lambda: joined)


def write_seeds(folder):
    folder, model = Path(folder), Model()
    tf.saved_model.save(model, str(folder / "signed"), signatures=model.__call__)
    tf.saved_model.save(model, str(folder / "unsigned"), signatures={})
    for form in ("zip", "gztar"):
        shutil.make_archive(str(folder / "packed"), form, folder / "signed")
    profile(folder / "signed").save(folder / "counted.tfprof")
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            old_model = Model()
            loss = tf.reduce_sum(old_model.__call__.python_function(v1.placeholder(tf.float32, [None, 8, 8, 2], "x")))
            v1.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
            v1.train.export_meta_graph(str(folder / "training.meta"))
    finally:
        v1.enable_control_flow_v2()
    tf.io.write_graph(graph, str(folder), "training.pb", as_text=False)
    tf.io.write_graph(model.cell.get_concrete_function(*[tf.zeros([2, 4])] * 2).graph, str(folder), "graph.pbtxt")


def write_op_seeds(folder):
    """A graph for each case in the tests of the op rules."""
    from rules.tensorflow.test_table import CASES

    for number, case in enumerate(CASES):
        # An op that has been withdrawn cannot be built.
        with tf.Graph().as_default() as graph, suppress(NotImplementedError):
            case.call.build({})
            tf.io.write_graph(graph, str(folder), f"{case.call.type}-{number}.pb", as_text=False)


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    write_seeds(Path(sys.argv[1], "models"))
    write_op_seeds(Path(sys.argv[1], "ops"))
