"""What several views derive from the tables. Each part is computed on first use, and then kept."""

from functools import cached_property

from .dataflow import activations, variable_users
from .layer_paths import Layout, layout_of
from .layers import Dataflow, Layers
from .op_names import OpNames, op_names
from .phases import Phase, PhaseCost, phase_costs, phases_of
from .rows import Tables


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
        return self.layers_to(None)

    def layers_to(self, depth: int | None) -> Layers:
        """The layers, with those that are nested deeper counted as the one around them."""
        return Layers(self.tables, self.layout, Dataflow(self.active, self.users, self.names.backward), depth)
