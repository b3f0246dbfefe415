"""A graph costs the same after TensorFlow's own optimiser has fused its kernels."""

import numpy as np
import pytest
import tensorflow as tf
from rules.tensorflow.table import f
from tensorflow.python.grappler import tf_optimizer

import tfprof_logger as tl

v1 = tf.compat.v1


def dense(x):
    return tf.nn.bias_add(x[0, 0] @ f(3, 4), f(4))


def convolution(x):
    return tf.nn.conv2d(x, f(3, 3, 3, 4), 1, "SAME")


def batch_norm(x):
    return v1.nn.fused_batch_norm(x, *[f(4)] * 4, is_training=False)[0]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.nn.relu(dense(x)),
        lambda x: tf.nn.leaky_relu(dense(x)),
        lambda x: tf.nn.gelu(dense(x)),
        lambda x: tf.tanh(dense(x)),
        lambda x: tf.nn.relu6(tf.nn.bias_add(convolution(x), f(4))),
        lambda x: tf.nn.elu(batch_norm(convolution(x))),
    ],
    ids=["relu", "leaky_relu", "gelu", "tanh", "convolution", "batch_norm"],
)
def test_fusing_changes_no_count(function):
    with tf.Graph().as_default() as graph:
        v1.add_to_collection("train_op", tf.identity(function(v1.placeholder(np.float32, (2, 6, 8, 3))), "y"))
        model = v1.train.export_meta_graph()
    for node in model.graph_def.node:
        node.device = "/device:CPU:0"
    config = v1.ConfigProto(graph_options={"rewrite_options": {"optimizers": ["remap"], "min_graph_nodes": -1}})
    fused = tf_optimizer.OptimizeGraph(config, model)
    if not any("Fused" in node.op and node.op.startswith("_") for node in fused.node):
        pytest.skip("This build of TensorFlow does not fuse these ops.")
    before, after = tl.profile(graph, outputs="y"), tl.profile(fused, outputs="y")
    assert (after.complete, after.macs, after.flops) == (True, before.macs, before.flops)
