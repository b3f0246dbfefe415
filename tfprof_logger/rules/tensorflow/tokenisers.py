"""TensorFlow Text's tokenisers and normalisers. They work on strings and integers, so they are free."""

from __future__ import annotations

from tfprof_logger.ir.dimensions import Undecided
from tfprof_logger.ir.graph import FREE, Op, ShapeFunction
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.rules.outputs import like_input
from .registry import define


def _ragged(strings: int, splits: int | None, like_strings: int | None = None) -> ShapeFunction:
    """All outputs are vectors. Slot `like_strings` is as long as the input `strings`, and `splits` is one longer."""

    def shapes(op: Op) -> list[Tensor]:
        if not op.output_dtypes():  # These types are not in our table, so only the model can list their outputs.
            raise Undecided(op.unknown())
        known = {splits: (op.inputs[strings].size + 1,), like_strings: op.inputs[strings].dims}
        return op.typed(*(known.get(slot, (op.unknown(),)) for slot in range(len(op.output_dtypes()))))

    return shapes


define("CaseFoldUTF8 NormalizeUTF8", like_input, FREE)
define("FastBertNormalize", _ragged(0, splits=2, like_strings=0), FREE)
define("FastWordpieceTokenizeWithOffsets PhraseTokenize", _ragged(0, splits=2), FREE)
define("{Whitespace,UnicodeScript}TokenizeWithOffsets", _ragged(1, splits=None, like_strings=4), FREE)
define("RegexSplitWithOffsets", _ragged(0, splits=3), FREE)
define("TFText>{ByteSplitWithOffsets,WhitespaceTokenizeWithOffsetsV2}", _ragged(0, splits=1), FREE)
define("SentencepieceTokenize{,WithOffsets}Op TFText>FastSentencepieceTokenize", _ragged(1, splits=1), FREE)
define(
    """NormalizeUTF8WithOffsetsMap FindSourceOffsets SentenceFragments{,V2}
    {Wordpiece,SplitMerge}TokenizeWithOffsets
    Sentencepiece{,Detokenize,IdToString,StringToId,VocabSize}Op
    TFText>{FastSentencepiece,FastWordpiece,Phrase}Detokenize
    TFText>{ByteSplitByOffsets,NgramsStringJoin,RoundRobinGenerateMasks,RoundRobinTrim,Utf8Binarize}""",
    None,
    FREE,
)
