"""Work in an input pipeline, and an input too long for the model, are named."""

import re

import pytest
import tensorflow as tf

import tfprof_logger as tl

CONSUMERS = {"one element": lambda data: data.get_single_element(), "an iterator": lambda data: next(iter(data))}


@pytest.mark.parametrize("consumer", CONSUMERS)
@pytest.mark.parametrize(
    ("work", "exact"),
    [
        (tf.function(lambda x: x @ tf.ones((8, 8))), (False, False)),
        (tf.tanh, (False, True)),
        (tf.transpose, (True, True)),
    ],
    ids=["product", "element-wise", "free"],
)
def test_work_mapped_over_a_models_own_input(consumer, work, exact):
    def serve(x):
        return CONSUMERS[consumer](tf.data.Dataset.from_tensors(x).map(lambda rows: work(rows)))

    result = tl.profile(serve, tf.TensorSpec((4, 8)))
    assert (result.complete, result.macs_complete) == exact
    assert all("tf.data" in gap.remedy for gap in result.gaps)


POSITIONS = {
    "looked up": lambda table, length: tf.gather(table, tf.range(length)[None]),
    "looked up with an offset": lambda table, length: tf.gather(table, tf.range(-1, length - 1) + 1),
    "indexed": lambda table, length: table[:length],
    "sliced": lambda table, length: tf.slice(table, [0, 0], [length, 8]),
}


@pytest.mark.parametrize("way", POSITIONS)
def test_a_length_past_the_table_of_positions(way):
    table = tf.Variable(tf.ones((300, 8)))
    spec = tf.TensorSpec((None, None, 8))
    model = tf.function(lambda x: x + POSITIONS[way](table, tf.shape(x)[1]), input_signature=[spec])
    assert tl.profile(model, shapes=(None, 300, 8)).flops == 2400
    with pytest.raises(
        tl.ProfileError, match=r"needs 301 positions, and the model's table has 300\. Use a shorter input.$"
    ):
        tl.profile(model, shapes=(None, 301, 8))
    try:
        said = str(tl.profile(model.python_function, tf.TensorSpec((2, 301, 8))))
    except tl.ProfileError as error:  # TensorFlow finds some of these as it traces.
        said = str(error)
    assert re.search("needs 301 positions.*has 300", said)
