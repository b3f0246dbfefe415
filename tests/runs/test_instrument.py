import cProfile
import pstats
import subprocess
import sys

import numpy as np
import pytest

import tfprof_logger as tl


class Clock:
    """A timer that moves only when told to, so that profiled times are exact."""

    now = 0

    def __call__(self):
        return self.now


def entry(stats, function):
    """Calls, own time and cumulative time."""
    (found,) = [value for key, value in stats.stats.items() if key[2] == function]
    return found[1:4]


def functions(stats):
    return {key[2] for key in stats.stats}


def test_a_function_gets_a_fresh_printed_profile_each_call(capsys):
    def double(x):
        return 2 * x

    wrapped = tl.instrument(double)
    assert [wrapped(1), wrapped(x=2)] == [2, 4]
    assert entry(wrapped.stats["double"], "double")[0] == 1
    assert capsys.readouterr().out.count("Profile of double") == 2
    assert wrapped.__name__ == "double"


def test_nested_calls_each_have_whole_times(tmp_path):
    clock = Clock()

    def inner():
        clock.now += 5

    def after():
        clock.now += 7

    def outer():
        clock.now += 1
        wrapped_inner()
        wrapped_inner()
        after()

    wrapped_inner = tl.instrument(inner, tmp_path, timer=clock, timeunit=1.0)
    tl.instrument(outer, tmp_path, timer=clock, timeunit=1.0)()
    inside, outside = (pstats.Stats(str(tmp_path / name)) for name in ("inner.prof", "outer.prof"))
    assert entry(inside, "inner") == (1, 5, 5)
    assert "outer" not in functions(inside)
    assert entry(outside, "outer") == (1, 1, 18)
    assert entry(outside, "inner") == (2, 10, 10)
    assert entry(outside, "after") == (1, 7, 7)
    assert outside.total_tt == 18
    assert sys.getprofile() is None


def test_an_exception_passes_through_and_leaves_a_profile(tmp_path):
    error = KeyError("lost")

    def fail():
        raise error

    with pytest.raises(KeyError) as caught:
        tl.instrument(tl.instrument(fail, tmp_path / "inner"), tmp_path)()
    assert caught.value is error
    assert "fail" in functions(pstats.Stats(str(tmp_path / "fail.prof")))


def test_sort_limit_and_profiler_arguments(tmp_path, capsys):
    def work():
        return sorted([len("a"), abs(-2)])

    tl.instrument(work, tmp_path)()
    assert capsys.readouterr().out == ""
    assert any("sorted" in name for name in functions(pstats.Stats(str(tmp_path / "work.prof"))))
    tl.instrument(work, tmp_path, print_stats=True, sort="tottime", limit=1)()
    printed = capsys.readouterr().out
    assert "internal time" in printed
    assert "to 1 due to restriction" in printed
    tl.instrument(work, tmp_path, builtins=False)()
    assert functions(pstats.Stats(str(tmp_path / "work.prof"))) == {"work"}


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (len, {"sort": "speed"}, "sorted by 'speed'"),
        (len, {"colour": 1}, "cProfile does not take"),
        (len, {"layers": True}, "needs a Keras model"),
        (Clock(), {"methods": ["tick"]}, "no method 'tick'"),
        (3, {}, "cannot be called"),
    ],
)
def test_mistakes_are_refused_at_once(target, options, message):
    with pytest.raises(tl.ProfileError, match=message):
        tl.instrument(target, **options)


def test_another_profiler_is_left_running():
    wrapped = tl.instrument(lambda: 3)
    with cProfile.Profile() as profiler, pytest.warns(tl.ProfileWarning, match="another profiler"):
        assert wrapped() == 3
    assert "<lambda>" in functions(pstats.Stats(profiler))


def test_two_wrappers_can_be_undone_in_either_order():
    class Job:
        def run(self):
            return 1

    job = Job()
    first, second = (tl.instrument(job, methods="run", print_stats=False) for _ in range(2))
    first.undo()
    assert job.run() == 1
    assert (list(first.stats), list(second.stats)) == ([], ["run"])
    second.undo()
    assert vars(job) == {}


def test_it_decorates_a_method(capsys):
    class Job:
        size = 4

        @tl.instrument
        def run(self, more):
            return self.size + more

    assert Job().run(1) == 5
    assert "Profile of run" in capsys.readouterr().out


def test_it_needs_no_tensorflow():
    code = "import sys, tfprof_logger as tl; tl.instrument(abs)(1); assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_model_and_its_layers(keras, tmp_path):
    inner = keras.Sequential([keras.layers.Dense(3, name="hidden")], name="block")
    model = keras.Sequential([keras.Input((4,)), inner, keras.layers.Dense(1, name="out")])
    model.compile("sgd", "mse")
    x, y = np.ones((2, 4), "float32"), np.ones((2, 1), "float32")
    expected = np.asarray(model(x))
    with tl.instrument(model, tmp_path, layers=True):
        assert np.array_equal(model(x), expected)
        assert np.allclose(model.predict(x, verbose=0), expected)
        assert len(model.fit(x, y, epochs=2, verbose=0).history["loss"]) == 2
        assert model.evaluate(x, y, verbose=0) >= 0
    names = {"fit", "predict", "evaluate", "call", "block.call", "block.hidden.call", "out.call"}
    assert {path.stem for path in tmp_path.iterdir()} == names
    assert "fit" in functions(pstats.Stats(str(tmp_path / "fit.prof")))
    assert not any({"call", "fit", "predict", "evaluate"} & set(vars(layer)) for layer in (model, *model.layers))


def test_autograph_still_converts_a_wrapped_call(keras, tmp_path):
    import tensorflow as tf

    class Absolute(keras.Model):
        def call(self, x):
            if tf.reduce_sum(x) < 0:
                x = -x
            return x

    model = Absolute()
    call = tf.function(lambda x: model.call(x))
    with tl.instrument(model, tmp_path):
        assert call(tf.constant([-2.0])).numpy() == 2
    assert (tmp_path / "call.prof").exists()
