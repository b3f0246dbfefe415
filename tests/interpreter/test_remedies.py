"""The remedy that a gap offers closes it."""

import tensorflow as tf
from sessions import save

import tfprof_logger as tl


def test_a_remedy_can_be_pasted(command):
    def model(weight, a, b):
        total = tf.reduce_sum(a @ weight + b, axis=1)
        return tf.while_loop(lambda x: tf.norm(x) > 1, lambda x: [x @ weight], [total], name="settle")

    save(model, "model", a=[None, None, 4], b=[None, None, 4])
    line = "report model"
    for flags in ("--shape a=1,N,4 --shape b=1,N,4", "--trips settle=N"):
        status, text = command(line)
        assert (status, f"Pass {flags} (in Python" in text) == (3, True)
        line += " " + flags.replace("N", "5")
    status, text = command(line + " --format csv")
    assert (status, f",{5 * 16 + 5 * 16}," in text) == (0, True)


def test_one_remedy_covers_every_part_of_a_partition():
    def experts(x):
        return [part @ tf.ones((4, 2)) for part in tf.dynamic_partition(x, tf.cast(x[:, 0], tf.int32), 3, name="route")]

    assert (
        "route=N,4 --shape route:1=N,4 --shape route:2=N,4"
        in tl.profile(experts, tf.ones((9, 4)).numpy()).gaps[0].remedy
    )


def test_what_follows_a_growing_loop_gets_a_remedy_that_works(monkeypatch):
    def grown(x, rows):
        def goes_on(y):
            return tf.shape(y)[0] < rows

        (y,) = tf.while_loop(goes_on, lambda y: [tf.concat([step(y), x], 0)], [x], [tf.TensorShape([None, 4])])
        return y @ tf.ones((4, 4))

    step, specs = tf.identity, (tf.TensorSpec((1, 4)), tf.TensorSpec((), tf.int32))
    (gap,) = tl.profile(grown, *specs).gaps
    assert "--trips while=N" in gap.remedy
    assert tl.profile(grown, *specs, trips=2).macs == 3 * 16
    monkeypatch.setattr("tfprof_logger.interpreter.loops.MOST_STEPPED_OPS", 100)
    step = tf.negative
    assert tl.profile(lambda x: grown(x, 1000), specs[0]).gaps[-1].remedy == "See the gap of that loop."
