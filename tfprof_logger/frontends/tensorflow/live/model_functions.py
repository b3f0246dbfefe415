"""The function that stands for a model: its forward pass and, in training, the gradients of its weights."""

from collections.abc import Sequence
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from .keras_objects import handle_key, is_keras, tf_variable, untrained


def model_function(source: Any, examples: Sequence[object], training: bool) -> Any:
    tf = tensorflow()
    mode = {"training": training} if is_keras(source) else {}

    def forward(*inputs: Any, **keywords: Any) -> Any:
        return source(*inputs, **keywords, **mode)

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def gradients(tape: Any, outputs: Any) -> Any:
        if mode:
            weights = list(map(tf_variable, source.trainable_weights))
        else:
            frozen = untrained(source, examples)
            weights = [variable for variable in tape.watched_variables() if handle_key(variable) not in frozen]
        targets = list(filter(_differentiable, tf.nest.flatten(outputs, expand_composites=True)))
        return tape.gradient(targets, weights) if weights and targets else [None] * len(weights)

    def added_losses() -> Any:
        """The losses that Keras layers added during the call. A head may feed nothing else."""
        return source.losses if mode and isinstance(source.losses, list) else []

    def with_gradients(*inputs: Any, **keywords: Any) -> Any:
        with tf.GradientTape() as tape:
            outputs = forward(*inputs, **keywords), added_losses()
        return outputs, gradients(tape, outputs)

    return tf.function(with_gradients if training else forward)


def check_gradients(concrete: Any) -> None:
    """Refuses a traced training function in which no gradient reaches a weight."""
    gradients = concrete.structured_outputs[1]
    if gradients and all(gradient is None for gradient in gradients):
        raise ProfileError(
            "With training=True no gradient reaches any weight, as when a model ends in argmax. "
            "Profile the model up to its logits, or your own training step."
        )


def _differentiable(tensor: object) -> bool:
    dtype = getattr(tensor, "dtype", None)
    return dtype is not None and bool(dtype.is_floating or dtype.is_complex)
