"""Prints how much of a traced step `measure` puts on named layers, on one thread."""

import keras
from keras import layers
from rich.console import Console
from rich.table import Table

import tfprof_logger as tl
from tfprof_logger.tables.layer_paths import OTHER
from tfprof_logger.views.time.layer_steps import NOT_PLACED


def transformer():
    tokens = keras.Input((128,), dtype="int32")
    x = layers.Embedding(8000, 512)(tokens)
    for _ in range(6):
        x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(8, 64)(x, x)]))
        x = layers.LayerNormalization()(layers.Add()([x, layers.Dense(512)(layers.Dense(2048, "gelu")(x))]))
    return keras.Model(tokens, x)


def lstm(units):
    stack = [layers.LSTM(units, return_sequences=True), layers.LSTM(units), layers.Dense(10)]
    return keras.Sequential([keras.Input((50, 128)), *stack])


MODELS = {
    "ResNet50": (lambda: keras.applications.ResNet50(weights=None), 1),
    "Transformer, 6 x 512": (transformer, 1),
    "LSTM, 2 x 512, batch 32": (lambda: lstm(512), 32),
    "LSTM, 2 x 256, batch 16": (lambda: lstm(256), 16),
    "LSTM, 2 x 32": (lambda: lstm(32), 1),
}

COLUMNS = ("Model", "Statistic", "On named layers", "Op sum ms", "Traced step ms", "Sum / step", "Untraced ms")
table = Table(*COLUMNS, box=None)
for name, (build, batch) in MODELS.items():
    profile = tl.measure(build(), batch=batch, threads=1, runs=20, peaks=False)
    for statistic in ("median", "mean"):  # On a busy machine, only means add up: each op's median drops its stalls.
        view = profile.view("time", statistic=statistic)
        named = sum(row["share"] or 0 for row in view if row["name"] not in (OTHER, NOT_PLACED))
        timing = view.to_dict()["timing"]
        ops, step, latency = timing["op_time_ms"], timing["traced_step_ms"], timing["latency_ms"]
        figures = f"{named:.1f}%", f"{ops:.2f}", f"{step:.2f}", f"{ops / step:.1%}", f"{latency:.2f}"
        table.add_row(name, statistic, *figures)
Console(width=120).print(table)
