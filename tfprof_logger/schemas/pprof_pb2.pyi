from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PprofProfile(_message.Message):
    __slots__ = ("sample_type", "sample", "location", "function", "string_table", "comment", "default_sample_type")
    class ValueType(_message.Message):
        __slots__ = ("type", "unit")
        TYPE_FIELD_NUMBER: _ClassVar[int]
        UNIT_FIELD_NUMBER: _ClassVar[int]
        type: int
        unit: int
        def __init__(self, type: _Optional[int] = ..., unit: _Optional[int] = ...) -> None: ...
    class Sample(_message.Message):
        __slots__ = ("location_id", "value")
        LOCATION_ID_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        location_id: _containers.RepeatedScalarFieldContainer[int]
        value: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, location_id: _Optional[_Iterable[int]] = ..., value: _Optional[_Iterable[int]] = ...) -> None: ...
    class Location(_message.Message):
        __slots__ = ("id", "line")
        ID_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        id: int
        line: _containers.RepeatedCompositeFieldContainer[PprofProfile.Line]
        def __init__(self, id: _Optional[int] = ..., line: _Optional[_Iterable[_Union[PprofProfile.Line, _Mapping]]] = ...) -> None: ...
    class Line(_message.Message):
        __slots__ = ("function_id", "line")
        FUNCTION_ID_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        function_id: int
        line: int
        def __init__(self, function_id: _Optional[int] = ..., line: _Optional[int] = ...) -> None: ...
    class Function(_message.Message):
        __slots__ = ("id", "name", "filename")
        ID_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        FILENAME_FIELD_NUMBER: _ClassVar[int]
        id: int
        name: int
        filename: int
        def __init__(self, id: _Optional[int] = ..., name: _Optional[int] = ..., filename: _Optional[int] = ...) -> None: ...
    SAMPLE_TYPE_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    STRING_TABLE_FIELD_NUMBER: _ClassVar[int]
    COMMENT_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_SAMPLE_TYPE_FIELD_NUMBER: _ClassVar[int]
    sample_type: _containers.RepeatedCompositeFieldContainer[PprofProfile.ValueType]
    sample: _containers.RepeatedCompositeFieldContainer[PprofProfile.Sample]
    location: _containers.RepeatedCompositeFieldContainer[PprofProfile.Location]
    function: _containers.RepeatedCompositeFieldContainer[PprofProfile.Function]
    string_table: _containers.RepeatedScalarFieldContainer[str]
    comment: _containers.RepeatedScalarFieldContainer[int]
    default_sample_type: int
    def __init__(self, sample_type: _Optional[_Iterable[_Union[PprofProfile.ValueType, _Mapping]]] = ..., sample: _Optional[_Iterable[_Union[PprofProfile.Sample, _Mapping]]] = ..., location: _Optional[_Iterable[_Union[PprofProfile.Location, _Mapping]]] = ..., function: _Optional[_Iterable[_Union[PprofProfile.Function, _Mapping]]] = ..., string_table: _Optional[_Iterable[str]] = ..., comment: _Optional[_Iterable[int]] = ..., default_sample_type: _Optional[int] = ...) -> None: ...
