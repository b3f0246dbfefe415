"""What several views derive from the tables. Each part is computed on first use, and then kept."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from ..records.phases import Phase, PhaseCost, phase_costs, phases_of
from ..records.tables import Tables
from .dataflow import activations, variable_users
from .layout import Layout, layout_of
from .op_names import OpNames, op_names

if TYPE_CHECKING:
    from .layers import Layers


class Index:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables

    @cached_property
    def names(self) -> OpNames:
        return op_names(self.tables.ops, self.phases)

    @cached_property
    def phases(self) -> list[Phase]:
        return phases_of(self.tables.ops)

    @cached_property
    def phase_costs(self) -> dict[Phase, PhaseCost]:
        return phase_costs(self.tables.ops, self.phases)

    @cached_property
    def active(self) -> list[bool]:
        return activations(self.tables)

    @cached_property
    def users(self) -> list[list[int]]:
        return variable_users(self.tables)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.tables, self.names, self.active, self.users)

    @cached_property
    def layers(self) -> Layers:
        from .layers import Layers

        return Layers(self)
