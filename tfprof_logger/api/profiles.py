"""`Profile`, the result that users hold, and `profile`, which makes one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.frontends.models import Invocation, Tags
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.program import VariableRow
from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.runs.step_stats import run_of
from tfprof_logger.storage.paths import LOG
from tfprof_logger.tables.phases import Phase, PhaseCost, has_backward_pass
from tfprof_logger.tables.rows import OpRow, Tables
from .analysis import analyse
from .option_checks import Dimensions, options_of
from .sources import SavedCounts, model_of

if TYPE_CHECKING:
    from tfprof_logger.tables.index import Index
    from tfprof_logger.views.layers import LayerProfile
    from .view import Diff, Page, View


class Profile:
    """What a model costs. With any gap, the totals that it touches are lower bounds."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.name: str = tables.name
        self.signature: str | None = tables.signature
        self.inputs: Mapping[str, TensorInfo] = tables.inputs
        self.flops: int = tables.flops
        self.macs: int = tables.macs
        self.params: int = tables.params
        self.trainable_params: int = tables.trainable_params
        self.complete: bool = tables.complete
        self.macs_complete: bool = tables.macs_complete
        self.params_complete: bool = tables.params_complete
        self.gaps: list[Gap] = list(tables.gaps)
        self.assumptions: list[Assumption] = list(tables.assumptions)
        self.ops: tuple[OpRow, ...] = tables.ops
        self.variables: tuple[VariableRow, ...] = tables.variables
        self._views: dict[object, View] = {}

    def __repr__(self) -> str:
        exact = {"flops": self.complete, "macs": self.macs_complete, "params": self.params_complete}
        totals = [f"{key}{'=' if is_exact else '>='}{getattr(self, key):,}" for key, is_exact in exact.items()]
        if has_backward_pass(self.phases):
            totals[0] += f" (forward {self.phases['forward'].flops:,})"
        return f"<Profile {self.name!r} {' '.join(totals)}>"

    def __str__(self) -> str:
        return str(self.view())

    def _repr_html_(self) -> str:
        return self.view()._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        return Profile, (self.tables._replace(tags=dict(self.tables.tags)),)

    @cached_property
    def _index(self) -> Index:
        from tfprof_logger.tables.index import Index

        return Index(self.tables)

    @property
    def phases(self) -> Mapping[Phase, PhaseCost]:
        """The `flops` and `macs` of "forward", "backward" and "update". They add up to the totals."""
        return self._index.phase_costs

    @property
    def macs_by_dtype(self) -> dict[str, int]:
        """The MACs by the type of their operands, such as {"bfloat16": 1_500_000}. They add up to `macs`."""
        return self.tables.macs_by_dtype

    @cached_property
    def layers(self) -> list[LayerProfile]:
        """A row for each layer, in execution order. The rows add up to the totals."""
        from tfprof_logger.views.layers import layer_profiles

        with collector_paused():
            return layer_profiles(self._index)

    def view(self, name: str = "layers", *, css: str | None = None, peaks: Any = None, **options: Any) -> View:
        """Where the cost is. The result prints as a table, displays in a notebook and exports itself.

        Args:
            name: layers, io, scope, op, graph, code, memory, time, variants or advice.
            css: A selector, as `View.css` takes.
            peaks: A machine's FLOP/s and bytes/s, for the time view.
            options: tfprof's, by their own names: `max_depth`, `min_float_ops`, `order_by`, `select`,
                `hide_name_regexes` and so on. docs/views.md lists them.
        """
        from tfprof_logger.render.formats import tfprof_output
        from tfprof_logger.views.catalogue import sheet_of, view_name
        from tfprof_logger.views.options import view_options
        from .view import View

        if peaks is not None:
            from tfprof_logger.estimate.roofline import peaks_of

            return Profile(self.tables._replace(peaks=peaks_of(peaks))).view(name, css=css, **options)
        if (output := tfprof_output(options.pop("output", ""))) is None:
            raise ProfileError(
                "output must be stdout, none, file:outfile=PATH, pprof:outfile=PATH or the same for timeline."
            )
        name, checked = view_name(name), view_options(options)
        if (key := (name, checked, css)) not in self._views:
            self._views[key] = View(partial(sheet_of, self._index, name), checked, css)
        if output[0] == "timeline" and output[1]:
            self.to_timeline(output[1], checked.step, checked.variant)
        elif output[0] and output[1]:
            self._views[key].save(output[1], output[0])
        return self._views[key]

    def diff(self, new: Profile, *, max_depth: int | None = None, top: int | None = None) -> Diff:
        """The change from this profile to `new`, in total and by layer."""
        from tfprof_logger.views.diff import diff_sheet
        from tfprof_logger.views.options import view_options
        from .view import Diff

        if not isinstance(new, Profile):
            raise ProfileError(f"diff takes a Profile, not a {type(new).__name__}. Pass tl.profile(model).")
        with collector_paused():
            return Diff(diff_sheet(self._index, new._index, view_options({"max_depth": max_depth, "top": top})))

    def to_pandas(self) -> Any:
        """The layer table as a DataFrame."""
        return self.view().to_pandas()

    def to_html(self, path: str | os.PathLike[str] | None = None, *, source: bool = True) -> str:
        """The interactive page, which is also written to `path`. Without `source` it names no file or line."""
        from tfprof_logger.render.page.document import page
        from tfprof_logger.storage.output_files import write_file

        text = page(self.tables, source=source)
        if path is not None:
            write_file(path, text)
        return text

    def show(self, *, source: bool = True) -> Page:
        """The interactive page, for a notebook to display."""
        from tfprof_logger.render.page.document import inline_frame
        from .view import Page

        return Page(inline_frame(self.tables, source=source))

    def to_timeline(
        self, path: str | os.PathLike[str] | None = None, step: int | None = None, variant: str | None = None
    ) -> str:
        """The measured kernels as a Chrome trace, which is also written to `path`."""
        from tfprof_logger.render.timeline import timeline
        from tfprof_logger.storage.output_files import write_file

        text = timeline(self.tables, step, variant)
        if path is not None:
            write_file(path, text)
        return text

    def reset(self, layers: Iterable[str] | str | None = None, variants: Iterable[str] | str | None = None) -> Profile:
        """A copy without the times of these layers under these variants. None stands for all."""
        from tfprof_logger.runs.measurement_edits import reset

        return Profile(reset(self.tables, layers, variants))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all of the profile for `load`: as text if the name ends in .pbtxt or .txt, else in binary."""
        from tfprof_logger.storage.output_files import write_file
        from tfprof_logger.tables.saved_profile import is_text_name, to_bytes

        if os.fspath(path).lower().endswith((".json", ".csv", ".md", ".html")):
            warn(f"{path} is a binary profile, for load(). To export a table, use profile.view().save(path).")
        with collector_paused():
            write_file(path, to_bytes(self.tables, is_text_name(os.fspath(path))))


@collector_paused()
def load(path: str | os.PathLike[str], step: int | None = None) -> Profile:
    """Opens a saved profile, or a folder that `write_op_log` wrote. It needs neither the model nor TensorFlow.

    Args:
        path: The file or folder.
        step: One of the steps that a folder keeps. By default, what was written last.
    """
    from tfprof_logger.logdir.directory import is_log, read_log
    from tfprof_logger.storage import files as storage
    from tfprof_logger.tables.saved_profile import from_bytes

    path = os.path.expanduser(path)
    if is_log(path):
        return Profile(read_log(path, step))
    if os.path.isdir(path):
        raise ProfileError(f"{path} is a folder with no {LOG} in it. To count a SavedModel, use profile().")
    with storage.opened(path) as (stream, _):
        if step is not None:
            raise ProfileError(f"Only a log directory keeps steps, and {path} is not one.")
        return Profile(from_bytes(stream.read(), path))


@collector_paused()
def profile(
    source: Any,
    *example_inputs: Any,
    shapes: Mapping[str, Dimensions] | Dimensions | None = None,
    batch: int | None = None,
    values: Mapping[str, Any] | None = None,
    trips: Mapping[str, int] | int | None = None,
    signature: str | None = None,
    outputs: Any = None,
    run_meta: Any = None,
    training: bool = False,
    tags: Tags = None,
) -> Profile:
    """Counts what a model costs, without running it.

    Args:
        source: A path, `tf.Graph`, GraphDef, `tf.function`, concrete function, callable or Keras model. The path
            of a saved profile or a log directory yields what was saved.
        example_inputs: Tensors, arrays or `tf.TensorSpec`s to trace a function or model with.
        shapes: Dimensions by the name of an input, or of an op whose shape depends on data.
        batch: The leading dimension of each input that leaves it open and that `shapes` does not name.
        values: Small values by the name of an input or op, such as `{"is_training": False}`.
        trips: Trip counts by the name of a loop, used where neither the graph nor `run_meta` gives one.
        signature: Which signature of a SavedModel to count.
        outputs: The outputs, tensors or ops to count, with all that they need.
        run_meta: The RunMetadata of a traced `Session.run`. What that run executed is counted.
        training: Count the forward pass in training mode, plus the gradients of the trainable weights.
        tags: Which graph of a SavedModel to count, if it has several.
    """
    run = run_of(run_meta)
    options = options_of(shapes, batch, values, trips, outputs, bool(run))
    model, invocation = model_of(source, tags), Invocation(signature, example_inputs, training, options)
    if isinstance(model, SavedCounts):
        return Profile(model.tables_for(invocation))
    return Profile(analyse(model.program(invocation), options, run).tables)
