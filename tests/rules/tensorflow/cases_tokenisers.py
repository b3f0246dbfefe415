"""TensorFlow Text's ops, which TensorFlow alone cannot run. The slots are those of the library's op definitions."""

STRINGS = 6
_ = None  # A length that depends on data.

# The input that has six entries, and the length of each output.
LENGTHS = {
    "CaseFoldUTF8": (0, [6]),
    "NormalizeUTF8": (0, [6]),
    "FastBertNormalize": (0, [6, _, 7]),
    "FastWordpieceTokenizeWithOffsets": (0, [_, _, 7, _, _]),
    "PhraseTokenize": (0, [_, _, 7]),
    "WhitespaceTokenizeWithOffsets": (1, [_, _, _, _, 6]),
    "UnicodeScriptTokenizeWithOffsets": (1, [_, _, _, _, 6]),
    "RegexSplitWithOffsets": (0, [_, _, _, 7]),
    "TFText>ByteSplitWithOffsets": (0, [_, 7, _, _]),
    "TFText>WhitespaceTokenizeWithOffsetsV2": (0, [_, 7, _, _]),
    "SentencepieceTokenizeOp": (1, [_, 7]),
    "SentencepieceTokenizeWithOffsetsOp": (1, [_, 7, _, _]),
    "TFText>FastSentencepieceTokenize": (1, [_, 7]),
}
WITHOUT_SHAPES = """
    FindSourceOffsets NormalizeUTF8WithOffsetsMap SentenceFragments SentenceFragmentsV2 SentencepieceDetokenizeOp
    SentencepieceIdToStringOp SentencepieceOp SentencepieceStringToIdOp SentencepieceVocabSizeOp
    SplitMergeTokenizeWithOffsets TFText>ByteSplitByOffsets TFText>FastSentencepieceDetokenize
    TFText>FastWordpieceDetokenize TFText>NgramsStringJoin TFText>PhraseDetokenize TFText>RoundRobinGenerateMasks
    TFText>RoundRobinTrim TFText>Utf8Binarize WordpieceTokenizeWithOffsets
"""
