"""A window that slides over an image: where it fits, and what convolutions and pools cost. Padding counts."""

from collections.abc import Sequence

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.tensors import Shape, product


def window_count(size: Dim, width: Dim, stride: int, dilation: int = 1, margin: int = 0) -> Dim:
    """How many places a window takes along an axis with `margin` of padding in all. Under 1 if it does not fit."""
    return (size + margin - (width - 1) * dilation + (stride - 1)) // stride


def weighted_positions(image: Sequence[Dim], output: Sequence[Dim], image_dilations: Sequence[int]) -> Dim:
    """How many times a convolution uses each weight on one example, from the spatial sizes of its two sides.

    Dilating the image makes a transposed convolution. The zeros that this inserts are not multiplied.
    """
    sides = zip(image, output, image_dilations, strict=True)
    return product(source if dilation > 1 else target for source, target, dilation in sides)


def convolution_macs(uses: Dim, weights: Shape) -> Dim:
    """The MACs of laying a block of weights over the image that many times.

    That is one filter for each output element, or the whole kernel for each of the `weighted_positions`.
    Either gradient of a convolution, and so a transposed one, costs what that convolution does.
    """
    return uses * product(weights)


def pool_flops(elements: Dim, window: Sequence[Dim]) -> Dim:
    """The FLOPs for that many output elements: one for each place in the window."""
    return elements * product(window)
