from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SavedProfile(_message.Message):
    __slots__ = ("format", "version", "name", "signature", "tensors", "inputs", "outputs", "ops", "variables", "frames", "stacks", "gaps", "assumptions", "layer_types", "timings", "measurements", "statistic", "peaks", "tags", "end")
    class Integers(_message.Message):
        __slots__ = ("values", "hexadecimal")
        VALUES_FIELD_NUMBER: _ClassVar[int]
        HEXADECIMAL_FIELD_NUMBER: _ClassVar[int]
        values: _containers.RepeatedScalarFieldContainer[int]
        hexadecimal: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, values: _Optional[_Iterable[int]] = ..., hexadecimal: _Optional[_Iterable[str]] = ...) -> None: ...
    class Words(_message.Message):
        __slots__ = ("distinct", "indices")
        DISTINCT_FIELD_NUMBER: _ClassVar[int]
        INDICES_FIELD_NUMBER: _ClassVar[int]
        distinct: _containers.RepeatedScalarFieldContainer[str]
        indices: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, distinct: _Optional[_Iterable[str]] = ..., indices: _Optional[_Iterable[int]] = ...) -> None: ...
    class Lists(_message.Message):
        __slots__ = ("lengths", "items")
        LENGTHS_FIELD_NUMBER: _ClassVar[int]
        ITEMS_FIELD_NUMBER: _ClassVar[int]
        lengths: _containers.RepeatedScalarFieldContainer[int]
        items: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, lengths: _Optional[_Iterable[int]] = ..., items: _Optional[_Iterable[int]] = ...) -> None: ...
    class Tensor(_message.Message):
        __slots__ = ("dtype", "shape", "unknown_axes")
        DTYPE_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        UNKNOWN_AXES_FIELD_NUMBER: _ClassVar[int]
        dtype: str
        shape: SavedProfile.Integers
        unknown_axes: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, dtype: _Optional[str] = ..., shape: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., unknown_axes: _Optional[_Iterable[int]] = ...) -> None: ...
    class Input(_message.Message):
        __slots__ = ("name", "tensor")
        NAME_FIELD_NUMBER: _ClassVar[int]
        TENSOR_FIELD_NUMBER: _ClassVar[int]
        name: str
        tensor: int
        def __init__(self, name: _Optional[str] = ..., tensor: _Optional[int] = ...) -> None: ...
    class Edge(_message.Message):
        __slots__ = ("op", "slot")
        OP_FIELD_NUMBER: _ClassVar[int]
        SLOT_FIELD_NUMBER: _ClassVar[int]
        op: int
        slot: int
        def __init__(self, op: _Optional[int] = ..., slot: _Optional[int] = ...) -> None: ...
    class Ops(_message.Message):
        __slots__ = ("name", "type", "flops", "macs", "runs", "status", "inputs", "outputs", "parent", "node", "run_name", "stack", "read_bytes", "output_bytes", "bytes_complete")
        NAME_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        FLOPS_FIELD_NUMBER: _ClassVar[int]
        MACS_FIELD_NUMBER: _ClassVar[int]
        RUNS_FIELD_NUMBER: _ClassVar[int]
        STATUS_FIELD_NUMBER: _ClassVar[int]
        INPUTS_FIELD_NUMBER: _ClassVar[int]
        OUTPUTS_FIELD_NUMBER: _ClassVar[int]
        PARENT_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        RUN_NAME_FIELD_NUMBER: _ClassVar[int]
        STACK_FIELD_NUMBER: _ClassVar[int]
        READ_BYTES_FIELD_NUMBER: _ClassVar[int]
        OUTPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
        BYTES_COMPLETE_FIELD_NUMBER: _ClassVar[int]
        name: _containers.RepeatedScalarFieldContainer[str]
        type: SavedProfile.Words
        flops: SavedProfile.Integers
        macs: SavedProfile.Integers
        runs: SavedProfile.Integers
        status: SavedProfile.Words
        inputs: SavedProfile.Lists
        outputs: SavedProfile.Lists
        parent: SavedProfile.Integers
        node: _containers.RepeatedScalarFieldContainer[str]
        run_name: _containers.RepeatedScalarFieldContainer[str]
        stack: SavedProfile.Integers
        read_bytes: SavedProfile.Integers
        output_bytes: SavedProfile.Integers
        bytes_complete: _containers.RepeatedScalarFieldContainer[bool]
        def __init__(self, name: _Optional[_Iterable[str]] = ..., type: _Optional[_Union[SavedProfile.Words, _Mapping]] = ..., flops: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., macs: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., runs: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., status: _Optional[_Union[SavedProfile.Words, _Mapping]] = ..., inputs: _Optional[_Union[SavedProfile.Lists, _Mapping]] = ..., outputs: _Optional[_Union[SavedProfile.Lists, _Mapping]] = ..., parent: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., node: _Optional[_Iterable[str]] = ..., run_name: _Optional[_Iterable[str]] = ..., stack: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., read_bytes: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., output_bytes: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., bytes_complete: _Optional[_Iterable[bool]] = ...) -> None: ...
    class Variable(_message.Message):
        __slots__ = ("name", "tensor", "trainable", "parameter", "op", "unpacked")
        NAME_FIELD_NUMBER: _ClassVar[int]
        TENSOR_FIELD_NUMBER: _ClassVar[int]
        TRAINABLE_FIELD_NUMBER: _ClassVar[int]
        PARAMETER_FIELD_NUMBER: _ClassVar[int]
        OP_FIELD_NUMBER: _ClassVar[int]
        UNPACKED_FIELD_NUMBER: _ClassVar[int]
        name: str
        tensor: int
        trainable: bool
        parameter: bool
        op: int
        unpacked: int
        def __init__(self, name: _Optional[str] = ..., tensor: _Optional[int] = ..., trainable: _Optional[bool] = ..., parameter: _Optional[bool] = ..., op: _Optional[int] = ..., unpacked: _Optional[int] = ...) -> None: ...
    class Frame(_message.Message):
        __slots__ = ("file", "line", "function", "text")
        FILE_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        FUNCTION_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        file: bytes
        line: int
        function: bytes
        text: bytes
        def __init__(self, file: _Optional[bytes] = ..., line: _Optional[int] = ..., function: _Optional[bytes] = ..., text: _Optional[bytes] = ...) -> None: ...
    class Stack(_message.Message):
        __slots__ = ("frames",)
        FRAMES_FIELD_NUMBER: _ClassVar[int]
        frames: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, frames: _Optional[_Iterable[int]] = ...) -> None: ...
    class Gap(_message.Message):
        __slots__ = ("op", "type", "cause", "remedy", "hides_macs", "hides_params", "hides_flops")
        OP_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        CAUSE_FIELD_NUMBER: _ClassVar[int]
        REMEDY_FIELD_NUMBER: _ClassVar[int]
        HIDES_MACS_FIELD_NUMBER: _ClassVar[int]
        HIDES_PARAMS_FIELD_NUMBER: _ClassVar[int]
        HIDES_FLOPS_FIELD_NUMBER: _ClassVar[int]
        op: str
        type: str
        cause: str
        remedy: str
        hides_macs: bool
        hides_params: bool
        hides_flops: bool
        def __init__(self, op: _Optional[str] = ..., type: _Optional[str] = ..., cause: _Optional[str] = ..., remedy: _Optional[str] = ..., hides_macs: _Optional[bool] = ..., hides_params: _Optional[bool] = ..., hides_flops: _Optional[bool] = ...) -> None: ...
    class Assumption(_message.Message):
        __slots__ = ("kind", "name", "message")
        KIND_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        kind: str
        name: str
        message: str
        def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...
    class LayerType(_message.Message):
        __slots__ = ("path", "type")
        PATH_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        path: str
        type: str
        def __init__(self, path: _Optional[str] = ..., type: _Optional[str] = ...) -> None: ...
    class Timings(_message.Message):
        __slots__ = ("kernel", "kernel_type", "ops", "device", "accelerator", "variant", "step", "start_ns", "duration_ns", "own_ns", "requested_bytes", "peak_bytes", "residual_bytes", "output_bytes")
        KERNEL_FIELD_NUMBER: _ClassVar[int]
        KERNEL_TYPE_FIELD_NUMBER: _ClassVar[int]
        OPS_FIELD_NUMBER: _ClassVar[int]
        DEVICE_FIELD_NUMBER: _ClassVar[int]
        ACCELERATOR_FIELD_NUMBER: _ClassVar[int]
        VARIANT_FIELD_NUMBER: _ClassVar[int]
        STEP_FIELD_NUMBER: _ClassVar[int]
        START_NS_FIELD_NUMBER: _ClassVar[int]
        DURATION_NS_FIELD_NUMBER: _ClassVar[int]
        OWN_NS_FIELD_NUMBER: _ClassVar[int]
        REQUESTED_BYTES_FIELD_NUMBER: _ClassVar[int]
        PEAK_BYTES_FIELD_NUMBER: _ClassVar[int]
        RESIDUAL_BYTES_FIELD_NUMBER: _ClassVar[int]
        OUTPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
        kernel: SavedProfile.Words
        kernel_type: SavedProfile.Words
        ops: SavedProfile.Lists
        device: SavedProfile.Words
        accelerator: _containers.RepeatedScalarFieldContainer[bool]
        variant: SavedProfile.Words
        step: SavedProfile.Integers
        start_ns: SavedProfile.Integers
        duration_ns: SavedProfile.Integers
        own_ns: SavedProfile.Integers
        requested_bytes: SavedProfile.Integers
        peak_bytes: SavedProfile.Integers
        residual_bytes: SavedProfile.Integers
        output_bytes: SavedProfile.Integers
        def __init__(self, kernel: _Optional[_Union[SavedProfile.Words, _Mapping]] = ..., kernel_type: _Optional[_Union[SavedProfile.Words, _Mapping]] = ..., ops: _Optional[_Union[SavedProfile.Lists, _Mapping]] = ..., device: _Optional[_Union[SavedProfile.Words, _Mapping]] = ..., accelerator: _Optional[_Iterable[bool]] = ..., variant: _Optional[_Union[SavedProfile.Words, _Mapping]] = ..., step: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., start_ns: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., duration_ns: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., own_ns: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., requested_bytes: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., peak_bytes: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., residual_bytes: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., output_bytes: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ...) -> None: ...
    class Measurement(_message.Message):
        __slots__ = ("variant", "latencies_ns", "elapsed_ns", "settings", "note", "cancelled")
        VARIANT_FIELD_NUMBER: _ClassVar[int]
        LATENCIES_NS_FIELD_NUMBER: _ClassVar[int]
        ELAPSED_NS_FIELD_NUMBER: _ClassVar[int]
        SETTINGS_FIELD_NUMBER: _ClassVar[int]
        NOTE_FIELD_NUMBER: _ClassVar[int]
        CANCELLED_FIELD_NUMBER: _ClassVar[int]
        variant: str
        latencies_ns: SavedProfile.Integers
        elapsed_ns: int
        settings: _containers.RepeatedCompositeFieldContainer[SavedProfile.Setting]
        note: str
        cancelled: bool
        def __init__(self, variant: _Optional[str] = ..., latencies_ns: _Optional[_Union[SavedProfile.Integers, _Mapping]] = ..., elapsed_ns: _Optional[int] = ..., settings: _Optional[_Iterable[_Union[SavedProfile.Setting, _Mapping]]] = ..., note: _Optional[str] = ..., cancelled: _Optional[bool] = ...) -> None: ...
    class Setting(_message.Message):
        __slots__ = ("name", "value")
        NAME_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        name: str
        value: str
        def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class Tags(_message.Message):
        __slots__ = ("op", "tags")
        OP_FIELD_NUMBER: _ClassVar[int]
        TAGS_FIELD_NUMBER: _ClassVar[int]
        op: str
        tags: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, op: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ...) -> None: ...
    class Peaks(_message.Message):
        __slots__ = ("flops_per_second", "bytes_per_second", "measured")
        FLOPS_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
        BYTES_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
        MEASURED_FIELD_NUMBER: _ClassVar[int]
        flops_per_second: float
        bytes_per_second: float
        measured: bool
        def __init__(self, flops_per_second: _Optional[float] = ..., bytes_per_second: _Optional[float] = ..., measured: _Optional[bool] = ...) -> None: ...
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    OPS_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    STACKS_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    ASSUMPTIONS_FIELD_NUMBER: _ClassVar[int]
    LAYER_TYPES_FIELD_NUMBER: _ClassVar[int]
    TIMINGS_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    STATISTIC_FIELD_NUMBER: _ClassVar[int]
    PEAKS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    format: str
    version: int
    name: bytes
    signature: str
    tensors: _containers.RepeatedCompositeFieldContainer[SavedProfile.Tensor]
    inputs: _containers.RepeatedCompositeFieldContainer[SavedProfile.Input]
    outputs: _containers.RepeatedCompositeFieldContainer[SavedProfile.Edge]
    ops: SavedProfile.Ops
    variables: _containers.RepeatedCompositeFieldContainer[SavedProfile.Variable]
    frames: _containers.RepeatedCompositeFieldContainer[SavedProfile.Frame]
    stacks: _containers.RepeatedCompositeFieldContainer[SavedProfile.Stack]
    gaps: _containers.RepeatedCompositeFieldContainer[SavedProfile.Gap]
    assumptions: _containers.RepeatedCompositeFieldContainer[SavedProfile.Assumption]
    layer_types: _containers.RepeatedCompositeFieldContainer[SavedProfile.LayerType]
    timings: SavedProfile.Timings
    measurements: _containers.RepeatedCompositeFieldContainer[SavedProfile.Measurement]
    statistic: str
    peaks: SavedProfile.Peaks
    tags: _containers.RepeatedCompositeFieldContainer[SavedProfile.Tags]
    end: bool
    def __init__(self, format: _Optional[str] = ..., version: _Optional[int] = ..., name: _Optional[bytes] = ..., signature: _Optional[str] = ..., tensors: _Optional[_Iterable[_Union[SavedProfile.Tensor, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[SavedProfile.Input, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[SavedProfile.Edge, _Mapping]]] = ..., ops: _Optional[_Union[SavedProfile.Ops, _Mapping]] = ..., variables: _Optional[_Iterable[_Union[SavedProfile.Variable, _Mapping]]] = ..., frames: _Optional[_Iterable[_Union[SavedProfile.Frame, _Mapping]]] = ..., stacks: _Optional[_Iterable[_Union[SavedProfile.Stack, _Mapping]]] = ..., gaps: _Optional[_Iterable[_Union[SavedProfile.Gap, _Mapping]]] = ..., assumptions: _Optional[_Iterable[_Union[SavedProfile.Assumption, _Mapping]]] = ..., layer_types: _Optional[_Iterable[_Union[SavedProfile.LayerType, _Mapping]]] = ..., timings: _Optional[_Union[SavedProfile.Timings, _Mapping]] = ..., measurements: _Optional[_Iterable[_Union[SavedProfile.Measurement, _Mapping]]] = ..., statistic: _Optional[str] = ..., peaks: _Optional[_Union[SavedProfile.Peaks, _Mapping]] = ..., tags: _Optional[_Iterable[_Union[SavedProfile.Tags, _Mapping]]] = ..., end: _Optional[bool] = ...) -> None: ...
