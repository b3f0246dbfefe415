"""Fourier transforms and audio features. A transform of n points costs the customary 5 n log2(n), or half if real."""

import math

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Cost, Op
from tfprof_logger.ir.tensors import Tensor, known, product
from tfprof_logger.rules.costs import gap
from tfprof_logger.rules.formulas.shapes import not_negative, of_rank
from tfprof_logger.rules.formulas.windows import window_count
from tfprof_logger.rules.outputs import like, like_input, sizes_in
from .registry import define, rule


def _transform_flops(points: Dim, real: bool) -> int:
    return round((2.5 if real else 5) * known(points) * math.log2(known(points) or 1))


def _axis_count(op: Op) -> int:
    return int(op.type[-2]) if op.type.endswith("D") else 1


def _flops(op: Op) -> Dim:
    real, shape, axes = "RFFT" in op.type, op.inputs[0].shape, _axis_count(op)
    return product(shape[:-axes]) * _transform_flops(product(op.numbers(1) if real else shape[-axes:]), real)


define("{,I}{,R}FFTND", None, gap("transforms along chosen axes have no formula here", hides_macs=False))
define("{,Batch}{,I}FFT{,2D,3D}", like_input, Cost("5 n log2(n) per transform of n points", _flops))


@rule("{,I}RFFT{,2D,3D}", Cost("2.5 n log2(n) per transform of n points", _flops))
def real_transform(op: Op) -> list[Tensor]:
    *lengths, last = sizes_in(op, 1)
    if op.type.startswith("R") and last != 0:
        last = last // 2 + 1
    return op.typed((*op.inputs[0].shape[: -_axis_count(op)], *lengths, last))


def _next_power_of_two(number: int) -> int:
    return 1 << (number - 1).bit_length()


def _spectrogram_flops(op: Op) -> Dim:
    channels, frames, bins = op.outputs[0].shape
    magnitudes = bins * (3 if op.attr("magnitude_squared") else 4)
    window: int = op.attr("window_size")
    return channels * frames * (window + _transform_flops(_next_power_of_two(window), real=True) + magnitudes)


@rule(
    "AudioSpectrogram", Cost("per frame, the window, a real transform and 4 per bin (3 if squared)", _spectrogram_flops)
)
def spectrogram(op: Op) -> list[Tensor]:
    samples, channels = of_rank(op.inputs[0], 2)
    frames = not_negative(window_count(samples, op.attr("window_size"), op.attr("stride")))
    return op.typed((channels, frames, _next_power_of_two(op.attr("window_size")) // 2 + 1))


def _cepstrum_flops(op: Op) -> Dim:
    channels, frames, bins = of_rank(op.inputs[0], 3)
    filters: int = op.attr("filterbank_channel_count")
    return channels * frames * (5 * bins + filters + 2 * filters * op.outputs[0].shape[2])


@rule("Mfcc", Cost("per frame, 5 per bin + filters x (1 + 2 x coefficients)", _cepstrum_flops))
def cepstrum(op: Op) -> list[Tensor]:
    return op.typed((*of_rank(op.inputs[0], 3)[:2], op.attr("dct_coefficient_count")))


@rule("DecodeWav", FREE)
def decode_wav(op: Op) -> list[Tensor]:
    wanted = op.attr("desired_samples"), op.attr("desired_channels")
    return op.typed(tuple(dim if dim > 0 else op.unknown() for dim in wanted), ())


define("EncodeWav", like(None), FREE)
