"""Work that is spread over devices. Moving data is free; combining it depends on the other devices."""

from __future__ import annotations

from tfprof_logger.ir.graph import FREE
from tfprof_logger.rules.costs import gap
from tfprof_logger.rules.outputs import like_input
from .registry import define, mark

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
