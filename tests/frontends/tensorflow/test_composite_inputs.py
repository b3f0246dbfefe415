"""Sparse and ragged inputs, whose first dimensions are no batch size, and text that is split into tokens."""

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.compat import v1

import tfprof_logger as tl

SPARSE, DENSE = tf.SparseTensorSpec((None, 50)), tf.TensorSpec((50, 8))


def product(adjacency, x):
    return tf.nn.relu(tf.sparse.sparse_dense_matmul(adjacency, x))


def test_the_entries_of_a_sparse_input_are_asked_for():
    result = tl.profile(product, SPARSE, DENSE, batch=3)
    assert (result.flops, result.macs_complete, result.assumptions) == (3 * 8, False, [])
    assert "--shape adjacency/indices=N,2 --shape adjacency/values=N" in result.gaps[0].remedy
    given = tl.profile(product, SPARSE, DENSE, batch=3, shapes={"adjacency/values": [7]})
    assert (given.flops, given.complete) == (2 * 7 * 8 + 3 * 8, True)
    example = tl.profile(product, tf.sparse.from_dense(np.eye(5, 50, dtype="float32")), DENSE)
    assert (example.flops, example.complete, example.assumptions) == (2 * 5 * 8 + 5 * 8, True, [])
    with pytest.raises(tl.ProfileError, match="Pass a real example"):
        tl.measure(product, SPARSE, DENSE)


def test_a_sparse_input_of_a_file_or_a_version_1_graph(tmp_path):
    module = tf.Module()
    module.serve = tf.function(product, input_signature=[SPARSE, DENSE])
    tf.saved_model.save(module, str(tmp_path), module.serve)
    with tf.Graph().as_default() as graph:
        product(v1.sparse_placeholder(tf.float32, (9, 50)), tf.ones((50, 8)))
    for source in (tmp_path, graph):
        assert "the number of entries" in tl.profile(source, batch=3).gaps[0].cause


def test_token_ids_beside_labels_are_not_a_sparse_tensor():
    def loss(ids, labels):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, tf.cast(ids, tf.float32) @ tf.ones((2, 3)))

    assert tl.profile(loss, tf.TensorSpec((None, 2), tf.int64), tf.TensorSpec((None,), tf.int64), batch=5).macs == 30


def test_the_batch_of_a_ragged_input_is_its_rows():
    def bag(rows):
        return tf.reduce_sum(rows, 1) @ tf.ones((4, 2))

    spec = tf.RaggedTensorSpec((None, None, 4), ragged_rank=1)
    result = tl.profile(bag, spec, batch=32)
    assert (result.macs, result.complete) == (32 * 4 * 2, False)
    assert tl.profile(bag, spec, batch=32, shapes={"rows/values": (100, 4)}).flops == 100 * 4 + 2 * 32 * 4 * 2


def test_a_tokeniser_is_free_and_yields_a_row_for_each_string():
    model = text_format.Parse(
        """
        meta_info_def { stripped_op_list { op {
          name: "RegexSplitWithOffsets"
          output_arg { name: "tokens" type: DT_STRING } output_arg { name: "begins" type: DT_INT64 }
          output_arg { name: "ends" type: DT_INT64 } output_arg { name: "splits" type: DT_INT64 }
        } } }
        graph_def {
          node { name: "text" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } }
                 attr { key: "shape" value { shape { dim { size: -1 } } } } }
          node { name: "split" op: "RegexSplitWithOffsets" input: "text" }
          node { name: "floats" op: "Cast" input: "split:3" attr { key: "DstT" value { type: DT_FLOAT } } }
          node { name: "negated" op: "Neg" input: "floats" }
        }""",
        v1.MetaGraphDef(),
    )
    result = tl.profile(model, batch=6)
    assert (result.flops, result.complete) == (6 + 1, True)


def test_crossed_dense_features_take_the_batch(keras):
    inputs = [keras.Input((1,), dtype="int64") for _ in range(2)]
    crossed = keras.layers.HashedCrossing(20, output_mode="one_hot")(inputs)
    assert {tensor.shape for tensor in tl.profile(keras.Model(inputs, crossed), batch=8).inputs.values()} == {(8, 1)}


def test_a_sparse_placeholder_with_open_rows():
    with tf.Graph().as_default() as graph:
        product(v1.sparse_placeholder(tf.float32, (None, 50), name="x"), tf.ones((50, 8)))
    assert tl.profile(graph, shapes={"x/values": [7]}).macs == 7 * 8
