"""Writes the event file that TensorBoard's Graphs tab reads: graphs, and the step stats of runs."""

import re
import struct
import time
from collections.abc import Sequence
from functools import cache

import google_crc32c
from tensorboard.compat.proto import config_pb2, event_pb2

from tfprof_logger.storage.folders import Folder
from tfprof_logger.tables.rows import Tables, Timing
from .names import OURS
from .state import LogState

_EVENT_FILE = re.compile(r"events\.out\.tfevents\.[0-9]+\.tfprof")


def append_events(
    folder: Folder, state: LogState, graph: bytes, graph_key: str, run_meta: bytes | None, tag: str, is_step: bool
) -> LogState:
    """Adds the graph, if it is new, and the run. They go to one file, because TensorBoard holds each file open."""
    records = []
    name = f"{OURS}/{state.events}"
    exists = _EVENT_FILE.fullmatch(state.events) and folder.has(name)
    if not exists or folder.size_and_time(name)[0] != state.size:  # It may end in half a record.
        state = state._replace(events=f"events.out.tfevents.{time.time_ns()}.tfprof", size=0, graphs=())
        records.append(_record(file_version="brain.Event:2"))
    if graph_key not in (state.graphs if is_step else state.graphs[-1:]):
        state = state._replace(graphs=(*state.graphs, graph_key))
        records.append(_record(graph_def=graph))
    if run_meta:
        records.append(_record(tagged_run_metadata=event_pb2.TaggedRunMetadata(tag=tag, run_metadata=run_meta)))
    if records:
        folder.append(f"{OURS}/{state.events}", b"".join(records))
    return state._replace(size=state.size + sum(map(len, records)))


def step_stats_of_run(run_meta: config_pb2.RunMetadata) -> bytes:
    """A RunMetadata without its copies of the graph, which hold the constants."""
    if run_meta.partition_graphs or run_meta.function_graphs:
        run_meta = type(run_meta)(step_stats=run_meta.step_stats)
    return bytes(run_meta.SerializeToString())


def step_stats_of_timings(tables: Tables, timings: Sequence[Timing]) -> bytes:
    """A RunMetadata of the last step, for the graph drawn from a profile. A fused kernel goes to its costliest op."""
    ops = tables.ops
    totals: dict[int, list[Timing]] = {}
    for timing in timings:
        if timing.ops and timing.step == timings[-1].step:
            totals.setdefault(max(timing.ops, key=lambda row: ops[row].flops), []).append(timing)
    run_meta, clock = config_pb2.RunMetadata(), 1
    records_of = cache(lambda device: run_meta.step_stats.dev_stats.add(device=device).node_stats)
    # The tab takes a node's or scope's time from its first start to its last end, so the ops are laid end to end.
    for row, runs in sorted(totals.items()):
        device = "/device:GPU:0" if any(run.accelerator for run in runs) else "/device:CPU:0"
        micros = max(sum(run.own_ns for run in runs) // 1000, 1)
        stats = records_of(device).add(node_name=ops[row].name, all_start_micros=clock, all_end_rel_micros=micros)
        stats.memory.add(total_bytes=sum(run.requested_bytes for run in runs))
        clock += micros
    return bytes(run_meta.SerializeToString())


def _record(**content: object) -> bytes:
    # Of two events with one tag and step, TensorBoard's loaders keep different ones. The clock never repeats a step.
    now = time.time_ns()
    data = event_pb2.Event(wall_time=now / 1e9, step=now // 1000, **content).SerializeToString()
    length = struct.pack("<Q", len(data))
    return b"".join([length, _checksum(length), data, _checksum(data)])


def _checksum(data: bytes) -> bytes:
    """TFRecord's masked CRC. TensorBoard's own writer computes it in Python, which is slow."""
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
