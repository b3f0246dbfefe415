"""`measure`: runs a model, and puts its time and memory on the rows that hold its FLOPs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from tensorboard.compat.proto.config_pb2 import RunMetadata

from tfprof_logger.errors import ProfileError, listing, warn
from tfprof_logger.estimate.roofline import peaks_of
from tfprof_logger.frontends.models import Invocation, Model, Tags
from tfprof_logger.frontends.tensorflow.bridge.graphs import tracing_for_xla
from tfprof_logger.frontends.tensorflow.live.tracing import is_tensor
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.interpreter.roots import EVERY_HEAD
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Program
from tfprof_logger.render.progress import progress_bar
from tfprof_logger.runs.execute.input_arrays import as_array, has_data, named_examples
from tfprof_logger.runs.execute.preparation import fed_workload, runnable, traced_workload
from tfprof_logger.runs.execute.rounds import Progress, Schedule, VariantResult, run_variants
from tfprof_logger.runs.execute.variants import Variant, checked_threads, cpus_of, variants_named
from tfprof_logger.runs.execute.workload import Workload
from tfprof_logger.runs.measurement_edits import added, check_addable, only_layers
from tfprof_logger.runs.step_stats import CONTAINER_TYPES, Run, run_of
from tfprof_logger.runs.timing import timings_of
from tfprof_logger.tables.rows import Measurement, OpRow, Peaks, Tables, Timing
from tfprof_logger.tables.timings import statistic_named
from .analysis import analyse
from .option_checks import Dimensions, options_of, whole_number
from .profiles import Profile, load
from .sources import model_of

_OPAQUE = ("PartitionedCall", "_XlaRun", "XlaLaunch")
_COLLECTIVES = ("Collective", "Nccl", "CrossReplicaSum", "AllToAll")
_COMPILED = "XLA compiles the layers together, so there is only a total."


def measure(
    source: Any,
    *example_inputs: Any,
    runs: int = 10,
    warmup: int = 2,
    threads: int | None = None,
    cpus: Iterable[int] | int | str | None = None,
    statistic: str = "median",
    variants: Iterable[str] | str = "default",
    layers: Iterable[str] | str | None = None,
    peaks: Peaks | tuple[float, float] | bool = True,
    progress: Callable[[Progress], bool | None] | bool = False,
    add_to: Profile | str | os.PathLike[str] | None = None,
    shapes: Mapping[str, Dimensions] | Dimensions | None = None,
    batch: int | None = None,
    values: Mapping[str, Any] | None = None,
    trips: Mapping[str, int] | int | None = None,
    signature: str | None = None,
    outputs: Any = None,
    training: bool = False,
    tags: Tags = None,
) -> Profile:
    """Runs a copy of a model and returns its profile, with time and memory. The other options are `profile`'s.

    Args:
        source: Anything that `profile` takes, such as a Keras model, a training step or a SavedModel's path.
        example_inputs: The data to run on. For a `tf.TensorSpec`, or with none, data is made up.
        runs: How many times to run without tracing, and how many with.
        warmup: How many runs come first and are not timed.
        threads: The size of TensorFlow's thread pools.
        cpus: The CPUs to run on: a list, a mask, or text such as "0,2-3", "0xd" or "0b1101".
        statistic: How views sum up the runs: "median", "min" or "mean".
        variants: Ways of executing the model: "default", "no-optimizer", "no-onednn", "xla", "threads=N" or "all".
        layers: Keep only these layers' times. Each is a path, which may hold the wildcards * and ?.
        peaks: The machine's FLOP/s and bytes/s. True measures them, and False leaves them out.
        progress: True for a bar, or a function that is called after each run. It cancels by returning False.
        add_to: An earlier measurement of this model, or its file. The result holds its runs too.

    Returns:
        The profile. After Ctrl-C or a cancellation it holds the runs that were finished.
    """
    statistic_named(statistic)
    layers = layers if layers is None or isinstance(layers, str) else list(layers)
    base = Variant(
        threads=None if threads is None else checked_threads(whole_number("threads", threads, least=1)),
        cpus=None if cpus is None else cpus_of(cpus),
    )
    earlier = None if add_to is None else (add_to if isinstance(add_to, Profile) else load(add_to)).tables
    given_peaks = None if isinstance(peaks, bool) else peaks_of(peaks)
    schedule = Schedule(
        variants_named(variants, base),
        whole_number("runs", runs, least=1),
        whole_number("warmup", warmup, least=0),
        find_peaks=peaks is True and not (earlier and earlier.peaks),
    )
    model = runnable(model_of(source, tags, constants=True), signature)
    options = options_of(shapes, batch, values, trips, outputs)
    prepare = partial(_prepared, model, Invocation(signature, example_inputs, training, options))
    program, options, tables, workload = prepare()
    if earlier:
        check_addable(earlier, tables)
    only_layers(tables, layers)  # A mistyped name should not cost a measurement.
    for_xla = workload
    if any(variant.xla for variant in schedule.variants) and model.is_traced:
        with tracing_for_xla():
            for_xla = prepare()[-1]

    with progress_bar("Loading", "runs", shown=bool(progress) and not callable(progress)) as show:
        results = run_variants(workload, for_xla, schedule, progress if callable(progress) else lambda now: show(*now))

    if earlier:
        tables = earlier
    elif first := next((run for result in results for run in _traced_runs(result, workload.prefix)), None):
        tables = _as_run(program, options, first, tables, is_made_up=not has_data(example_inputs))
    tables = only_layers(_with_results(tables, results, workload.prefix), layers)
    found = given_peaks or next((result.peaks for result in results if result.peaks), tables.peaks)
    return Profile((added(earlier, tables) if earlier else tables)._replace(statistic=statistic, peaks=found))


def _prepared(model: Model, invocation: Invocation) -> tuple[Program, Options, Tables, Workload]:
    """The program, the options with its outputs named, its count, and a copy of it to run."""
    examples, options = invocation.examples, invocation.options
    program = model.program(invocation if model.is_traced else invocation._replace(examples=()))
    named = program.outputs or {}
    is_sinks = program.outputs is None and options.outputs in (None, [EVERY_HEAD])
    wanted = options.outputs if options.outputs not in (None, [EVERY_HEAD]) else None
    if is_sinks and options.outputs:
        wanted = program.graph.every_head()
    elif is_sinks:
        wanted, assumption = program.graph.heads()
        program = program._replace(assumptions=[*program.assumptions, *filter(None, [assumption])])
    wanted = wanted or list(named)
    options = options._replace(outputs=list(wanted))
    tables = analyse(program, options).tables
    if collective := next((op for op in tables.ops if op.type.startswith(_COLLECTIVES)), None):
        raise ProfileError(
            f"The step is distributed: '{collective.name}' combines the results of several replicas, and a measured "
            "copy runs alone. Measure the function that one replica runs, or count the whole step with profile."
        )
    run = [named.get(name, name) for name in wanted]
    if is_sinks and any("switch" in rule.traits for rule in program.graph.main.rules):
        # A tensor in a version 1 loop or branch cannot be fetched, but its op can be run. A call needs its outputs.
        calls = {op.name for op in tables.ops if op.type in CONTAINER_TYPES}
        run = [name if name in calls else "^" + name for name in run]
    if model.is_traced:
        return program, options, tables, traced_workload(program, tables, examples, options.values, run)
    if given := named_examples(examples, list(tables.inputs)):
        shapes = {name: (item if is_tensor(item) else as_array(item)).shape for name, item in given.items()}
        options = options._replace(shapes={**options.shapes, **shapes})
        tables = analyse(program, options).tables
    return program, options, tables, fed_workload(model, program, tables, given, options.values, run)


def _as_run(program: Program, options: Options, run: Run, counted: Tables, is_made_up: bool) -> Tables:
    """The count again with a traced run, which tells the calls that were inlined and settles what depends on data."""
    inputs = {"", *counted.inputs}
    shapes = {name: shape for name, shape in options.shapes.items() if name.removesuffix(":0") in inputs}
    if ignored := [*options.shapes.keys() - shapes.keys(), *options.trips]:
        warn(f"The data decides what a measured run does, not what was given for {listing(map(repr, ignored))}.")
    tables = analyse(program, options._replace(shapes=shapes), run, timed=False).tables
    settled = {*counted.gaps, *counted.assumptions} - {*tables.gaps, *tables.assumptions}
    if is_made_up and (ignored or any(getattr(each, "kind", "") != "batch" for each in settled)):
        message = "made-up inputs decided a shape, branch or trip count; pass real ones, or values"
        return tables._replace(assumptions=(*tables.assumptions, Assumption("example", "", message)))
    return tables


def _traced_runs(result: VariantResult, prefix: str) -> Iterator[Run]:
    for sample in () if result.variant.xla else result.samples:
        metadata = RunMetadata.FromString(sample.trace)
        for device in metadata.step_stats.dev_stats if prefix else ():
            for record in device.node_stats:
                record.node_name = record.node_name.replace(prefix, "")
        if run := run_of(metadata):
            yield run._replace(feeds={}, fetches=[])  # They are known, and a function's are not in its own graph.


def _shows_ops(timings: Sequence[Timing], ops: Sequence[OpRow]) -> bool:
    """Whether a trace shows the model's ops. One that is compiled as a whole runs as a single kernel."""
    if not any(timing.kernel_type.endswith(_OPAQUE) for timing in timings):
        return True
    return any(ops[row].flops for timing in timings for row in timing.ops)


@collector_paused()
def _with_results(tables: Tables, results: list[VariantResult], prefix: str) -> Tables:
    measurements, timings = [], []
    for result in results:
        name, note, runs = result.variant.name, result.note, _traced_runs(result, prefix)
        found = [timing for step, run in enumerate(runs) for timing in timings_of(run, tables.ops, name, step)]
        if result.samples and (result.variant.xla or not _shows_ops(found, tables.ops)):
            found, note = [], f"{_COMPILED} {note}".strip()
        timings += found
        latencies = tuple(sample.latency_ns for sample in result.samples)
        measurements.append(Measurement(name, latencies, result.elapsed_ns, result.settings, note, result.cancelled))
    return tables._replace(timings=tuple(timings), measurements=tuple(measurements))
