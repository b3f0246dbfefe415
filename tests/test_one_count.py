"""One input has one count, and work or sizes that cannot be counted are named."""

import re

import numpy as np
import pytest
import tensorflow as tf

import tfprof_logger as tl


def test_however_a_shape_is_given(keras, tmp_path):
    """With an open batch size, Keras would run a masked layer's cell once more."""
    layers = keras.layers
    ids = keras.Input((None,), name="ids")
    model = keras.Model(ids, layers.LSTM(4)(layers.Embedding(50, 8, mask_zero=True)(ids)))
    model.save(path := tmp_path / "model.keras")
    results = [
        tl.profile(model, tf.TensorSpec((3, 10))),
        tl.profile(model, np.ones((3, 10), "float32")),
        tl.profile(model, shapes={"ids": (3, 10)}),
        tl.profile(model, shapes=(None, 10), batch=3),
        tl.profile(model, tf.TensorSpec((None, 10)), batch=3),
        tl.profile(lambda x: model(x), tf.TensorSpec((None, None)), shapes={"x": (3, 10)}),
        tl.profile(path, shapes={"ids:0": (3, 10)}),
        tl.report(path, shapes=(None, 10), batch=[1, 3])[1],
    ]
    assert {(result.flops, result.macs) for result in results} == {(results[0].flops, 3 * 10 * 12 * 16)}
    assert not any(result.assumptions for result in results)
    assumed = tl.profile(model, shapes=(None, 10))
    assert (assumed.macs, [each.name for each in assumed.assumptions]) == (10 * 12 * 16, ["ids"])


def test_a_guessed_input_type_is_stated():
    keras = pytest.importorskip("keras", minversion="3")

    class Lookup(keras.Model):
        def __init__(self, converts):
            super().__init__()
            self.converts, self.table, self.head = converts, self.add_weight(shape=(100, 8)), keras.layers.Dense(2)

        def call(self, ids):
            return self.head(tf.gather(self.table, tf.cast(ids, "int32") if self.converts else ids))

    strict, lenient = Lookup(False), Lookup(True)
    for model in (strict, lenient):
        model(np.ones((1, 20), "int32"))
    assert tl.profile(lenient).macs == 320 and "taken to be float32" in str(tl.profile(lenient))
    with pytest.raises(tl.ProfileError, match=r"taken to be float32.*example input"):
        tl.profile(strict)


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


@pytest.mark.parametrize(("size", "computed"), [(10, 12), (12, 12)])
def test_the_padding_of_a_dilated_convolution_is_counted_and_named(size, computed):
    kernel = tf.Variable(tf.ones((3, 3, 2, 5)))
    result = tl.profile(lambda x: tf.nn.atrous_conv2d(x, kernel, 4, "SAME"), tf.TensorSpec((1, size, size, 2)))
    padding = [row["figure"] for row in result.view("advice") if row["kind"] == "dilation padding"]
    assert (result.macs, sum(padding)) == (computed**2 * 90, 2 * (computed**2 - size**2) * 90)


@pytest.mark.parametrize("measured", [False, True])
def test_the_rows_of_every_list_add_up_to_its_total(keras, measured):
    layers = keras.layers
    model = keras.Sequential(
        [keras.Input((6,), dtype="int32"), layers.Embedding(50, 8), layers.Permute((2, 1)), layers.Dense(4, "relu")]
    )
    result = tl.measure(model, runs=1, peaks=(1e9, 1e9)) if measured else tl.profile(model, training=True)
    additive = {
        "flops",
        "macs",
        "parameters",
        "memory_bytes",
        "output_bytes",
        "bytes",
        "least_ms",
        "time_ms",
        "ops",
        "runs",
    }
    for name in ("layers", "op", "memory", "time"):
        view = result.view(name, peaks=(1e9, 1e9))
        totals = {key: total for key, total in view.total.items() if key in additive}
        assert len(totals) > 1 and {key: sum(row[key] or 0 for row in view) for key in totals} == pytest.approx(totals)
