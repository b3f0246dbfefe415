"""The progress bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar(label: str, unit: str, shown: bool) -> Iterator[Callable[[str, int, int], None]]:
    """Draws a bar on standard error. Yields a function that updates it with a label, the number done and the total."""
    if not shown:
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn())
    # A thread that draws would take time from a measurement. Forking is unsafe beside one, or a redirected stream.
    quiet: dict[str, Any] = {"auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
    with Progress(*columns, console=Console(stderr=True), transient=True, **quiet) as bar:
        task, drawn = bar.add_task(label, total=None), 0.0

        def update(label: str, done: int, total: int) -> None:
            nonlocal drawn
            is_due = time.monotonic() > drawn + _REDRAW_SECONDS
            bar.update(task, description=label, completed=done, total=total, refresh=is_due)
            drawn = time.monotonic() if is_due else drawn

        yield update
