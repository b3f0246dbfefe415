"""The model of a SavedModel, MetaGraphDef or GraphDef, in a file or in memory."""

from __future__ import annotations

import os
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.models import Invocation, Model, ModelFile, Tags
from tfprof_logger.frontends.tensorflow.graph import graph_of
from tfprof_logger.frontends.tensorflow.live.layer_types import saved_layer_types
from tfprof_logger.ir.program import Program
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.files import MOST_FILE_BYTES
from tfprof_logger.storage.paths import SAVED_MODEL_FILES
from .debug_info import saved_stacks
from .meta_graphs import chosen_meta_graph, proto_program, signature_names
from .parsing import graph_message


class SavedGraph(Model):
    def __init__(self, message: Any, tags: Tags) -> None:
        self.message = chosen_meta_graph(message, tags) if hasattr(message, "meta_graphs") else message

    def signatures(self) -> list[str]:
        return signature_names(self.message) if hasattr(self.message, "signature_def") else []

    def program(self, invocation: Invocation) -> Program:
        if invocation.training:
            raise ProfileError(
                "training=True needs a live model or function. A saved graph is counted as it was saved."
            )
        if invocation.examples:
            raise ProfileError("A saved graph takes no example inputs. Pass shapes={name: dimensions} or batch=N.")
        program = proto_program(self.message, invocation.signature)._replace(name=self.path)
        if self.file and hasattr(self.message, "node"):
            has_end = self.message.version or any(map(self.message.HasField, ("library", "versions")))
            graph_of(program).may_be_cut = not has_end
        if invocation.labelled and (data := self._sibling("keras_metadata.pb")):
            program = program._replace(layer_types=saved_layer_types(data))
        if invocation.labelled and (data := self._sibling("debug/saved_model_debug_info.pb")):
            program = program._replace(stack_of=saved_stacks(data))
        return program

    def _sibling(self, name: str) -> bytes | None:
        """A file in the folder of a local SavedModel, such as "keras_metadata.pb"."""
        path = os.path.join(os.path.dirname(self.file), name)
        if not self.file.endswith(SAVED_MODEL_FILES) or not os.path.isfile(path):
            return None
        with storage.opened(path) as (stream, size):
            return stream.read() if size <= MOST_FILE_BYTES else None


def from_file(file: ModelFile) -> SavedGraph:
    return SavedGraph(graph_message(file), file.tags)
