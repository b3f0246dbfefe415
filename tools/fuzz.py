"""Mutates model files and checks that each ends in a result or in our own error, within a time and memory cap.

    python tools/fuzz_seeds.py seeds
    python tools/fuzz.py seeds --count 20000 --findings findings

The same --seed gives the same inputs. Each distinct failure is saved with its traceback. Needs Linux.
"""

import argparse
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tensorboard.compat.proto import graph_pb2, meta_graph_pb2

import tfprof_logger as tl
from tfprof_logger.rules.tensorflow.registry import RULES
from tfprof_logger.schemas.saved_model_pb2 import SavedModel
from tfprof_logger.storage.discovery import models_at

MEMORY_CAP = 1 << 30
SECONDS_CAP = 10
NUMBERS = [0, 1, 2, 3, 4, -1, -2, 7, 255, 100_000, 10**6, 2**31 - 1, -(2**31), 10**12, 2**63 - 1, -(2**63)]
SIZES = [0, 1, 2, 3, 4, -1] * 3 + [-2, 250, 10**6, 2**31 - 1, -(2**31)]
STRUCTURAL_OPS = ["While", "If", "PartitionedCall", "Merge", "Switch", "Enter", "Exit", "NextIteration", "LoopCond"]
OP_TYPES = sorted(RULES) + STRUCTURAL_OPS * 10


class TooSlow(BaseException):
    """Not an Exception, so that no handler in the product can swallow it."""


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data) or 1)
        span = rng.choice([1, 1, 1, 4, 64])
        other = rng.randrange(len(data) or 1)
        data[at : at + span] = rng.choice([rng.randbytes(span)] * 4 + [b"", data[other : other + span]])
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data)


def scalar_for(field, old, rng, texts):
    if field.type == field.TYPE_STRING:
        return rng.choice([rng.choice(texts), rng.choice(texts), "", "^" + old, old + ":1", old + ":" + "9" * 5000])
    if field.type == field.TYPE_BYTES:
        return rng.choice([mutate_bytes(old, rng), b"", b"\xff" * len(old), b"\x7f" * len(old), b"NCHW", b"EXPLICIT"])
    if field.type == field.TYPE_BOOL:
        return not old
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        return rng.choice([0.0, -1.0, 1e-30, 1e30, float("inf"), float("nan")])
    return rng.randrange(-1, 35) if field.enum_type else rng.choice(NUMBERS)


def mutate_field(message, rng, texts):
    """Changes, drops or repeats one value somewhere below the message."""
    while fields := message.ListFields():
        field, value = rng.choice(fields)
        is_repeated = hasattr(value, "__delitem__")
        if rng.random() < 0.07:
            return message.ClearField(field.name)
        if is_repeated:
            is_map = hasattr(value, "keys")
            key = rng.choice(sorted(value)) if is_map else rng.randrange(len(value))
            if rng.random() < 0.12:
                return value.__delitem__(key)
            if not is_map and rng.random() < 0.12:
                return value.extend([value[key]] * rng.choice([1, 1, 300]))
            field = field.message_type.fields_by_name["value"] if is_map else field
        held = value[key] if is_repeated else value
        if not field.message_type:
            new = scalar_for(field, held, rng, texts)
            return value.__setitem__(key, new) if is_repeated else setattr(message, field.name, new)
        message = held


def mutate_constant(tensor, rng):
    """Keeps it well formed, so that the rules that read it are reached."""
    if tensor.dtype in (3, 9) and rng.random() < 0.7:
        count = rng.choice([len(tensor.tensor_content) // (4 if tensor.dtype == 3 else 8)] * 3 + [0, 1, 2, 5])
        if tensor.tensor_shape.dim and (len(tensor.tensor_shape.dim) == 1 or not count):
            tensor.tensor_shape.dim[0].size = count
        tensor.ClearField("tensor_content")
        (tensor.int_val if tensor.dtype == 3 else tensor.int64_val)[:] = rng.choices(SIZES, k=count or 1)
    else:
        sizes = [dim.size for dim in tensor.tensor_shape.dim]
        at = rng.randrange(len(sizes) + 1)
        sizes[at : at + rng.randrange(2)] = rng.choices(SIZES, k=rng.choice([0, 1, 1]))
        tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape={"dim": [{"size": size} for size in sizes]}))


def mutate_message(message, rng):
    meta_graph = message.meta_graphs[0] if isinstance(message, SavedModel) else message
    graph = getattr(meta_graph, "graph_def", meta_graph)
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        functions = list(graph.library.function)
        bodies = [body for body in (graph.node, *(function.node_def for function in functions)) if body]
        if not bodies:
            break
        (nodes,) = rng.choices(bodies, list(map(len, bodies)))
        node, other = rng.choice(nodes), rng.choice(nodes)
        texts = [other.name, *other.input, *(f.signature.name for f in rng.sample(functions, bool(functions)))]
        chance = rng.random()
        try:
            if node.op == "Const" and rng.random() < 0.8:
                mutate_constant(node.attr["value"].tensor, rng)
            elif chance < 0.15:
                node.op = rng.choice(OP_TYPES)
            elif chance < 0.3 and node.input:
                node.input[rng.randrange(len(node.input))] = rng.choice(texts)
            elif chance < 0.7 and node.attr:
                mutate_field(node.attr[rng.choice(sorted(node.attr))], rng, texts)
            else:
                mutate_field(node if chance < 0.8 else meta_graph, rng, texts)
        except ValueError:  # The number does not fit the field.
            continue
    return message.SerializeToString(deterministic=True)


def mutated(seed, rng):
    kinds = {
        ".pb": SavedModel if seed.stem == "saved_model" else graph_pb2.GraphDef,
        ".meta": meta_graph_pb2.MetaGraphDef,
    }
    if seed.suffix in kinds and rng.random() < 0.85:
        return mutate_message(kinds[seed.suffix].FromString(seed.read_bytes()), rng)
    return mutate_bytes(seed.read_bytes(), rng)


def outcome(path):
    """Its kind and, for a failure, the traceback."""
    signal.setitimer(signal.ITIMER_PROF, SECONDS_CAP)
    try:
        counted = tl.profile(path)
        assert 0 <= counted.macs <= counted.flops and 0 <= counted.trainable_params <= counted.params, (
            "a negative count"
        )
        return "counted", None
    except tl.ProfileError:
        return "refused", None
    except (Exception, TooSlow) as error:  # noqa: BLE001
        signal.setitimer(signal.ITIMER_PROF, 0)
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "tfprof_logger" in frame.filename] or frames
        return f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}", traceback.format_exc(-6)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def too_slow(*_):
    raise TooSlow


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", help="models, or folders of them")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--findings", type=Path, default=Path("findings"))
    parser.add_argument("--tensorflow", action="store_true", help="let TensorFlow load, which needs a higher cap")
    arguments = parser.parse_args()
    if not arguments.tensorflow:
        sys.modules["tensorflow"] = None
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP * (4 if arguments.tensorflow else 1),) * 2)
    signal.signal(signal.SIGPROF, too_slow)
    models = [Path(model) for path in arguments.paths for model in models_at(path)]
    seeds = [model / "saved_model.pb" if model.is_dir() else model for model in models]
    kinds, slowest = Counter(), 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(arguments.count):
            seed = seeds[number % len(seeds)]
            data, path = mutated(seed, random.Random(f"{arguments.seed}/{number}")), Path(scratch, seed.name)
            path.write_bytes(data)
            start = time.process_time()
            kind, trace = outcome(path)
            slowest = max(slowest, time.process_time() - start)
            if trace and not kinds[kind]:
                (arguments.findings / kind).mkdir(parents=True, exist_ok=True)
                (arguments.findings / kind / seed.name).write_bytes(data)
                (arguments.findings / kind / "traceback.txt").write_text(trace)
                print(f"{arguments.findings / kind}\n{trace[-2000:]}", flush=True)
            kinds[kind] += 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{arguments.count} inputs: {dict(kinds)}. Slowest {slowest:.2f} s, peak {peak} MiB.")
    return bool(kinds.keys() - {"counted", "refused"})


if __name__ == "__main__":
    sys.exit(main())
