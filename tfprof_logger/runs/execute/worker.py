"""Runs a job in a new process, where threads, CPUs and oneDNN can be set before TensorFlow starts."""

import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from .session import Events, Job, run_here
from .variants import Variant

_DONE = "done"
# Threads inherit the affinity, so it is set before anything is imported that starts one.
_START = """
import os, pickle, sys
sys.path[:], cpus = pickle.load(sys.stdin.buffer)
if cpus:
    os.sched_setaffinity(0, cpus)
from {module} import serve
serve()
"""


def run_in_worker(job: Job) -> Events:
    """Yields a job's events from a new process, which ends when the generator is closed."""
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [sys.executable, "-c", _START.format(module=__name__)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_environment(job.variant),
            start_new_session=True,  # So that Ctrl-C reaches only this process.
        ) as process,
    ):
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError), process.stdin:
                pickle.dump((sys.path, job.variant.cpus), process.stdin)
                pickle.dump(job, process.stdin, pickle.HIGHEST_PROTOCOL)
            while (event := pickle.load(process.stdout)) != _DONE:
                if isinstance(event, ProfileError):
                    raise event
                yield event
        except (EOFError, pickle.UnpicklingError):
            status = process.wait()
            log.seek(0)
            last_line = ["no message", *log.read().decode(errors="replace").strip().splitlines()][-1]
            raise ProfileError(f"The process that ran the model ended with status {status}: {last_line}") from None
        finally:
            process.kill()


def _environment(variant: Variant) -> dict[str, str]:
    environment = dict(os.environ)
    if variant.onednn is not None:
        environment["TF_ENABLE_ONEDNN_OPTS"] = str(int(variant.onednn))
    if variant.threads:
        environment["OMP_NUM_THREADS"] = str(variant.threads)
    return environment


def serve() -> None:
    """The worker's side: reads a job from standard input, and pickles its events to standard output."""
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # The model may print.

        def send(event: object) -> None:
            pickle.dump(event, parent)
            parent.flush()

        job: Job = pickle.load(sys.stdin.buffer)
        try:
            if job.variant.threads:
                threading = tensorflow("Measuring").config.threading
                threading.set_intra_op_parallelism_threads(job.variant.threads)
                threading.set_inter_op_parallelism_threads(job.variant.threads)
            for event in run_here(job):
                send(event)
        except ProfileError as error:
            send(error)
        send(_DONE)
