"""`KerasCallback`, which logs the training step of `model.fit`."""

import os
from itertools import islice
from typing import Any

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.frontends.tensorflow.bridge import is_installed, tensorflow
from tfprof_logger.frontends.tensorflow.bridge.keras_state import steps_per_call
from tfprof_logger.ir.caveats import Assumption
from .logger import write_op_log
from .measuring import measure
from .option_checks import check_keywords, keywords_of, whole_number
from .profiles import Profile, profile

# Without TensorFlow the name can still be imported and read about.
_Callback: Any = tensorflow().keras.callbacks.Callback if is_installed() else object
_MOST_TRACED_OPS = 100_000  # Training waits for some 50 microseconds an op.
_NOT_FROM_TF_DATA = (
    "the fit is distributed, or does not run on TensorFlow. "
    "Call write_op_log(model, log_dir, training=True, batch=N) to log the forward and backward passes."
)


class KerasCallback(_Callback):  # type: ignore[misc]
    """Writes the profile of one training step, with its loss, gradients and updates, as `write_op_log` does.

    The step is the first of `fit`, with its real batch. Training goes on unchanged, and a failure here is a warning.

    Args:
        log_dir: The folder to write to. It may be the one that TensorBoard's callback writes to.
        runs: How often to run the step again to time it. It runs on a copy of the variables. 0 only counts.
        every: Profile the first step of every so many epochs too. Each is kept under the optimiser's step count.
        options: Keywords for `measure`, or for `profile` when `runs` is 0.

    Attributes:
        profile: The last profile that was written, or None.
    """

    def __init__(
        self, log_dir: str | os.PathLike[str], *, runs: int = 3, every: int | None = None, **options: Any
    ) -> None:
        tensorflow("KerasCallback")
        super().__init__()
        self.log_dir = os.fspath(log_dir)
        self.profile: Profile | None = None
        self._runs = whole_number("runs", runs, least=0)
        self._every = None if every is None else whole_number("every", every, least=1)
        check_keywords("KerasCallback", options, measure if runs else profile, "every")
        self._options = options
        self._epochs = 0

    def on_train_begin(self, logs: Any = None) -> None:
        self._epochs = 0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Wraps the model's train function for one call, because Keras shows callbacks no batch."""
        is_due = self._epochs % self._every == 0 if self._every else self._epochs == 0
        self._epochs += 1
        if not is_due:
            return
        tf, model, train = tensorflow(), self.model, self.model.train_function
        if not tf.executing_eagerly():
            return _warn("eager execution is off. Pass the session's graph and a run_meta to write_op_log.")

        def train_and_log(iterator: Any) -> Any:
            model.train_function = train
            if not isinstance(iterator, tf.data.Iterator):
                _warn(_NOT_FROM_TF_DATA)
                return train(iterator)
            step = int(tf.convert_to_tensor(model.optimizer.iterations))
            batches = list(islice(iterator, steps_per_call(model)))
            # The same element spec, so that Keras does not trace its function again.
            again = tf.data.Dataset.from_generator(lambda: batches, output_signature=iterator.element_spec)
            logs = train(iter(again))
            try:
                self._log(batches[0], step, _varies(iterator.element_spec))
            except Exception as error:  # noqa: BLE001
                _warn(error)
            return logs

        model.train_function = train_and_log

    def _log(self, batch: Any, step: int, varies: bool) -> None:
        function = tensorflow().function(self.model.train_step)  # Traced once, for counting and for timing.
        function.__self__ = self.model  # As for the method itself, the parameters are the model's weights.
        counting = {name: value for name, value in self._options.items() if name in keywords_of(profile)}
        result = profile(function, batch, **counting)
        try:
            if self._runs:
                result = measure(function, batch, runs=min(self._runs, _runs_allowed(result)), **self._options)
        except ProfileError as error:
            warn(f"KerasCallback counted the training step, but did not time it; runs=0 asks for that. {error}")
        if varies:
            one_batch = Assumption(
                "example", "", "the inputs' shapes vary from batch to batch, and one batch is counted"
            )
            result = Profile(result.tables._replace(assumptions=(*result.assumptions, one_batch)))
        self.profile = write_op_log(result, self.log_dir, step=step if self._every else None)

    # Keras 2 asks these of each callback, and the base class of Keras 3 lacks them.
    def _implements_train_batch_hooks(self) -> bool:
        return False

    _implements_test_batch_hooks = _implements_predict_batch_hooks = _implements_train_batch_hooks


def _varies(element_spec: Any) -> bool:
    """Whether the data leaves open any size but that of the batch."""
    tf = tensorflow()
    specs = [spec for spec in tf.nest.flatten(element_spec) if hasattr(spec, "shape")]
    return any(
        not (isinstance(spec, tf.TensorSpec) and spec.shape[1:].is_fully_defined())
        for spec in specs
        if spec.shape.rank != 0
    )


def _runs_allowed(step: Profile) -> int:
    if any("PyFunc" in op.type for op in step.ops):
        raise ProfileError("It calls Python, whose side effects would be repeated.")
    if (executed := sum(op.runs for op in step.ops)) > _MOST_TRACED_OPS:
        raise ProfileError(f"It executes {executed:,} ops, and the limit is {_MOST_TRACED_OPS:,}. Use measure.")
    return _MOST_TRACED_OPS // executed


def _warn(error: object) -> None:
    warn(f"KerasCallback could not profile the training step: {error}")
