"""One row of a report."""

from collections.abc import Mapping
from typing import NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.tensors import PlainShape
from tfprof_logger.redaction import shown_path, without_secrets
from tfprof_logger.tables.phases import Phase, PhaseCost, phase_costs, phases_of
from tfprof_logger.tables.rows import Tables

METRICS = {"flops": "FLOPs", "macs": "MACs", "params": "Params"}
MOST_DIGITS = 300


class ModelRow(NamedTuple):
    """One model at one signature and one set of shapes. With an `error`, the counts are None."""

    path: str
    signature: str | None
    inputs: Mapping[str, PlainShape]
    flops: int | None = None
    macs: int | None = None
    params: int | None = None
    trainable_params: int | None = None
    complete: bool = False
    macs_complete: bool = False
    params_complete: bool = False
    gaps: tuple[Gap, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    error: str | None = None
    over_budget: tuple[str, ...] = ()  # A sentence for each budget that it does not pass.
    baseline: Mapping[str, int] | None = None  # The counts of the matching row of an earlier report.
    phases: Mapping[Phase, PhaseCost] | None = None

    def is_exact(self, metric: str) -> bool:
        return {"flops": self.complete, "macs": self.macs_complete, "params": self.params_complete}[metric]


def counted_row(path: str, tables: Tables) -> ModelRow:
    counts = (tables.flops, tables.macs, tables.params, tables.trainable_params)
    if max(counts) >= 10**MOST_DIGITS:
        raise ProfileError(f"A count has over {MOST_DIGITS} digits, the limit. Check the model's shapes.")
    inputs = {name: tensor.shape for name, tensor in tables.inputs.items()}
    flags = (tables.complete, tables.macs_complete, tables.params_complete)
    phases = phase_costs(tables.ops, phases_of(tables.ops))
    return ModelRow(path, tables.signature, inputs, *counts, *flags, tables.gaps, tables.assumptions, phases=phases)


def failed_row(path: str, error: BaseException | str, signature: str | None = None) -> ModelRow:
    if isinstance(error, MemoryError):
        error = "There is not enough memory to count this model. Free some, or lower --jobs."
    elif not isinstance(error, (ProfileError, str)):
        error = f"Unexpected {type(error).__name__}: {error} (--debug shows the traceback)"
    return ModelRow(shown_path(path), signature, {}, error=without_secrets(" ".join(str(error).splitlines())))
