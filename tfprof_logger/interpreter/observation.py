"""What a run of the model can tell the walk, and how the walk's counts are fitted to it."""

from collections.abc import Mapping
from typing import Protocol

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir.caveats import Missing
from tfprof_logger.ir.graph import Op, Region
from tfprof_logger.ir.tensors import Tensor
from .tally import Tally


class Observation(Protocol):
    """A record of one run, matched with the linked ops."""

    def shapes(self, op: Op) -> Mapping[int, tuple[int, ...]]:
        """By slot, the shapes that an op's outputs had each time that it ran."""

    def completed(self, op: Op, outputs: list[Tensor]) -> list[Tensor]:
        """An op's outputs, with the unknown dimensions that the run shows filled in."""

    def times(self, region: Region) -> int | None:
        """How often a region ran, or None if the run does not show it."""

    def entries_and_trips(self, loop: Op) -> tuple[int, int] | None:
        """How often a loop was entered and how many trips it made in all, or None if the run does not show it."""


def foreign_run(evidence: str) -> ProfileError:
    return ProfileError(f"run_meta comes from another graph: {evidence}. Pass the graph that the session ran.")


def rescale(tally: Tally, observation: Observation, decided: set[Region]) -> None:
    """Sets how often the `decided` regions really ran. The walk took each such arm or open-ended loop once."""
    ratios: dict[Region | None, tuple[int, int] | None] = {None: None}

    def ratio(region: Region | None) -> tuple[int, int] | None:
        if region not in ratios and region:
            outer = ratio(region.parent)
            walked = max((tally.counts[op].runs for op in region.members if op in tally.counts), default=0)
            times = observation.times(region) if outer or region in decided else None
            ratios[region] = (times, walked) if times and walked else outer
        return ratios[region]

    for op, (times, walked) in [(op, found) for op in tally.counts if (found := ratio(op.region))]:
        if times != walked:
            count = tally.counts[op].scaled(times, walked)
            if count.varies:
                reason = "its cost differs from trip to trip, and the run does not say on which it ran"
                count = count._replace(flops=0, macs=0, missing=Missing(None, reason, tally.counts[op].macs > 0))
            tally.counts[op] = count
