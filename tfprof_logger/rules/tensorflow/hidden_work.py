"""Ops whose work the graph does not show, each of which is a gap, and the free ops that serve them."""

from tfprof_logger.ir.graph import FREE
from tfprof_logger.rules.costs import gap
from tfprof_logger.rules.outputs import like_input
from .registry import define, mark

define("PyFunc PyFuncStateless EagerPyFunc", None, gap("it runs Python code"))
define(
    "XlaCallModule XlaCustomCall{,V2} XlaLaunch{,V2} _XlaRun TPUExecute{,AndUpdateVariables}",
    None,
    gap("it runs a compiled module whose ops are not in the graph", hides_weights=True),
)
_UNFOLLOWED = "it runs a function that is not followed"
define(
    """For SymbolicGradient BatchFunction RemoteCall MapDefun TPUPartitionedCall _If _While
    Xla{If,While,Reduce,ReduceWindow,Scatter,SelectAndScatter,VariadicReduce,VariadicReduceV2,VariadicSort}""",
    None,
    gap(_UNFOLLOWED),
)
define("ReduceDataset", None, gap(_UNFOLLOWED, remedy="Profile one step, or loop over iter(dataset) and pass trips."))
define("TileGrad", None, gap("TensorFlow has withdrawn it", hides_macs=False))
define(
    "KMC2ChainInitialization KmeansPlusPlusInitialization NearestNeighbors Sdca{Optimizer,OptimizerV2,ShrinkL1}",
    None,
    gap("it runs a whole algorithm whose work depends on data"),
)
define(
    """BoostedTrees{,Sparse}{AggregateStats,CalculateBestFeatureSplit} BoostedTrees{,Training}Predict
    BoostedTrees{Bucketize,CalculateBestFeatureSplitV2,CalculateBestGainsPerFeature,CenterBias,ExampleDebugOutputs}
    BoostedTrees{Flush,Make}QuantileSummaries BoostedTreesMakeStatsSummary BoostedTreesUpdateEnsemble{,V2}
    BoostedTreesQuantileStreamResource{AddSummaries,Flush}""",
    None,
    gap("its work depends on the trees and the data", hides_macs=False, hides_weights=True),
)
define(
    """BoostedTrees{Create,Serialize,Deserialize}Ensemble BoostedTrees{EnsembleResourceHandleOp,GetEnsembleStates}
    BoostedTreesQuantileStreamResource{Deserialize,GetBucketBoundaries,HandleOp}
    IsBoostedTrees{Ensemble,QuantileStreamResource}Initialized BoostedTreesCreateQuantileStreamResource SdcaFprint""",
    None,
    FREE,
)

# Moving data between devices is free. Combining it depends on the other devices.
_COMBINING = gap("it combines tensors from other devices or steps, which this graph does not show", hides_macs=False)

define("CollectiveReduce{,V2,V3} CrossReplicaSum Nccl{AllReduce,Reduce} XlaAllReduce", like_input, _COMBINING)
define("CollectiveReduceScatterV2 XlaReduceScatter {,Resource,Sparse}Accumulator{Apply,Take}Gradient", None, _COMBINING)
define(
    """Collective{BcastRecv,BcastSend,Gather}{,V2} CollectiveAllToAll{V2,V3} AllToAll NcclBroadcast
    Collective{AssignGroupV2,InitializeCommunicator,Permute} {,Resource,Sparse}ConditionalAccumulator
    {,Resource}Accumulator{NumAccumulated,SetGlobalStep}
    {Infeed,Outfeed}{Dequeue,Enqueue}{,Tuple} OutfeedDequeue{,Tuple}V2 InfeedEnqueuePrelinearizedBuffer
    Prelinearize{,Tuple} {Configure,Shutdown}DistributedTPU WorkerHeartbeat GlobalIterId
    TPU{AnnotateTensorsWithDynamicShape,CompilationResult,CopyWithDynamicShape,DummyInput,OrdinalSelector}
    TPUPartitioned{Input,Output}{,V2} {,AssignVariable}XlaConcatND {,ReadVariable}XlaSplitND
    ConfigureTPUEmbedding IsTPUEmbeddingInitialized EnqueueTPUEmbedding{Integer,Sparse,SparseTensor}Batch
    {,Dynamic}EnqueueTPUEmbedding{Arbitrary,Ragged}TensorBatch
    {Load,Retrieve}TPUEmbedding{ADAM,Adadelta,Adagrad,AdagradMomentum,CenteredRMSProp,FTRL,Momentum,RMSProp}Parameters
    {Load,Retrieve}TPUEmbedding{FrequencyEstimator,MDLAdagradLight,ProximalAdagrad,ProximalYogi}Parameters
    {Load,Retrieve}TPUEmbeddingStochasticGradientDescentParameters
    ConvertTo{CooTensor,ListOfSparseCoreCooTensors,SparseCoreCsrWrappedCooTensor} StoreMinibatchStatisticsInFdo
    {GetStatsFrom,Sort}ListOfSparseCoreCooTensors GetMinibatch{Splits,esInCsr}WithPhysicalReplica
    TPUReplicated{Input,Output}""",
    None,
    FREE,
)
define("TPUReplicateMetadata", None, gap("the ops that it governs run once on each replica, but are counted once"))
define(
    """{Recv,}TPUEmbeddingActivations SendTPUEmbeddingGradients XlaSparseCore{Adagrad,AdagradMomentum,Adam,Ftrl,Sgd}
    XlaSparseDenseMatmul{,WithCsrInput,WithStaticBufferSize} XlaSparseDenseMatmul{,CustomCombinerOnTc}GradWithCsrInput
    XlaSparseDenseMatmulGradWith{Adagrad,AdagradMomentum,Adam,Ftrl,Sgd}And{CsrInput,StaticBufferSize}
    XlaSparseDenseMatmulCustomCombinerOnTcGradWith{Adagrad,AdagradMomentum,Adam,Ftrl,Sgd}AndCsrInput
    XlaSparseDenseMatmul{CustomCombinerOnTcWith,PositionalWeightedWith,PositionalWeightedGradWithAdagradAnd}CsrInput""",
    None,
    gap("it runs on a TPU's embedding engine, whose work the graph does not show"),
)
mark("{,Resource,Sparse}AccumulatorApplyGradient", "writes_state", "applies")
mark("AssignVariableXlaConcatND", "writes_state")
