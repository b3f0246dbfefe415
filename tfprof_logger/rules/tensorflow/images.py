"""Resizing, warping, colour, decoding and boxes. Work that all channels share, such as coordinates, is left out."""

import math

from tfprof_logger.ir.dimensions import Dim, Undecided, Unknown
from tfprof_logger.ir.graph import FREE, Cost, Op
from tfprof_logger.ir.tensors import Shape, Tensor, known
from tfprof_logger.rules.costs import gap, per_element, per_input_element
from tfprof_logger.rules.formulas.shapes import checked, of_rank, smaller
from tfprof_logger.rules.outputs import like, like_input, shape_from, sizes_in
from .registry import define, rule

BILINEAR_FLOPS = 9  # Three interpolations, each a subtraction, a multiplication and an addition.
_KERNEL_RADIUS = {
    "box": 1,
    "triangle": 1,
    "lanczos1": 1,
    "gaussian": 1.5,
    "keyscubic": 2,
    "mitchellcubic": 2,
    "lanczos3": 3,
    "lanczos5": 5,
}


def resized(op: Op, size_input: int = 1) -> Shape:
    batch, _, _, channels = of_rank(op.inputs[0], 4)
    return checked((batch, *op.numbers(size_input), channels))


def _resize(op: Op) -> list[Tensor]:
    return op.typed(resized(op))


def _per_output(steps: int) -> Cost:
    """A fixed cost for each output element, of any type: these ops work in floats whatever the image holds."""
    return Cost(f"{steps} per output element", lambda op: steps * op.outputs[0].size)


BILINEAR = _per_output(BILINEAR_FLOPS)

define("ResizeNearestNeighbor", _resize, FREE)
define("ResizeBilinear", _resize, BILINEAR)
define("ResizeBicubic", _resize, _per_output(35))  # Five weighted sums of four.
define(
    "ResizeArea",
    _resize,
    Cost("2 x (input elements + output elements)", lambda op: 2 * (op.inputs[0].size + op.outputs[0].size)),
)
define("ResizeNearestNeighborGrad", _resize, per_input_element(1))
define("ResizeBilinearGrad", like(1), per_input_element(2 * 4))
define("ResizeBicubicGrad", like(1), per_input_element(2 * 16))


def _separable_flops(op: Op) -> Dim:
    """The FLOPs of resampling the rows and then the columns. Antialiasing widens the kernel as the image shrinks."""
    image, result = (op.inputs[1], op.inputs[0]) if op.type.endswith("Grad") else (op.inputs[0], op.outputs[0])
    batch, height, width, channels = of_rank(image, 4)
    _, new_height, new_width, _ = of_rank(result, 4)
    spans = []
    for size, scale in zip((height, width), op.numbers(2), strict=True):
        if op.attr("antialias") and isinstance(scale, Unknown):
            raise Undecided(scale)
        widening = max(1 / scale, 1) if op.attr("antialias") and not isinstance(scale, Unknown) else 1
        spans.append(min(2 * math.ceil(_KERNEL_RADIUS[op.attr("kernel_type").lower()] * widening) + 1, known(size)))
    return 2 * batch * channels * new_height * (spans[0] * width + spans[1] * new_width)


_SEPARABLE = Cost("2 per kernel tap, over the rows and then the columns", _separable_flops)
define("ScaleAndTranslate", _resize, _SEPARABLE)
define("ScaleAndTranslateGrad", like(1), _SEPARABLE)


def _interpolations(op: Op) -> Dim:
    method = op.attr("method", None) or op.attr("interpolation")
    return BILINEAR_FLOPS * op.outputs[0].size if method.lower() == "bilinear" else 0


_SAMPLING = Cost(f"{BILINEAR_FLOPS} per output element if bilinear", _interpolations)
define("CropAndResize", lambda op: op.typed((of_rank(op.inputs[1], 2)[0], *resized(op, 3)[1:])), _SAMPLING)
define("ImageProjectiveTransform{V2,V3}", lambda op: op.typed(resized(op, 2)), _SAMPLING)
define(
    "CropAndResizeGradImage",
    shape_from(3),
    Cost(
        "8 per input element if bilinear, else 1",
        lambda op: op.inputs[0].size * (8 if op.attr("method") == "bilinear" else 1),
    ),
)
define("CropAndResizeGradBoxes", like(2), per_input_element(20))
define("ExtractGlimpse{,V2}", _resize, FREE)
define("RandomCrop", lambda op: op.typed((*sizes_in(op, 1), of_rank(op.inputs[0], 3)[2])), FREE)
define("DrawBoundingBoxes{,V2}", like_input, FREE)
define(
    "SampleDistortedBoundingBox{,V2} StatelessSampleDistortedBoundingBox",
    lambda op: op.typed((3,), (3,), (1, 1, 4)),
    FREE,
)

define("RGBToHSV HSVToRGB AdjustContrastv2", like_input, per_element(4))
define("AdjustContrast", like(0), _per_output(6))
define("AdjustHue AdjustSaturation", like_input, per_element(9))


@rule("Decode{Jpeg,AndCropJpeg,Png,Bmp,Jxl}", FREE)
def decode_image(op: Op) -> list[Tensor]:
    cropped = op.type == "DecodeAndCropJpeg"
    sizes = op.numbers(1)[2:] if cropped else (op.unknown(), op.unknown())
    return op.typed((*sizes, op.attr("channels") or op.unknown()))


@rule("Decode{Gif,WebP,Image}", FREE)
def decode_frames(op: Op) -> list[Tensor]:
    """Frames of an image. DecodeImage has that axis only for an animation, so its rank may depend on data."""
    if op.type == "DecodeImage" and op.attr("expand_animations"):
        return op.typed(op.unknown())
    sizes = (op.unknown() for _ in range(2 if op.type == "DecodeImage" else 3))
    return op.typed((*sizes, op.attr("channels", 3) or op.unknown()))


define("ExtractJpegShape", lambda op: op.typed((3,)), FREE)
define("EncodeJpeg{,VariableQuality}", like(None), FREE)
define("EncodePng", lambda op: op.typed(op.inputs[0].shape[:-3]), FREE)

# The work of a detector's post-processing depends on data, but holds no contraction.
_SUPPRESSION = gap("how many boxes it compares depends on their scores and overlaps", hides_macs=False)


@rule("NonMaxSuppression{,V2,V3,V4,V5,WithOverlaps}", _SUPPRESSION)
def suppression(op: Op) -> list[Tensor]:
    kept = sizes_in(op, 2) if op.attr("pad_to_max_output_size", False) else (op.unknown(),)
    if op.type[-2:] not in ("V4", "V5"):
        return op.typed(kept)
    *lists, valid = op.output_dtypes()
    count = None if op.attr("pad_to_max_output_size") else kept
    return [*(Tensor(dtype, kept) for dtype in lists), Tensor(valid, (), count)]


@rule("CombinedNonMaxSuppression", _SUPPRESSION)
def combined_suppression(op: Op) -> list[Tensor]:
    batch, _, classes = of_rank(op.inputs[1], 3)
    (kept,) = sizes_in(op, 3)
    if op.attr("pad_per_class"):
        kept = smaller(kept, sizes_in(op, 2)[0] * classes)
    return op.typed((batch, kept, 4), (batch, kept), (batch, kept), (batch,))


@rule("GenerateBoundingBoxProposals", _SUPPRESSION)
def proposals(op: Op) -> list[Tensor]:
    shape = of_rank(op.inputs[0], 4)[0], op.attr("post_nms_topn")
    return op.typed((*shape, 4), shape)
