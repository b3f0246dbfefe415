"""Writes the table of output arguments and default attributes from the installed TensorFlow."""

from pathlib import Path

import tensorflow as tf
from tensorboard.compat.proto import op_def_pb2

from tfprof_logger.frontends.tensorflow.bridge.registry import registered_op_def
from tfprof_logger.rules.tensorflow.registry import RULES

table = op_def_pb2.OpList()
for name in sorted({*dir(tf.raw_ops), *RULES}):
    if op_def := registered_op_def(name):
        kept = type(op_def)(
            name=name,
            output_arg=op_def.output_arg,
            attr=[
                {"name": attr.name, "default_value": attr.default_value}
                for attr in op_def.attr
                if attr.HasField("default_value")
            ],
        )
        table.op.add().MergeFromString(kept.SerializeToString())
target = Path(__file__).parent.parent / "tfprof_logger/frontends/tensorflow/op_defs.binpb"
target.write_bytes(table.SerializeToString(deterministic=True))
