"""What every view says of its model: the title, totals, phases, assumptions and gaps."""

from collections.abc import Sequence
from typing import Any

from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.op_names import without_calls
from tfprof_logger.tables.phases import has_backward_pass
from tfprof_logger.tables.rows import Tables
from .sheet import Column, Row, Sheet, count_text, counted, shape_text

_GAPS_LISTED, _INPUTS_LISTED = 5, 4


def model_title(tables: Tables) -> str:
    inputs = [f"{key} {shape_text(tensor.shape)}" for key, tensor in tables.inputs.items()]
    listed = ", ".join(inputs if len(inputs) <= _INPUTS_LISTED else [*inputs[:_INPUTS_LISTED], "..."])
    return (tables.name or "graph") + (f" ({listed})" if listed else "")


def model_facts(index: Index) -> dict[str, object]:
    totals = ("flops", "macs", "params", "trainable_params", "complete", "macs_complete", "params_complete")
    facts = {key: getattr(index.tables, key) for key in ("name", "signature", "inputs", *totals, "gaps", "assumptions")}
    return facts | {"phases": index.phase_costs}


def _phase_notes(index: Index) -> list[str]:
    """A line for each phase, if there is a backward pass."""
    if not has_backward_pass(index.phase_costs):
        return []
    notes = []
    for phase, cost in index.phase_costs.items():
        if cost.flops or phase == "forward":
            macs = f", {count_text(cost.macs, index.tables.macs_complete)} MACs" if cost.macs else ""
            notes.append(f"{phase.capitalize()}: {count_text(cost.flops, index.tables.complete)} FLOPs{macs}")
    return notes


def about(index: Index, name: str, columns: Sequence[Column], rows: Sequence[Row], **fields: Any) -> Sheet:
    """A sheet on one model, with the title, totals, phases, gaps and assumptions that all of those carry."""
    notes = [*_phase_notes(index), *caveat_notes(index.tables.assumptions, index.tables.gaps)]
    fields["facts"] = {"model": model_facts(index), **fields.get("facts", {})}
    return Sheet(name, model_title(index.tables), columns, rows, model_notes=notes, **fields)


def gap_text(gaps: Sequence[Gap]) -> str:
    """One sentence for gaps that share a cause, which names the first of them."""
    first, more = gaps[0], f" and {len(gaps) - 1:,} more" if len(gaps) > 1 else ""
    return f"{without_calls(first.op)} ({first.type}){more}: {first.cause}. {first.remedy}"


def is_open_batch(assumption: Assumption) -> bool:
    """Whether the assumption is that an input's open first dimension is 1."""
    return assumption.kind == "batch" and bool(assumption.name)


def caveat_notes(
    assumptions: Sequence[Assumption], gaps: Sequence[Gap], bound: str = ">=", rest: str = "the JSON form"
) -> list[str]:
    """The first few assumptions and causes of gaps. `bound` marks a lower bound, and `rest` is where the others are."""
    assumed = list(map(str, assumptions))
    if (batches := sum(map(is_open_batch, assumptions))) > 1:
        assumed = [f"the first dimension of {batches:,} inputs is taken as 1"]
        assumed += [str(each) for each in assumptions if not is_open_batch(each)]
    notes = [f"Assumed: {assumption}." for assumption in assumed[:_GAPS_LISTED]]
    if len(assumed) > _GAPS_LISTED:
        notes.append(f"{len(assumed) - _GAPS_LISTED:,} more assumptions are in {rest}.")
    by_cause: dict[tuple[str, str], list[Gap]] = {}
    for gap in gaps:
        by_cause.setdefault((gap.cause, gap.remedy), []).append(gap)
    if gaps:
        uncounted = counted(len(gaps), "op")
        notes.append(f"Incomplete: figures marked {bound} are lower bounds, with {uncounted} not counted.")
    notes += [f"Gap: {gap_text(alike)}" for alike in list(by_cause.values())[:_GAPS_LISTED]]
    if len(by_cause) > _GAPS_LISTED:
        notes.append(f"{len(by_cause) - _GAPS_LISTED:,} more causes are in {rest}.")
    return notes
