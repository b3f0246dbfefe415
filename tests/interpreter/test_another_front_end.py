"""A model format that shares nothing with TensorFlow is counted, viewed and summed by the same core."""

import tfprof_logger as tl
from tfprof_logger.api.analysis import analyse
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown, less
from tfprof_logger.ir.graph import FREE, NO_RULE, Function
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Graph, Program, Review
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.rules.costs import contraction
from tfprof_logger.rules.rulebook import Rulebook


def scalar(number, dtype=dtypes.INT32):
    return Tensor(dtype, (), (number,))


RULES = Rulebook()
RULES.define("given", None, FREE, "input", "feed")
RULES.define("repeat", None, FREE, "loop")
RULES.define("literal", lambda op: op.attr("is"), FREE, "constant")
RULES.define("next", lambda op: scalar(op.numbers(0)[0] + 1), FREE)
RULES.define("under", lambda op: scalar(less(op.numbers(0)[0], op.attr("is")), dtypes.BOOL), FREE)
RULES.define("mix", lambda op: op.inputs[0], contraction("", lambda op: op.inputs[0].size * op.inputs[0].shape[1]))


class Listing(Function):
    """Each line is a name, a type, operands and one attribute. An operand is a place and a slot."""

    def __init__(self, name, lines, results=(), arguments=0):
        self.name, self._results, self.result_count = name, results, len(results)
        self.names, self.types, self._operands, self._held = zip(*lines, strict=True)
        self.rules = [RULES.get(op_type, NO_RULE) for op_type in self.types]
        self.places = {name: place for place, name in enumerate(self.names)}
        self.argument_dtypes = [dtypes.INVALID] * arguments

    def operands(self, place):
        return self._operands[place]

    def result(self, index):
        return self._results[index]

    def bodies(self, place):
        return [(f"{body.name}/", body) for body in self._held[place]]

    def attribute(self, op, name, default):
        return self._held[op.place]

    def output_dtypes(self, op):
        return [dtypes.FLOAT32]

    def declared(self, op):
        return [self._held[op.place]]


class Toy(Graph):
    def __init__(self, step):
        test = Listing("test", [("more", "under", [(~0, 0)], 1000)], [(0, 0)], arguments=2)
        trip = Listing("trip", [("i", "next", [(~0, 0)], None), ("y", step, [(~1, 0)], None)], [(0, 0), (1, 0)], 2)
        x = Tensor(dtypes.FLOAT32, (Unknown(Origin("input", "x")), 8))
        lines = [("x", "given", [], x), ("zero", "literal", [], scalar(0))]
        self._main = Listing("", [*lines, ("loop", "repeat", [(1, 0), (0, 0)], [test, trip])])

    main = property(lambda self: self._main)

    def every_head(self):
        return ["loop"]

    def review(self, program, walked, gaps):
        return Review((), gaps, [])


def test_a_loop_in_another_format():
    result = tl.Profile(analyse(Program(Toy("mix")), Options(batch=3)).tables)
    assert (result.macs, result.complete, result.inputs["x"].shape) == (1000 * 3 * 8 * 8, True, (3, 8))
    assert [(row["name"], row["runs"]) for row in result.view("op") if row["flops"]] == [("mix", 1000)]


def test_its_op_without_a_rule_is_a_gap():
    (gap,) = analyse(Program(Toy("mystery")), Options()).tables.gaps
    assert (gap.op, gap.type) == ("loop/trip/y", "mystery")
