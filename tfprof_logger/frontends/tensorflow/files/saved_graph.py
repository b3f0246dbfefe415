"""The model of a SavedModel, MetaGraphDef or GraphDef, in a file or in memory."""

import os
from collections.abc import Collection
from typing import Any

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.models import Invocation, Model, ModelFile, Tags
from tfprof_logger.frontends.tensorflow.attributes import dims_from_proto
from tfprof_logger.frontends.tensorflow.bridge.registry import registered_op_def
from tfprof_logger.frontends.tensorflow.graph import TensorFlowGraph, graph_of
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.program import Input, Program
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.storage.paths import SAVED_MODEL_FILES
from .parsing import graph_message
from .saved_calls import CALL, call_program
from .saved_variables import collection_variables, with_object_variables
from .sidecars import with_sidecars

_DEFAULT_SIGNATURES = ("serving_default", "default")  # The second is that of a Hub module of TensorFlow 1.


class SavedGraph(Model):
    """A GraphDef or MetaGraphDef, of TensorFlow's class or TensorBoard's. Of a SavedModel, `tags` choose one."""

    def __init__(self, message: Any, tags: Tags) -> None:
        self.message = _chosen_meta_graph(message, tags) if hasattr(message, "meta_graphs") else message

    def signatures(self) -> list[str]:
        names = getattr(self.message, "signature_def", ())
        return sorted(name for name in names if not name.startswith("__saved_model_"))

    def program(self, invocation: Invocation) -> Program:
        if invocation.training:
            raise ProfileError(
                "training=True needs a live model or function. A saved graph is counted as it was saved."
            )
        if invocation.examples:
            raise ProfileError("A saved graph takes no example inputs. Pass shapes={name: dimensions} or batch=N.")
        program = self._program_of(invocation.signature)._replace(name=self.path)
        if invocation.labelled and self.file.endswith(SAVED_MODEL_FILES):
            return with_sidecars(program, os.path.dirname(self.file))
        return program

    def _program_of(self, signature: str | None) -> Program:
        kind = self.message.DESCRIPTOR.name
        if kind == "MetaGraphDef":
            return _meta_graph_program(self.message, self.signatures(), signature)
        if kind != "GraphDef":
            raise ProfileError(f"A {kind} is not a model. Pass a GraphDef, a MetaGraphDef or a SavedModel.")
        if signature is not None:
            raise ProfileError(f"A GraphDef has no signatures, so none named '{signature}'. Choose outputs instead.")
        graph = TensorFlowGraph(self.message)
        has_end = self.message.version or any(map(self.message.HasField, ("library", "versions")))
        graph.may_be_cut = bool(self.file) and not has_end
        return Program(graph)


def from_file(file: ModelFile) -> SavedGraph:
    return SavedGraph(graph_message(file), file.tags)


def _chosen_meta_graph(saved_model: Any, tags: Tags) -> Any:
    """A SavedModel's graph with these tags. Without any: its only one, that for serving, or a Hub module's untagged."""
    by_tags = {frozenset(graph.meta_info_def.tags): graph for graph in saved_model.meta_graphs}
    if tags is None and len(by_tags) == 1:
        return saved_model.meta_graphs[0]
    if isinstance(tags, str):
        tags = tags.replace(",", " ").split()
    if tags is None:
        tags = [] if frozenset() in by_tags and frozenset(["serve"]) not in by_tags else ["serve"]
    wanted = frozenset(tags)
    if wanted not in by_tags:
        sets = listing(f"[{','.join(sorted(tag_set))}]" for tag_set in by_tags)
        raise ProfileError(
            f"The SavedModel has no graph tagged [{','.join(sorted(wanted))}]. Choose with --tags among: {sets}."
        )
    return by_tags[wanted]


def _chosen_signature(names: list[str], wanted: str | None) -> str | None:
    """The wanted signature, else the default or only one. None if the model has none."""
    if wanted is not None and wanted not in names:
        raise ProfileError(f"The model has no signature '{wanted}'. Its signatures are: {listing(names)}.")
    if wanted is not None or not names:
        return wanted
    defaults = [name for name in _DEFAULT_SIGNATURES if name in names]
    if not defaults and len(names) > 1:
        raise ProfileError(
            f"The model has several signatures: {listing(names)}. "
            "Choose one with --signature (in Python, signature=), or use `report --all-signatures`."
        )
    return (defaults or names)[0]


def _meta_graph_program(meta_graph: Any, signatures: list[str], wanted: str | None) -> Program:
    has_objects = bool(meta_graph.object_graph_def.nodes)
    signature = None if has_objects and wanted == CALL else _chosen_signature(signatures, wanted)
    op_defs = {op.name: op for op in meta_graph.meta_info_def.stripped_op_list.op}
    is_call = has_objects and signature is None
    program = call_program(meta_graph) if is_call else Program(TensorFlowGraph(meta_graph.graph_def))
    graph_of(program).op_def = lambda name: op_defs.get(name) or registered_op_def(name)
    if has_objects:
        whole_model = signature in (*_DEFAULT_SIGNATURES, "serve", None)
        program = with_object_variables(program, meta_graph.object_graph_def, whole_model)
    else:
        program = program._replace(variables=collection_variables(meta_graph))
    if signature is None:
        return program
    definition = meta_graph.signature_def[signature]
    return program._replace(
        signature=signature,
        inputs={name: _input(name, info, definition.inputs) for name, info in _flat(definition.inputs).items()},
        outputs={name: info.name for name, info in _flat(definition.outputs).items()},
    )


def _flat(infos: Any) -> dict[str, Any]:
    """A signature's TensorInfos by name, with sparse and composite tensors taken apart."""
    flat = {}
    for name, info in sorted(infos.items()):
        if info.HasField("coo_sparse"):
            for part in ("indices", "values", "dense_shape"):
                tensor = getattr(info.coo_sparse, f"{part}_tensor_name")
                flat[f"{name}/{part}"] = type(info)(name=tensor, tensor_shape={"unknown_rank": True})
        elif info.HasField("composite_tensor"):
            flat |= _flat({f"{name}/{index}": part for index, part in enumerate(info.composite_tensor.components)})
        else:
            flat[name] = info
    return flat


def _input(name: str, info: Any, unsplit: Collection[str]) -> Input:
    """Describes an input. One that is not in `unsplit` is a part of a sparse or composite tensor."""
    origin = Origin("input", name)
    dims = dims_from_proto(info.tensor_shape, origin) if info.HasField("tensor_shape") else Unknown(origin)
    return Input(info.name, Tensor(dtypes.base(info.dtype), dims), leading="batch" if name in unsplit else "entries")
