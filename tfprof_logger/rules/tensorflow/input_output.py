"""Input pipelines, files, checkpoints and summaries. They are not the model's work, so they are free on purpose."""

from tfprof_logger.ir.graph import FREE
from tfprof_logger.rules.outputs import as_declared, scalars
from .registry import define, mark

define(
    """{,Experimental}{AssertNext,AutoShard,BytesProducedStats,CSV,ChooseFastest,DenseToSparseBatch}Dataset
    {,Experimental}{DirectedInterleave,GroupByReducer,GroupByWindow,IgnoreErrors,LMDB,LatencyStats,Map}Dataset
    {,Experimental}{MapAndBatch,MatchingFiles,MaxIntraOpParallelism,NonSerializable,ParallelInterleave}Dataset
    {,Experimental}{ParseExample,PrivateThreadPool,Random,Rebatch,Scan,SetStatsAggregator,Sleep,SlidingWindow}Dataset
    {,Experimental}{Sql,TakeWhile,ThreadPool,Unbatch,Unique}Dataset
    {,Experimental}{DatasetCardinality,DatasetToTFRecord,IteratorGetDevice,ThreadPoolHandle}
    {,Experimental}StatsAggregator{Handle,Summary} StatsAggregator{HandleV2,SetSummaryWriter}
    {Batch,Cache,FixedLengthRecord,Optimize,PaddedBatch,ParallelMap,Save,ShuffleAndRepeat,Snapshot,TFRecord}Dataset{,V2}
    {AssertCardinality,AssertPrev,ChooseFastestBranch,Concatenate,Filter,FilterByLastComponent,Finalize}Dataset
    {FlatMap,Generator,GlobalShuffle,IndexFlatMap,Interleave,List,ListSnapshotChunks,Load,Model,Options}Dataset
    {ParallelBatch,ParallelFilter,Prefetch,Range,Repeat,Rewrite,Sampling,Shard,Skip,SnapshotChunk}Dataset
    {SparseTensorSlice,Take,Tensor,TensorSlice,TextLine,WeightedFlatMap,Window,Zip}Dataset
    {CSV,LegacyParallelInterleave,ParseExample,Random,Rebatch}DatasetV2 ParallelInterleaveDataset{V2,V3,V4}
    ShuffleDataset{,V2,V3} DataServiceDataset{,V2,V3,V4} RegisterDataset{,V2} Snapshot{,Nested}DatasetReader
    Dataset{Fingerprint,FromGraph,ToGraph,ToGraphV2} {Wrap,Unwrap}DatasetVariant WindowOp DistributedSave
    InitializeTableFromDataset ComputeBatchSize GetOptions CompressElement Dummy{IterationCounter,MemoryCache}
    DummySeedGenerator {Anonymous,Delete}{MemoryCache,RandomSeedGenerator,SeedGenerator,MultiDeviceIterator,Iterator}
    AnonymousIterator{V2,V3} AnonymousMultiDeviceIteratorV3 {OneShot,Make,Serialize,Deserialize}Iterator
    Iterator{,V2,FromStringHandle,FromStringHandleV2,ToStringHandle,GetModelProto,GetNextAsOptional}
    MultiDeviceIterator{,FromStringHandle,ToStringHandle,Init}""",
    scalars,
    FREE,
)
define(
    "DatasetToSingleElement GetElementAtIndex UncompressElement MultiDeviceIteratorGetNextFromShard",
    as_declared("output_shapes"),
    FREE,
)
define(
    """{FIFO,PaddingFIFO,Priority,RandomShuffle}QueueV2 Queue{Close,Enqueue,EnqueueMany,IsClosed,Size}{,V2}
    {FixedLengthRecord,Identity,TFRecord,TextLine,WholeFile}ReaderV2 ReadFile WriteFile FileSystemSetConfiguration
    Reader{NumRecordsProduced,NumWorkUnitsCompleted,Read,Reset,RestoreState,SerializeState}{,V2}
    Save SaveV2 SaveSlices MergeV2Checkpoints Sharded{Filename,Filespec} Fact
    {Audio,Tensor}Summary{,V2} {Histogram,Image,Merge,Scalar}Summary {,Close,Flush}SummaryWriter ImportEvent
    CreateSummary{Db,File}Writer Write{,Audio,Graph,Histogram,Image,RawProto,Scalar}Summary""",
    scalars,
    FREE,
)
define(
    """{FIFO,PaddingFIFO,Priority,RandomShuffle,Fake}Queue ReaderReadUpTo{,V2} RecordInput MatchingFiles
    {FixedLengthRecord,Identity,LMDB,TFRecord,TextLine,WholeFile}Reader
    Barrier{,Close,IncompleteSize,InsertMany,ReadySize,TakeMany} Stage{,Clear,Peek,Size} Unstage
    {,Ordered}Map{Clear,IncompleteSize,Peek,Size,Stage,Unstage,UnstageNoKey} Batch Unbatch{,Grad}
    Restore{,V2,Slice} LoadAndRemapMatrix GenerateVocabRemapping GetSessionHandle{,V2} {Get,Delete}SessionTensor""",
    None,
    FREE,
)


mark("IteratorGetNextAsOptional", "feed")
