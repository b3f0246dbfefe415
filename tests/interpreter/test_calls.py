"""Calls expand as far as a flat graph may reach."""

import weakref

import pytest
import tensorflow as tf

import tfprof_logger as tl
from tfprof_logger.api.analysis import analyse
from tfprof_logger.api.sources import model_of
from tfprof_logger.frontends.models import Invocation
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.interpreter import expansion
from tfprof_logger.ir.options import Options

OPS = 500


@tf.function(autograph=False)
def block(x):
    for _ in range(OPS):
        x = -x
    return x


def calling(times):
    def model(x):
        for _ in range(times):
            x = block(x)
        return x

    return tf.function(model, autograph=False).get_concrete_function(tf.TensorSpec((2,)))


def test_a_function_that_is_called_hundreds_of_times(tmp_path):
    result = tl.write_op_log(calling(550), tmp_path, log_only=True)
    assert (result.flops, result.complete) == (550 * OPS * 2, True)


@pytest.mark.parametrize("limit", ["MOST_OPS", "MOST_NAME_BYTES"])
def test_calls_past_a_limit_are_refused(limit, monkeypatch):
    monkeypatch.setattr(expansion, limit, 3 * OPS)
    with pytest.raises(tl.ProfileError, match=f"over {3 * OPS:,} .*the limit"):
        tl.profile(calling(3))


@collector_paused()
def test_a_counted_model_is_freed_without_the_collector():
    """A report over many files would otherwise hold several of them at once."""
    program = model_of(calling(2).graph.as_graph_def()).program(Invocation())
    assert analyse(program, Options()).tables.flops == 2 * OPS * 2
    library = weakref.ref(program.graph.library)
    del program
    assert library() is None
