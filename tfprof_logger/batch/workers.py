"""Runs the work on each model: here, in worker processes, or on the caller's executor."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Generator
from typing import TYPE_CHECKING

from tfprof_logger.api.user_formulas import registered_costs
from tfprof_logger.frontends.tensorflow.bridge import is_loaded
from .counting import Outcome, Request, count_model
from .model_rows import failed_row

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Task = tuple[int, str]  # A model's place in the report, and its path.
Finished = Generator[tuple[int, Outcome], None, None]
FinishedOrLost = Generator[tuple[int, Outcome], None, list[Task]]

_CAN_FORK = sys.platform == "linux"
_DIED = "The process that counted this model died, perhaps for lack of memory. Count it alone, or export it again."


def outcomes(paths: list[str], request: Request, jobs: int | None, executor: Executor | None) -> Finished:
    """Counts each model, and yields its place in `paths` with its outcome as soon as it is finished."""
    tasks = deque(enumerate(paths))
    if executor is not None:
        # If it breaks, there is no telling which model did it. Our own workers find out.
        tasks.extend((yield from _through(executor, tasks, request, window=len(tasks), cancels=True)))
        jobs = max(jobs or _cores(), 2)
    if tasks and (size := _pool_size(len(tasks), jobs, request)):
        # A forked copy of a running TensorFlow can hang, so models that need it stay here.
        staying = deque(task for task in tasks if is_loaded() and task[1].endswith((".keras", ".h5", ".hdf5")))
        yield from _pooled(deque(sorted(set(tasks) - set(staying))), request, size)
        tasks = staying
    for place, path in tasks:
        yield place, count_model(path, request)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _pool_size(models: int, jobs: int | None, request: Request) -> int:
    """How many workers to start; 0 to stay in this process. Even one keeps a crash from losing the other rows."""
    if jobs == 1 or request.debug or (jobs is None and models < (2 if _CAN_FORK and not is_loaded() else 16)):
        return 0
    import multiprocessing

    if multiprocessing.current_process().daemon or (not _CAN_FORK and registered_costs()):
        return 0  # It may have no children, or they would lack the registered formulas.
    return min(jobs, models) if jobs else min(_cores(), models // 2)


def _pooled(tasks: deque[Task], request: Request, size: int) -> Finished:
    """Runs the tasks in worker processes. A death breaks the whole pool, so its tasks are tried again one by one."""
    while tasks:
        suspects = deque((yield from _in_new_pool(tasks, request, size, window=3 * size)))
        while suspects:
            for place, path in (yield from _in_new_pool(suspects, request, 1, window=1)):
                yield place, Outcome([failed_row(path, _DIED)])


def _in_new_pool(tasks: deque[Task], request: Request, size: int, window: int) -> FinishedOrLost:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if _CAN_FORK else "spawn")
    pool = ProcessPoolExecutor(size, context, _prepare_worker)
    try:
        lost = yield from _through(pool, tasks, request, window, cancels=False)
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
    return lost


def _prepare_worker() -> None:
    """Makes a worker end quietly on Ctrl-C, and when its parent does."""
    import multiprocessing
    import signal
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # Up to 2025.3.0, fsspec would wait in a forked process for a thread that only the parent has.
    if reset := getattr(sys.modules.get("fsspec.asyn"), "reset_lock", None):
        reset()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _through(executor: Executor, tasks: deque[Task], request: Request, window: int, cancels: bool) -> FinishedOrLost:
    """Runs tasks, `window` at a time, until there are none or the executor breaks. Returns those lost with it.

    With `cancels`, it cancels what is left when it is stopped. Our own pool does so itself as it shuts down: done here,
    that would race with its workers' deaths on Ctrl-C.
    """
    from concurrent.futures import BrokenExecutor
    from queue import SimpleQueue

    running: dict[Future[Outcome], Task] = {}
    done: SimpleQueue[Future[Outcome]] = SimpleQueue()
    lost: list[Task] = []
    try:
        while running or (tasks and not lost):
            if tasks and not lost and len(running) < window:
                task = tasks.popleft()
                try:
                    future = executor.submit(count_model, task[1], request)
                except BrokenExecutor:
                    lost.append(task)
                else:
                    running[future] = task
                    future.add_done_callback(done.put)
                continue
            future = done.get()
            place, path = running.pop(future)
            try:
                outcome = future.result()
            except BrokenExecutor:
                lost.append((place, path))
                continue
            except Exception as error:  # Such as a cluster's word that the worker was killed.
                if request.debug:
                    raise
                outcome = Outcome([failed_row(path, f"The worker failed: {type(error).__name__}: {error}")])
            yield place, outcome
    finally:
        for future in running if cancels else ():
            future.cancel()
    return lost
