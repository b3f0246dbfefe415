"""Programs from a GraphDef, a MetaGraphDef or a SavedModel, of TensorFlow's classes or TensorBoard's."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.models import Tags
from tfprof_logger.frontends.tensorflow.attributes import dims_from_proto
from tfprof_logger.frontends.tensorflow.bridge.registry import registered_op_def
from tfprof_logger.frontends.tensorflow.graph import TensorFlowGraph, graph_of
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.program import Input, Program
from tfprof_logger.ir.tensors import Tensor
from .saved_calls import CALL, call_program
from .saved_variables import collection_variables, object_variables

_DEFAULT_SIGNATURES = ("serving_default", "default")  # The second is that of a Hub module of TensorFlow 1.


def proto_program(message: Any, signature: str | None) -> Program:
    """The program of a GraphDef, or of one signature of a MetaGraphDef."""
    kind = message.DESCRIPTOR.name
    if kind == "MetaGraphDef":
        return _meta_graph_program(message, signature)
    if kind != "GraphDef":
        raise ProfileError(f"A {kind} is not a model. Pass a GraphDef, a MetaGraphDef or a SavedModel.")
    if signature is not None:
        raise ProfileError(f"A GraphDef has no signatures, so none named '{signature}'. Choose outputs instead.")
    return Program(TensorFlowGraph(message))


def chosen_meta_graph(saved_model: Any, tags: Tags = None) -> Any:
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


def signature_names(meta_graph: Any) -> list[str]:
    return sorted(name for name in meta_graph.signature_def if not name.startswith("__saved_model_"))


def _chosen_signature(meta_graph: Any, wanted: str | None) -> str | None:
    names = signature_names(meta_graph)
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


def _meta_graph_program(meta_graph: Any, wanted: str | None) -> Program:
    has_objects = bool(meta_graph.object_graph_def.nodes)
    signature = None if has_objects and wanted == CALL else _chosen_signature(meta_graph, wanted)
    op_defs = {op.name: op for op in meta_graph.meta_info_def.stripped_op_list.op}
    program = (
        call_program(meta_graph)
        if has_objects and signature is None
        else Program(TensorFlowGraph(meta_graph.graph_def))
    )
    graph = graph_of(program)
    graph.op_def = lambda name: op_defs.get(name) or registered_op_def(name)
    if has_objects:
        whole_model = signature in (*_DEFAULT_SIGNATURES, "serve", None)
        variables, weights, guesses = object_variables(meta_graph.object_graph_def, graph.proto, whole_model)
        program = program._replace(variables=variables, weights=weights, assumptions=guesses)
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


def _input(name: str, info: Any, whole: Collection[str]) -> Input:
    origin = Origin("input", name)
    dims = dims_from_proto(info.tensor_shape, origin) if info.HasField("tensor_shape") else Unknown(origin)
    return Input(info.name, Tensor(dtypes.base(info.dtype), dims), leading="batch" if name in whole else "entries")
