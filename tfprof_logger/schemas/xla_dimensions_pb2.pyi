from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class DotAxes(_message.Message):
    __slots__ = ("lhs_contracting", "rhs_contracting", "lhs_batch", "rhs_batch")
    LHS_CONTRACTING_FIELD_NUMBER: _ClassVar[int]
    RHS_CONTRACTING_FIELD_NUMBER: _ClassVar[int]
    LHS_BATCH_FIELD_NUMBER: _ClassVar[int]
    RHS_BATCH_FIELD_NUMBER: _ClassVar[int]
    lhs_contracting: _containers.RepeatedScalarFieldContainer[int]
    rhs_contracting: _containers.RepeatedScalarFieldContainer[int]
    lhs_batch: _containers.RepeatedScalarFieldContainer[int]
    rhs_batch: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, lhs_contracting: _Optional[_Iterable[int]] = ..., rhs_contracting: _Optional[_Iterable[int]] = ..., lhs_batch: _Optional[_Iterable[int]] = ..., rhs_batch: _Optional[_Iterable[int]] = ...) -> None: ...

class ConvolutionAxes(_message.Message):
    __slots__ = ("kernel_input_feature", "kernel_output_feature", "kernel_spatial", "input_batch", "output_batch", "output_feature", "input_spatial", "output_spatial")
    KERNEL_INPUT_FEATURE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_OUTPUT_FEATURE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_SPATIAL_FIELD_NUMBER: _ClassVar[int]
    INPUT_BATCH_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_BATCH_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FEATURE_FIELD_NUMBER: _ClassVar[int]
    INPUT_SPATIAL_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_SPATIAL_FIELD_NUMBER: _ClassVar[int]
    kernel_input_feature: int
    kernel_output_feature: int
    kernel_spatial: _containers.RepeatedScalarFieldContainer[int]
    input_batch: int
    output_batch: int
    output_feature: int
    input_spatial: _containers.RepeatedScalarFieldContainer[int]
    output_spatial: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, kernel_input_feature: _Optional[int] = ..., kernel_output_feature: _Optional[int] = ..., kernel_spatial: _Optional[_Iterable[int]] = ..., input_batch: _Optional[int] = ..., output_batch: _Optional[int] = ..., output_feature: _Optional[int] = ..., input_spatial: _Optional[_Iterable[int]] = ..., output_spatial: _Optional[_Iterable[int]] = ...) -> None: ...
