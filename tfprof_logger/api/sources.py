"""Turns anything that a user has into a program or a run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from tfprof_logger.frontends.tensorflow.files.meta_graphs import Tags, proto_program
from tfprof_logger.ir.options import NO_OPTIONS, Options
from tfprof_logger.ir.program import Program
from .model_files import ModelFile, read_model


def program_of(
    source: Any,
    examples: Sequence[Any] = (),
    signature: str | None = None,
    training: bool = False,
    tags: Tags = None,
    stacks: bool = True,
    options: Options = NO_OPTIONS,
) -> Program:
    """Protos, and all files but Keras's, are read without TensorFlow.

    `stacks` says whether they will be asked for. A model is traced at the sizes that `options` give its inputs.
    """
    if isinstance(source, (str, os.PathLike)):
        source = read_model(source, tags)
    if isinstance(source, ModelFile):
        return source.program(signature, examples, training, options=options)
    if hasattr(source, "SerializeToString"):
        return proto_program(source, signature, examples, training, tags)
    from tfprof_logger.frontends.tensorflow.live.objects import live_program

    return live_program(source, examples, signature, training, stacks, options)
