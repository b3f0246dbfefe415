"""Small model files with known counts, built without TensorFlow."""

import json

from tensorboard.compat.proto import graph_pb2, types_pb2
from tensorboard.compat.proto.attr_value_pb2 import AttrValue

from tfprof_logger.cli.main import main
from tfprof_logger.schemas.saved_model_pb2 import SavedModel

FLOAT = {"type": types_pb2.DT_FLOAT}


def shape(dims):
    return {"dim": [{"size": size} for size in dims]}


def _node(name, kind, inputs, /, **attrs):
    return {"name": name, "op": kind, "input": inputs, "attr": {key: AttrValue(**attrs[key]) for key in attrs}}


def placeholder(name, dims):
    return _node(name, "Placeholder", (), dtype=FLOAT, shape={"shape": shape(dims)})


def constant(name, dims, **content):
    tensor = {"dtype": types_pb2.DT_FLOAT, "tensor_shape": shape(dims), **content}
    return _node(name, "Const", (), dtype={"type": tensor["dtype"]}, value={"tensor": tensor})


def op(name, kind, *inputs, **attrs):
    return _node(name, kind, inputs, T=FLOAT, **attrs)


def graph(*nodes, functions=()):
    return graph_pb2.GraphDef(node=nodes, library={"function": functions})


def dense(units=3, name="x", dims=(-1, 4), then=None):
    """One product with a 4 x `units` weight: 4 * units MACs and parameters for each row of the input."""
    weight = constant("w", [4, units], tensor_content=bytes(16 * units))
    last = op("y", then or "Identity", "product")
    return graph(placeholder(name, dims), weight, op("product", "BatchMatMulV2", name, "w"), last)


def saved_model(graphs_by_tags, signatures=None):
    """`signatures` gives each one's output."""
    message = SavedModel(saved_model_schema_version=1)
    for tags, graph_def in graphs_by_tags.items():
        meta_graph = message.meta_graphs.add(graph_def=graph_def, meta_info_def={"tags": tags.split(",")})
        first = graph_def.node[0]
        for key, output in (signatures or {"serving_default": "y"}).items():
            signature = meta_graph.signature_def[key]
            signature.inputs[first.name].MergeFrom(
                type(signature.inputs[first.name])(
                    name=first.name + ":0", dtype=1, tensor_shape=first.attr["shape"].shape
                )
            )
            signature.outputs["out"].name = output + ":0"
    return message


def write(path, content):
    """A SavedModel goes into the folder `path`."""
    file = path / "saved_model.pb" if isinstance(content, SavedModel) else path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    return str(path)


def served(units=3, **options):
    return saved_model({"serve": dense(units, **options)})


def run(capsys, *arguments):
    """The exit status, the JSON rows and standard error."""
    status = main(["report", *map(str, arguments), "--format", "json"])
    out, err = capsys.readouterr()
    return status, json.loads(out or "[]"), err
