"""Runs each variant in turn, reports progress, and keeps what was measured when it is cancelled."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from time import perf_counter_ns
from typing import NamedTuple

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.frontends.tensorflow.bridge import is_installed, is_loaded, tensorflow
from tfprof_logger.tables.rows import Peaks
from .session import Job, Sample, run_here
from .variants import Variant
from .worker import run_in_worker
from .workload import Workload


class Schedule(NamedTuple):
    variants: Sequence[Variant]
    runs: int
    warmup: int
    find_peaks: bool


class Progress(NamedTuple):
    """How many runs are done, over all variants and with the warm-up runs."""

    variant: str
    done: int
    total: int


@dataclass
class VariantResult:
    variant: Variant
    settings: dict[str, str] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)
    peaks: Peaks | None = None
    elapsed_ns: int = 0
    note: str = ""
    cancelled: bool = False


OnProgress = Callable[[Progress], bool | None]  # False cancels the measurement.


def run_variants(workload: Workload, for_xla: Workload, schedule: Schedule, report: OnProgress) -> list[VariantResult]:
    """Measures each variant. One that fails gets a note and a warning; if all fail, the first error is raised."""
    if not is_installed():
        tensorflow("Measuring")  # Raises the error that says how to install it.
    each, results, errors = schedule.warmup + schedule.runs, list[VariantResult](), {}
    try:
        for number, variant in enumerate(schedule.variants):
            find_peaks = schedule.find_peaks and not any(result.samples for result in results)
            results.append(result := VariantResult(variant))
            first = Progress(variant.name, number * each, len(schedule.variants) * each)
            job = Job(for_xla if variant.xla else workload, variant, schedule.runs, schedule.warmup, find_peaks)
            try:
                _collect(job, result, first, report)
            except ProfileError as error:
                errors[variant.name] = error
                result.note = str(error)
    except KeyboardInterrupt:
        for result in results[-1:]:
            result.cancelled, result.note = True, f"Cancelled after {len(result.samples)} of {schedule.runs} runs."
    if len(errors) == len(schedule.variants) and not any(result.samples for result in results):
        raise errors[schedule.variants[0].name]
    for name, failure in errors.items():
        warn(f"The variant '{name}' failed. {failure}")
    return results


def _collect(job: Job, result: VariantResult, progress: Progress, report: OnProgress) -> None:
    # A process that has not started TensorFlow is left that way, so that it can still choose its own settings.
    run = run_here if is_loaded() and not job.variant.needs_worker else run_in_worker
    start = perf_counter_ns()
    try:
        with closing(run(job)) as events:
            for event in events:
                if isinstance(event, dict):
                    result.settings = event
                elif isinstance(event, Peaks):
                    result.peaks = event
                else:
                    result.samples += [event] if event else []
                    progress = progress._replace(done=progress.done + 1)
                    if report(progress) is False:
                        raise KeyboardInterrupt
    finally:
        result.elapsed_ns = perf_counter_ns() - start
