"""The work on one model: one read of the file, then a row for each signature and point of a sweep."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tfprof_logger.api.analysis import analyse
from tfprof_logger.api.option_checks import Dimensions
from tfprof_logger.api.sources import SavedCounts, read_model
from tfprof_logger.errors import ProfileError, UnknownNameError
from tfprof_logger.frontends.models import Invocation, Model, Tags
from tfprof_logger.ir.operands import split_tensor_name
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Program
from tfprof_logger.tables.rows import Tables
from .model_rows import ModelRow, counted_row, failed_row

Name = tuple[str, str]  # An option, and a name that was given to it.


class Request(NamedTuple):
    """What is asked of every model. It is sent to workers, so it holds only plain data."""

    shapes: Mapping[str, Sequence[Dimensions]]
    batches: Sequence[int | None]
    values: Mapping[str, Any]
    trips: Mapping[str, int]
    outputs: Sequence[str] | None
    signature: str | None
    all_signatures: bool
    tags: Tags
    debug: bool
    training: bool = False
    alone: bool = True  # Whether this is the only model.

    def names(self) -> list[Name]:
        return [(option, name) for option in ("shapes", "values", "trips") for name in getattr(self, option)]


class Outcome(NamedTuple):
    rows: list[ModelRow]
    lacks: Mapping[Name, list[str]] | None = None  # Each with the names that it has instead. None if unread.


def count_model(path: str, request: Request) -> Outcome:
    """The rows of one model. Whatever goes wrong costs only its own row, unless `request.debug` asks to raise it."""
    try:
        model = read_model(path, request.tags)
    except Exception as error:  # noqa: BLE001
        return Outcome([_failure(path, error, None, request)])
    rows: list[ModelRow] = []
    lacking = []
    signatures: Sequence[str | None] = model.signatures() if request.all_signatures else ()
    for signature in signatures or [request.signature]:
        try:
            sweep = _Sweep(model, signature, request)
            rows += sweep.rows()
            lacking.append(sweep.lacks)
        except Exception as error:  # noqa: BLE001
            rows.append(_failure(path, error, signature, request))
    return Outcome(rows, lacked_by_all(lacking) if lacking else None)


def lacked_by_all(lacking: Sequence[Mapping[Name, list[str]]]) -> dict[Name, list[str]]:
    return {
        name: list(dict.fromkeys(known for lacks in lacking for known in lacks[name]))
        for name in lacking[0]
        if all(name in lacks for lacks in lacking)
    }


def _failure(path: str, error: Exception, signature: str | None, request: Request) -> ModelRow:
    if request.debug:
        raise error
    return failed_row(path, error, signature)


class _Sweep:
    """The rows of one signature. Names that it does not have are noted in `lacks`, and left out."""

    def __init__(self, model: Model, signature: str | None, request: Request) -> None:
        self._model, self._signature, self._request = model, signature, request
        self._invocation = Invocation(signature, training=request.training, labelled=False)
        is_counted = isinstance(model, SavedCounts) and not request.training
        self._program = None if is_counted else model.program(self._invocation)
        self.lacks: dict[Name, list[str]] = {}
        if is_counted or not request.alone:
            named = [(option, name) for option, name in request.names() if name and option != "trips"]
            inputs, ops = _top_level_names(model, self._program) if named else ([], set())
            # One model's input must not be taken for an inner op of another that happens to end in the same name.
            for option, name in named:
                if "/" not in name and name not in ops and split_tensor_name(name)[0] not in ops:
                    self.lacks[option, name] = inputs

    def rows(self) -> list[ModelRow]:
        while True:
            try:
                return _distinct([self._row(options) for options in self._points()])
            except UnknownNameError as error:
                name = (error.option, error.name)
                if name in self.lacks or name not in self._request.names():
                    raise
                self.lacks[name] = error.known

    def _row(self, options: Options) -> ModelRow:
        try:
            return counted_row(self._model.path, self._tables(options))
        except UnknownNameError:
            raise
        except ProfileError as error:
            signature = self._program.signature if self._program else self._signature
            asked = {name: tuple(shape) for name, shape in options.shapes.items()}
            return _failure(self._model.path, error, signature, self._request)._replace(inputs=asked)

    def _tables(self, options: Options) -> Tables:
        invocation = self._invocation._replace(options=options)
        if isinstance(self._model, SavedCounts):
            return self._model.tables_for(invocation)
        if self._program is None or (self._model.is_traced and invocation != self._invocation):
            self._program, self._invocation = self._model.program(invocation), invocation
        return analyse(self._program, options).tables

    def _applying(self, option: str) -> dict[str, Any]:
        given = getattr(self._request, option)
        return {name: value for name, value in given.items() if (option, name) not in self.lacks}

    def _points(self) -> Iterator[Options]:
        """The options of each row. Inputs with several shapes advance together, as token ids and their mask must."""
        shapes, values, trips = map(self._applying, ("shapes", "values", "trips"))
        lengths = {name: len(choices) for name, choices in shapes.items() if len(choices) > 1}
        if len(set(lengths.values())) > 1:
            counts = ", ".join(f"{count} for '{name}'" for name, count in lengths.items())
            raise ProfileError(f"Swept inputs advance together, so give each as many shapes. There are {counts}.")
        for step in range(max(lengths.values(), default=1)):
            chosen = {name: choices[step % len(choices)] for name, choices in shapes.items()}
            for batch in self._request.batches:
                yield Options(chosen, batch, values, trips, self._request.outputs)


def _distinct(rows: list[ModelRow]) -> list[ModelRow]:
    """One row for each set of inputs. Of equal ones the last is kept, which says that its batch size had no effect."""
    return list({(*row.inputs.items(), row.flops, row.error): row for row in rows}.values())


def _top_level_names(model: Model, program: Program | None) -> tuple[list[str], set[str]]:
    """The inputs, and every plain name that a shape may be given to."""
    if program is None:
        inputs = list(model.tables.inputs if isinstance(model, SavedCounts) else ())
        return inputs, set(inputs)
    rules = dict(zip(program.graph.main.names, program.graph.main.rules, strict=True))
    if program.inputs:
        others = (name for name, rule in rules.items() if rule.traits.isdisjoint(("declares", "reads_state")))
        return list(program.inputs), {*program.inputs, *others}
    return [name for name, rule in rules.items() if "feed" in rule.traits], set(rules)
