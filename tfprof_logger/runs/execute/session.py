"""Runs a workload under one variant, in this process."""

import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from time import perf_counter_ns
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import eager_config, tensorflow, uses_onednn
from tfprof_logger.tables.rows import Peaks
from .graph_edits import adapted_graph
from .machine_peaks import measured_peaks
from .variants import Variant
from .workload import Workload

_NOISE = re.compile(
    r'^ *(File ".*|Detected at node.*|Graph execution error:)$|The op is created at:[\s\S]*', re.MULTILINE
)
_LONGEST_CAUSE = 600


class Job(NamedTuple):
    workload: Workload
    variant: Variant
    runs: int
    warmup: int
    find_peaks: bool


class Sample(NamedTuple):
    latency_ns: int  # Of a run without tracing.
    trace: bytes  # The RunMetadata of the next run.


# What a job yields, in order: the settings in force, None for each warm-up run, the samples, and the peaks.
Events = Generator[dict[str, str] | Sample | Peaks | None, None, None]


def run_here(job: Job) -> Events:
    tf = tensorflow("Measuring")
    try:
        yield from _events(tf, job)
    except tf.errors.OpError as error:
        raise ProfileError(f"The model could not be run: {_cause(error.message)}") from error


def _events(tf: Any, job: Job) -> Events:
    v1, setup, step, config = tf.compat.v1, job.workload.setup, job.workload.step, _config(job.variant)
    graph_def = adapted_graph(job.workload, job.variant)
    with tf.Graph().as_default() as graph:
        try:
            tf.graph_util.import_graph_def(graph_def, name="")
        except ValueError as error:
            raise ProfileError(f"TensorFlow cannot load the model: {error}") from error
    full_trace = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE)
    with closing(v1.Session(graph=graph, config=config)) as session:  # Entering it would make it the default.
        yield _settings(tf)
        for fetches, feeds in setup:
            session.run(fetches, feeds)
        run = session.make_callable(list(_fetches(graph, step.fetches)), list(step.feeds), accept_options=True)
        for number in range(-job.warmup, job.runs):
            start = perf_counter_ns()
            run(*step.feeds.values())
            latency = perf_counter_ns() - start
            if number >= -1:
                run(*step.feeds.values(), options=full_trace, run_metadata=(trace := v1.RunMetadata()))
            yield None if number < 0 else Sample(latency, trace.SerializeToString())
    if job.find_peaks:
        yield measured_peaks(config.SerializeToString())


def _config(variant: Variant) -> Any:
    config = eager_config()
    config.allow_soft_placement = True
    optimizer = config.graph_options.optimizer_options
    optimizer.do_function_inlining = True  # A tf.function runs with it on.
    if variant.xla:  # For the ops outside calls, as in a version 1 graph.
        optimizer.global_jit_level, optimizer.cpu_global_jit = optimizer.ON_1, True
    if not variant.optimizer:
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        optimizer.opt_level = optimizer.L0
    return config


def _fetches(graph: Any, names: Sequence[str]) -> Iterator[Any]:
    """The ops and tensors to fetch. An op's name stands for all of its outputs, and "^op" for its effects alone."""
    for name in names:
        item = graph.as_graph_element(name.removeprefix("^"))
        yield getattr(item, "op", item)
        tensors = [] if name.startswith("^") else getattr(item, "outputs", [item])
        yield from (tensor for tensor in tensors if tensor.dtype.is_numpy_compatible)


def _settings(tf: Any) -> dict[str, str]:
    cpus = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    return {
        "threads": str(tf.config.threading.get_intra_op_parallelism_threads() or len(cpus)),
        "cpus": ",".join(map(str, cpus)),
        "onednn": "on" if uses_onednn() else "off",
        "tensorflow": tf.__version__,
    }


def _cause(message: str) -> str:
    """Why a run failed: a remedy for a known failure, else TensorFlow's message without its stack."""
    if "callback" in message and "pyfunc" in message:
        return "it calls Python, which a worker process cannot do. Leave out threads, cpus and the oneDNN variants."
    if unknown := re.search(r"Op type not registered '(.+?)'", message):
        return f"the op {unknown[1]} is not loaded. Import its library, such as tensorflow_text, and call tl.measure."
    if re.search(r"\{\{node \S*(Decode|Parse)", message):
        message += " If it was run on made-up strings, give tl.measure real inputs."
    return " ".join(_NOISE.sub("", message).split())[:_LONGEST_CAUSE]
