"""Graphs and traced runs that several test files use."""

from types import SimpleNamespace

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1

DENSE_PARAMS = 784 * 256 + 256 + 256 * 10 + 10


def dense_macs(batch):
    return batch * (784 * 256 + 256 * 10)


def dense_flops(batch):
    """Two products, two biases and one ReLU."""
    return 2 * dense_macs(batch) + batch * (256 + 256 + 10)


def dense_net(use_resource=True, optimiser=None):
    """784-256-10 with an open batch."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 784], name="x")
        y = x
        for name, width in (("hidden", 256), ("logits", 10)):
            with v1.variable_scope(name, use_resource=use_resource):
                y = tf.matmul(y, v1.get_variable("w", [y.shape[1], width]))
                y = tf.nn.bias_add(y, v1.get_variable("b", [width]))
                y = tf.nn.relu(y) if name == "hidden" else y
        train = optimiser and optimiser.minimize(tf.reduce_sum(y), v1.train.get_or_create_global_step())
    return SimpleNamespace(graph=graph, x=x, y=y, train=train)


def traced(graph, fetches, feeds=None, config=None):
    """The RunMetadata of one step."""
    run_meta = v1.RunMetadata()
    with graph.as_default(), v1.Session(config=config) as session:
        session.run([variable.initializer for variable in v1.global_variables()])
        session.run(fetches, feeds, v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), run_meta)
    return run_meta


def traced_dense(net, batch, fetch=None):
    return traced(net.graph, net.y if fetch is None else fetch, {net.x: np.ones((batch, 784))})


def save(function, path, **specs):
    module = tf.Module()
    module.weight = tf.Variable(tf.ones([4, 4]))
    signature = [tf.TensorSpec(shape, name=name) for name, shape in specs.items()]
    module.serve = tf.function(lambda *inputs: function(module.weight, *inputs), input_signature=signature)
    tf.saved_model.save(module, path, signatures=module.serve)
