"""Measures the most arithmetic and memory traffic that TensorFlow gets out of this machine."""

from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any

from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.tables.rows import Peaks

_TRIES = 5
_LONG_ENOUGH = 0.01  # Seconds. Starting a step costs little beside this.
_STREAMED = 2**24  # Floats in each of two arrays: 128 MB, which is past most caches.


@cache
def measured_peaks(config: bytes) -> Peaks:
    """FLOPs and bytes a second, from the best of a few float32 matrix products and of a few additions in place."""
    for side in (1000, 2000, 4000, 8000):  # Powers of two collide in the cache, and can be half as fast.
        product = _best_seconds(config, (side, side), lambda a, b: a.assign(tensorflow().matmul(b, b)))
        if product > _LONG_ENOUGH:
            break
    addition = _best_seconds(config, (_STREAMED,), lambda a, b: a.assign_add(b))
    return Peaks(2 * side**3 / product, 3 * 4 * _STREAMED / addition, measured=True)


def _best_seconds(config: bytes, shape: tuple[int, ...], work: Callable[[Any, Any], object]) -> float:
    tf = tensorflow()
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto.FromString(config)) as session:
        size = v1.placeholder(tf.int32, [len(shape)])  # Fed, or the optimiser would build the arrays as constants.
        arrays = [v1.Variable(tf.ones(size), shape=shape, use_resource=True) for _ in range(2)]
        step = tf.group(work(*arrays))
        session.run([array.initializer for array in arrays], {size: shape})
        seconds = []
        for _ in range(_TRIES):
            start = perf_counter()
            session.run(step)
            seconds.append(perf_counter() - start)
    return min(seconds)
