"""The rulebook that each family fills."""

from tfprof_logger.rules.rulebook import Rulebook

RULES = Rulebook()
define, rule, mark = RULES.define, RULES.rule, RULES.mark
