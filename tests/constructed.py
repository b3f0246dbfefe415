"""Step stats and tables built by hand, so that every time is known."""

from tensorboard.compat.proto.config_pb2 import RunMetadata

from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.rules.catalogue import traits_of
from tfprof_logger.runs.step_stats import run_of
from tfprof_logger.runs.timing import timings_of
from tfprof_logger.tables.rows import OpRow, Tables
from tfprof_logger.tables.saved_profile import with_bytes_of_first_runs

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"
GPU = "/job:localhost/replica:0/task:0/device:GPU:0"


def table(*specifications):
    """Each is a name, a type, FLOPs, the names of its inputs, and perhaps other fields of the row."""
    rows, numbers = [], {}
    for name, kind, flops, inputs, *fields in specifications:
        numbers[name] = len(rows)
        edges = tuple((numbers[source], 0) for source in inputs.split())
        status, tensor = "counted" if flops else "free", TensorInfo("float32", (250,))
        row = OpRow(name, kind, flops, 0, 1, status, edges, (tensor,), -1, name, name, -1, traits_of(kind))
        rows.append(row._replace(**dict(*fields)))
    return Tables("model", None, {}, ((len(rows) - 1, 0),), with_bytes_of_first_runs(rows), (), (), (), (), {})


def metadata(devices):
    """Each record is a name, a type, and its start and length in microseconds."""
    result = RunMetadata()
    for device, records in devices.items():
        stats = result.step_stats.dev_stats.add(device=device)
        for name, kind, start, length in records:
            label = f"{name} = {kind}()" if kind else ""
            stats.node_stats.add(
                node_name=name, timeline_label=label, all_start_micros=1000 + start, all_end_rel_micros=length
            )
    return result


def timed(tables, *steps, variant="default"):
    """Each step is a list of CPU records, or records by device."""
    runs = [run_of(metadata(step if isinstance(step, dict) else {CPU: step})) for step in steps]
    timings = [timing for step, run in enumerate(runs) for timing in timings_of(run, tables.ops, variant, step)]
    return tables._replace(timings=(*tables.timings, *timings))
