"""Strings, tokenisers, lookup tables and the parsing of records. They do no floating-point work, so they are free."""

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Undecided
from tfprof_logger.ir.graph import FREE, Op, ShapeFunction
from tfprof_logger.ir.tensors import Contents, Shape, Tensor
from tfprof_logger.rules.outputs import like, like_input, pointwise, scalars, sizes_in
from .reduction import reduction
from .registry import define, rule
from .sparse_and_ragged import by_component, sparse

define(
    """AsString String{Length,Lower,Upper,Strip,ToNumber} StringToHashBucket{,Fast,Strong} _TensorToHashBucketFast
    {,Static}Regex{FullMatch,Replace} {Decode,Encode}Base64 Decode{Compressed,JSONExample} Unicode{Script,Transcode}""",
    like(0),
    FREE,
)
define("StringJoin Substr", pointwise(), FREE)
define("ReduceJoin", reduction(), FREE)
define("StringSplit{,V2}", lambda op: sparse(op, dtypes.STRING, (op.inputs[0].size, op.unknown())), FREE)
define("StringNGrams", lambda op: op.typed((op.unknown(),), op.inputs[1].dims), FREE)
define("UnicodeEncode", lambda op: op.typed((op.inputs[1].size - 1,)), FREE)
define("Fingerprint", lambda op: op.typed((op.inputs[0].shape[0], 8)), FREE)
define("DecodeRaw", lambda op: op.typed((*op.inputs[0].shape, op.unknown())), FREE)
define("DecodeCSV", lambda op: op.typed(*[op.inputs[0].dims] * (len(op.inputs) - 1)), FREE)
define("ParseTensor", lambda op: op.typed(op.unknown()), FREE)
define("SerializeTensor", scalars, FREE)


@rule("DecodePaddedRaw", FREE)
def decode_padded(op: Op) -> list[Tensor]:
    return op.typed((*op.inputs[0].shape, sizes_in(op, 1)[0] // dtypes.WIDTHS.get(op.attr("out_type"), 0)))


@rule("UnicodeDecode{,WithOffsets}", FREE)
def unicode_decode(op: Op) -> list[Tensor]:
    return op.typed((op.inputs[0].size + 1,), *[(op.unknown(),)] * (len(op.output_dtypes()) - 1))


@rule("MutableDenseHashTableV2 AnonymousMutableDenseHashTable", FREE)
def dense_table(op: Op) -> Tensor:
    """A handle whose length is the rank of a key, since only this kind of table can have vectors for keys."""
    return Tensor(dtypes.RESOURCE, (), None, Contents(None, len(op.inputs[0].shape)))


@rule("LookupTableFind{,V2}", FREE)
def find(op: Op) -> list[Tensor]:
    """A value for each key. The shape is unknown if the default could be either one value or one for each key."""
    table, keys, default = op.inputs
    vector_keys = table.contents is not None and table.contents.element is None and table.contents.length == 1
    shape = keys.shape[:-1] if vector_keys else keys.shape
    pairs = zip(shape, default.shape, strict=False)
    differs = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs)
    ambiguous = 0 < len(shape) <= len(default.shape) and not differs
    return op.typed(op.unknown() if ambiguous else shape + default.shape)


define(
    """HashTableV2 MutableHashTable{,OfTensors}V2 Anonymous{HashTable,MutableHashTable,MutableHashTableOfTensors}
    LookupTable{Import,Insert,Size}{,V2} LookupTableRemoveV2 InitializeTable{,FromTextFile}{,V2}""",
    scalars,
    FREE,
)
define(
    """HashTable Mutable{HashTable,HashTableOfTensors,DenseHashTable} LookupTableExport{,V2} DecodeProtoV2 EncodeProto
    ParseSequenceExample{,V2} ParseSingleSequenceExample""",
    None,
    FREE,
)


@rule("ParseExample{,V2} ParseSingleExample", FREE)
def parse_example(op: Op) -> list[Tensor]:
    batch: Shape = () if op.type == "ParseSingleExample" else op.inputs[0].shape
    outputs = by_component([sparse(op, dtype, (*batch, op.unknown())) for dtype in op.attr("sparse_types")])
    for dtype, dims in zip(op.attr("Tdense"), op.attr("dense_shapes"), strict=True):
        outputs.append(Tensor(dtype, batch + dims if isinstance(dims, tuple) else dims))
    outputs += [Tensor(dtype, (op.unknown(),)) for dtype in op.attr("ragged_value_types", [])]
    rows = batch[0] + 1 if batch else op.unknown()
    return outputs + [Tensor(dtype, (rows,)) for dtype in op.attr("ragged_split_types", [])]


def _tokens(strings: int, splits: int | None, like_strings: int | None = None) -> ShapeFunction:
    """A tokeniser's outputs, all vectors. Slot `like_strings` is as long as input `strings`; `splits` is 1 longer."""

    def shapes(op: Op) -> list[Tensor]:
        if not op.output_dtypes():  # These ops are TensorFlow Text's, so only the model can list their outputs.
            raise Undecided(op.unknown())
        known = {splits: (op.inputs[strings].size + 1,), like_strings: op.inputs[strings].dims}
        return op.typed(*(known.get(slot, (op.unknown(),)) for slot in range(len(op.output_dtypes()))))

    return shapes


define("CaseFoldUTF8 NormalizeUTF8", like_input, FREE)
define("FastBertNormalize", _tokens(0, splits=2, like_strings=0), FREE)
define("FastWordpieceTokenizeWithOffsets PhraseTokenize", _tokens(0, splits=2), FREE)
define("{Whitespace,UnicodeScript}TokenizeWithOffsets", _tokens(1, splits=None, like_strings=4), FREE)
define("RegexSplitWithOffsets", _tokens(0, splits=3), FREE)
define("TFText>{ByteSplitWithOffsets,WhitespaceTokenizeWithOffsetsV2}", _tokens(0, splits=1), FREE)
define("SentencepieceTokenize{,WithOffsets}Op TFText>FastSentencepieceTokenize", _tokens(1, splits=1), FREE)
define(
    """NormalizeUTF8WithOffsetsMap FindSourceOffsets SentenceFragments{,V2}
    {Wordpiece,SplitMerge}TokenizeWithOffsets
    Sentencepiece{,Detokenize,IdToString,StringToId,VocabSize}Op
    TFText>{FastSentencepiece,FastWordpiece,Phrase}Detokenize
    TFText>{ByteSplitByOffsets,NgramsStringJoin,RoundRobinGenerateMasks,RoundRobinTrim,Utf8Binarize}""",
    None,
    FREE,
)
