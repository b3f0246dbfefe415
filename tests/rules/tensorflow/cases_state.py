"""Cases for variables, optimisers, lists, strings, tables, records, and sparse and ragged tensors."""

import numpy as np
import tensorflow as tf
from rules.tensorflow.execution import Call
from rules.tensorflow.table import case, f, hidden, i, long

x, rows, real = f(4, 5), f(2, 5), {"dtype": tf.float32}

case("ReadVariableOp", x, **real)
case("VariableShape", x, folds=True)
case("VarIsInitializedOp IsVariableInitialized", x)
case("ResourceGather", x, i(2, 3), **real)
case("ResourceGather", f(2, 3, 4), i(2, 6), batch_dims=1, **real)
case("ResourceGatherNd", x, i(3, 1), **real)
case("Assign AssignVariableOp", x, x)
case("AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp", x, x, flops=20)
case("CountUpTo", 0, limit=5)
case("ScatterUpdate ResourceScatterUpdate", x, [0, 2], rows)
case("ScatterAdd ScatterMul ResourceScatterAdd ResourceScatterSub ResourceScatterMax", x, [0, 2], rows, flops=10)
case("ResourceScatterAdd", x, [0, 2], 1.0, flops=10)
case("ScatterNdAdd ResourceScatterNdAdd ResourceScatterNdSub", x, [[0], [2]], rows, flops=10)


def optimiser(name, inputs, steps, forms="Apply ResourceApply SparseApply ResourceSparseApply", **attributes):
    """In `inputs`, v is a variable, s a scalar, n a negative one, t the step, and g the gradient."""
    for form in forms.split():
        gradient = [rows, [0, 2]] if "Sparse" in form else [x]
        meanings = {"v": [x], "s": [0.5], "n": [-0.5], "t": [long(1)], "g": gradient}
        given = [tensor for letter in inputs for tensor in meanings[letter]]
        case(form + name, *given, flops=steps * gradient[0].size, **attributes)


dense = "Apply ResourceApply"
optimiser("GradientDescent", "vsg", 2, dense)
optimiser("Momentum", "vvsgs", 4)
optimiser("KerasMomentum", "vvsgs", 6, "ResourceApply ResourceSparseApply", use_nesterov=True)
optimiser("Adam", "vvvssssssg", 12, dense)
optimiser("AdamWithAmsgrad", "vvvvssssssg", 13, "ResourceApply")
optimiser("AdaMax", "vvvsssssg", 10, dense)
optimiser("AddSign", "vvssssg", 11, dense)
optimiser("PowerSign", "vvssssg", 11, dense)
optimiser("Adadelta", "vvvsssg", 16)
optimiser("Adagrad", "vvsg", 6)
optimiser("AdagradV2", "vvssg", 7)
optimiser("AdagradDA", "vvvgssst", 12)
optimiser("RMSProp", "vvvssssg", 11)
optimiser("CenteredRMSProp", "vvvvssssg", 16)
optimiser("Ftrl", "vvvgsssn", 15)
optimiser("FtrlV2", "vvvgssssn", 17)
optimiser("ProximalGradientDescent", "vsssg", 8)
optimiser("ProximalAdagrad", "vvsssg", 15)

elements = {"element_dtype": tf.float32}
listed = Call("TensorListFromTensor", x, [5])
for made in (
    listed,
    Call("TensorListSetItem", Call("TensorListReserve", -1, 3, **elements), 1, f(5)),
    Call("TensorListSetItem", listed, 6, f(5), resize_if_index_out_of_bounds=True),
    Call("TensorListPushBack", Call("EmptyTensorList", [-1], -1, **elements), f(5)),
    Call("TensorListPopBack", listed, -1, **elements),
    Call("TensorListResize", listed, 6),
    Call("TensorListScatter", rows, [4, 1], [5]),
    Call("TensorListScatterV2", rows, [4, 1], [5], 7),
    Call("TensorListScatterIntoExistingList", listed, rows, [5, 1]),
    Call("TensorListSplit", x, [-1, 5], long([2, 2])),
    Call("ZerosLike", listed),
    Call("AddN", [listed, listed]),
):
    case("TensorListStack", made, -1, **elements)
case("TensorListLength", listed, folds=True)
case("TensorListElementShape", listed, shape_type=tf.int32, folds=True)
case(
    "TensorListGetItem", Call("TensorListFromTensor", [[1, 2], [3, 4]], [2]), 1, -1, element_dtype=tf.int32, folds=True
)
case("TensorListGather", listed, [0, 2], -1, **elements)
case("TensorListConcat", Call("TensorListFromTensor", f(2, 3, 4), [3, 4]), element_shape=[3, 4], **elements)
case("TensorListConcat", Call("TensorListSplit", x, [-1, 5], long([1, 3])), **elements, by_data=True)
case("TensorListConcatLists", listed, listed, **elements)
case("TensorMapSize", Call("EmptyTensorMap"))
one, two = Call("OptionalFromValue", [x]), Call("OptionalFromValue", [x, rows])
case("OptionalHasValue", Call("OptionalNone"))
case("OptionalGetValue", one, output_types=[tf.float32], output_shapes=[[None, 5]])
case("OptionalGetValue", two, output_types=[tf.float32] * 2, output_shapes=[[4, 5], [2, 5]])
array = Call("TensorArrayV3", 2, **real)
growing = Call("TensorArrayV3", 0, dynamic_size=True, **real)
case("TensorArrayReadV3", array, 1, Call("TensorArrayWriteV3", array, 1, x, array[1]), **real)
case("TensorArrayGatherV3", array, [1], Call("TensorArrayScatterV3", array, [0, 1], rows, array[1]), **real)
case("TensorArrayConcatV3", array, Call("TensorArraySplitV3", array, x, long([2, 2]), array[1]), **real)
case("TensorArraySizeV3", growing, Call("TensorArrayWriteV3", growing, 3, x, growing[1]), folds=True)
case("TensorArrayGradV3", array, array[1], source="gradients")
stack = Call("StackV2", -1, elem_type=tf.float32)
case("StackPushV2", stack, x)
case("StackPopV2", stack, elem_type=tf.float32, by_data=True, executes=False)

words = np.array([["1 2", "3"], ["4", "5 6 7"]], object)
case("StringLength StringLower StringUpper StringStrip EncodeBase64", words)
case("StringToHashBucketFast", words, num_buckets=5)
case("StaticRegexReplace", words, pattern="1", rewrite="")
case("AsString SerializeTensor", x)
case("StringJoin", ["a", words])
case("Substr", words, 0, 1)
case("ReduceJoin", words, [1])
case("StringSplit StringSplitV2", words[1], " ", by_data=True)
grams = {"separator": " ", "left_pad": "", "right_pad": "", "pad_width": 0, "preserve_short_sequences": False}
case("StringNGrams", ["a", "b", "c"], long([0, 2, 3]), ngram_widths=[1, 2], **grams, by_data=True)
case("UnicodeDecode UnicodeDecodeWithOffsets", words[0], input_encoding="UTF-8", by_data=True)
case("UnicodeEncode", [65, 66], long([0, 1, 2]), output_encoding="UTF-8")
case("Fingerprint", x, "farmhash64")
case("DecodeRaw", ["abcd"], out_type=tf.int16, by_data=True)
case("DecodePaddedRaw", words, 8, out_type=tf.int16)
case("DecodeCSV", ["1,2", "3,4", "5,6"], [[0], [0.0]])
case("ParseTensor", Call("SerializeTensor", x), out_type=tf.float32, by_data=True)
names = {"key_dtype": tf.string, "value_dtype": tf.int64}
case("LookupTableFindV2", Call("MutableHashTableV2", **names), words, long(0))
case("LookupTableFindV2", Call("MutableHashTableOfTensorsV2", value_shape=[3], **names), words, long([0, 0, 0]))
by_pairs = Call("MutableDenseHashTableV2", long([-1, -1]), long([-2, -2]), value_dtype=tf.int64)
case("LookupTableFindV2", by_pairs, long([[1, 2]] * 3), long(0))
feature = tf.train.Feature(int64_list={"value": [1, 2]})
record = tf.train.Example(features={"feature": dict.fromkeys("abc", feature)}).SerializeToString()
nothing, kinds = np.array([], object), {"sparse_types": [tf.int64], "dense_shapes": [[2]]}
ragged = {"ragged_value_types": [tf.int64], "ragged_split_types": [tf.int32], "num_sparse": 1}
case("ParseExampleV2", [record] * 3, nothing, ["a"], ["b"], ["c"], [long([])], **kinds, **ragged, by_data=True)
case("ParseExampleV2", record, nothing, ["a"], ["b"], ["c"], [long([])], **kinds, **ragged, by_data=True)
case("ParseExample", [record] * 3, nothing, ["a"], ["b"], [long([])], **kinds, by_data=True)
case("ParseSingleExample", record, [long([])], num_sparse=1, sparse_keys=["a"], dense_keys=["b"], **kinds, by_data=True)
structure = {"output_types": [tf.float32], "output_shapes": [[4, 5]]}
case("DatasetToSingleElement", Call("TensorDataset", [x], output_shapes=[[4, 5]]), **structure)
case("ScalarSummary", "loss", 1.0)

indices, values, shape = sparse = long([[0, 1], [2, 0], [2, 4]]), f(3), long([4, 5])
case("SparseTensorDenseMatMul", *sparse, f(5, 7), macs=21)
case("SparseTensorDenseMatMul", *sparse, f(7, 4), adjoint_a=True, adjoint_b=True, macs=21)
case("SparseToDense", indices, shape, values, 0.0)
case("SparseReorder", *sparse)
case("SparseReshape", indices, shape, long([2, -1, 2]))
case("SparseFillEmptyRows", *sparse, 0.0, by_data=True)
case("SparseFillEmptyRowsGrad", long([0, 2]), values)
case("SparseSlice", *sparse, long([1, 0]), long([9, 2]), by_data=True)
case("SparseSliceGrad", f(1), indices, long([0, 0]), indices[:1])
case("SparseConcat", [indices] * 2, [values] * 2, [shape] * 2, concat_dim=-1)
case("SparseSplit", long(1), *sparse, num_split=3, by_data=True)
case("SparseTensorDenseAdd SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv", *sparse, x, flops=3)
case("SparseSoftmax", *sparse, flops=15)
case("SparseAdd", *sparse, *sparse, 0.0, flops=None, by_data=True)
case("SparseAddGrad", values, indices, indices[:1], indices)
case("SparseSparseMaximum", *sparse, *sparse, flops=None, by_data=True)
case("SparseReduceSum SparseReduceMax", *sparse, [-1], flops=3)
case("SparseReduceSumSparse", *sparse, [0], keep_dims=True, flops=3, by_data=True)
case("SparseCrossV2", [indices], [["a", "b", "c"]], [shape], [np.full((4, 1), "d", object)], "_", by_data=True)
case("SparseCrossV2", [], [], [], [words, words], "_", by_data=True)
case("DenseToDenseSetOperation", i(2, 3), i(2, 4), set_operation="union", by_data=True)
case("SetSize", indices, [1, 2, 3], shape)

splits = long([0, 1, 1, 4])
case("RaggedTensorToTensor", long([-1, 6, -1]), x, 0.0, [splits], row_partition_types=["ROW_SPLITS"])
by_rows = {"row_partition_types": ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]}
case("RaggedTensorToTensor", long(-1), x, 0.0, [long(3), long([0, 0, 2, 2])], **by_rows, by_data=True)
case("RaggedTensorToSparse", [splits], x, by_data=True)
case("RaggedGather", [splits], x, hidden([[0, 2], [2, 2], [1, 0]]), OUTPUT_RAGGED_RANK=2, by_data=True)
case("RaggedRange", 0, [2, 3], 1, by_data=True)
case("RaggedFillEmptyRows", long([0, 2, 2]), values, long(4), 0.0, by_data=True)
case("RaggedTensorToVariant", [splits], x, batched_input=True)
encoded = Call("RaggedTensorToVariant", [splits], x, batched_input=True)
case("RaggedTensorToVariantGradient", encoded, splits, [4, 5], Tvalues=tf.float32)
