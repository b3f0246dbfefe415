"""Ops whose work the graph does not show. Each is a gap, never free."""

from __future__ import annotations

from tfprof_logger.ir.graph import FREE
from tfprof_logger.rules.costs import gap
from .registry import define

define("PyFunc PyFuncStateless EagerPyFunc", None, gap("it runs Python code"))
define(
    "XlaCallModule XlaCustomCall{,V2} XlaLaunch{,V2} _XlaRun TPUExecute{,AndUpdateVariables}",
    None,
    gap("it runs a compiled module whose ops are not in the graph", hides_weights=True),
)
define(
    """For SymbolicGradient BatchFunction RemoteCall MapDefun TPUPartitionedCall _If _While
    Xla{If,While,Reduce,ReduceWindow,Scatter,SelectAndScatter,VariadicReduce,VariadicReduceV2,VariadicSort}""",
    None,
    gap("it runs a function that is not followed"),
)
define(
    "ReduceDataset",
    None,
    gap(
        "it runs a function that is not followed", remedy="Profile one step, or loop over iter(dataset) and pass trips."
    ),
)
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
