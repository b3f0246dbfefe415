"""What a rule can declare of its op. Everything after the front end goes by these, and never by an op's type."""

from typing import Literal

Kind = Literal[
    "op",
    "input",  # Its outputs are set before the walk.
    "call",
    "branch",  # It runs one of its bodies. Its source is the predicate.
    "merge",  # The result of whichever arm ran. It has one source for each.
    "loop",  # Its bodies are a condition and a trip.
    "carried",  # A loop variable. Its source is the first value, and `next` each later one.
    "exit",  # A loop variable's last value.
]

Trait = Literal[
    Kind,
    # Control flow that is spelt with edges, and not with bodies.
    "enter",  # Takes its input into a loop.
    "loop_condition",
    "back_edge",  # Takes its input to the next trip.
    "switch",  # Sends its first input to the output that its second picks.
    "trigger",  # Runs even if what it waits for does not.
    "by_index",  # A branch or switch whose predicate is a number, and not a truth value.
    # Where data comes from.
    "feed",  # Yields an input of the model.
    "constant",
    "generates",  # Fills a tensor with one number or with noise.
    # What it does with its first input.
    "passes_on",  # Yields it unchanged.
    "renames",  # Passes it on, and has no other purpose.
    "passes_all_on",  # Yields each of its inputs unchanged.
    "aliases",  # Yields the same memory, seen anew or updated in place.
    "rearranges",  # Yields the same elements in another shape or order.
    "converts",  # Yields the same elements in another type.
    "reads_shape",  # Reads none of the elements.
    "reads_part",  # Reads only the elements that it yields.
    "looks_up",  # Picks from it by index.
    "crops",  # Puts the blocks of a dilated convolution together, and drops their padding.
    # Variables and lists.
    "declares",  # Stands for a variable.
    "reads_state",  # Yields a variable's value.
    "writes_state",
    "applies",  # Writes a gradient into a variable, as an optimiser does.
    "makes_list",  # Its first output is an empty list.
    "stores_item",  # Puts a tensor into a list. Its inputs are the list, perhaps an index, and the tensor.
    "stores_all",  # Makes a list of its first input's rows.
    # What it computes.
    "adds",  # The sum or difference of two tensors.
    "adds_all",  # The sum of any number.
    "compares",  # Whether two tensors are equal.
    "stacks",  # Its inputs, along a new axis.
]
Traits = frozenset[Trait]

NO_TRAITS: Traits = frozenset()
CONTAINERS: Traits = frozenset(["call", "branch", "loop"])  # The kinds of op that have bodies.
HANDS_ON: Traits = frozenset(["passes_on", "reads_state"])  # The first output holds what the first input does.
MOVES_NOTHING: Traits = frozenset(["aliases", "reads_shape"])
