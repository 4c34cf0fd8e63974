from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class NotedEvent(_message.Message):
    __slots__ = ("note",)
    NOTE_FIELD_NUMBER: _ClassVar[int]
    note: Note
    def __init__(self, note: _Optional[_Union[Note, _Mapping]] = ...) -> None: ...

class NotedValue(_message.Message):
    __slots__ = ("exact", "non_finite")
    EXACT_FIELD_NUMBER: _ClassVar[int]
    NON_FINITE_FIELD_NUMBER: _ClassVar[int]
    exact: float
    non_finite: int
    def __init__(self, exact: _Optional[float] = ..., non_finite: _Optional[int] = ...) -> None: ...

class Note(_message.Message):
    __slots__ = ("earlier_began", "earlier_size", "takeover", "original_size", "metrics", "ending", "settled", "link", "merged")
    class Takeover(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        AS_THE_VALUES_TELL: _ClassVar[Note.Takeover]
        FROM_FIRST_STEP: _ClassVar[Note.Takeover]
        NOTHING: _ClassVar[Note.Takeover]
    AS_THE_VALUES_TELL: Note.Takeover
    FROM_FIRST_STEP: Note.Takeover
    NOTHING: Note.Takeover
    class Ending(_message.Message):
        __slots__ = ("failed", "error", "of_copy", "stopped", "stated")
        FAILED_FIELD_NUMBER: _ClassVar[int]
        ERROR_FIELD_NUMBER: _ClassVar[int]
        OF_COPY_FIELD_NUMBER: _ClassVar[int]
        STOPPED_FIELD_NUMBER: _ClassVar[int]
        STATED_FIELD_NUMBER: _ClassVar[int]
        failed: bool
        error: str
        of_copy: bool
        stopped: bool
        stated: bool
        def __init__(self, failed: bool = ..., error: _Optional[str] = ..., of_copy: bool = ..., stopped: bool = ..., stated: bool = ...) -> None: ...
    class Settled(_message.Message):
        __slots__ = ("rewrite_id", "series")
        class Series(_message.Message):
            __slots__ = ("kind", "stored_tag", "fates", "lengths")
            KIND_FIELD_NUMBER: _ClassVar[int]
            STORED_TAG_FIELD_NUMBER: _ClassVar[int]
            FATES_FIELD_NUMBER: _ClassVar[int]
            LENGTHS_FIELD_NUMBER: _ClassVar[int]
            kind: str
            stored_tag: str
            fates: _containers.RepeatedScalarFieldContainer[int]
            lengths: _containers.RepeatedScalarFieldContainer[int]
            def __init__(self, kind: _Optional[str] = ..., stored_tag: _Optional[str] = ..., fates: _Optional[_Iterable[int]] = ..., lengths: _Optional[_Iterable[int]] = ...) -> None: ...
        REWRITE_ID_FIELD_NUMBER: _ClassVar[int]
        SERIES_FIELD_NUMBER: _ClassVar[int]
        rewrite_id: int
        series: _containers.RepeatedCompositeFieldContainer[Note.Settled.Series]
        def __init__(self, rewrite_id: _Optional[int] = ..., series: _Optional[_Iterable[_Union[Note.Settled.Series, _Mapping]]] = ...) -> None: ...
    class Link(_message.Message):
        __slots__ = ("path", "is_fork")
        PATH_FIELD_NUMBER: _ClassVar[int]
        IS_FORK_FIELD_NUMBER: _ClassVar[int]
        path: bytes
        is_fork: bool
        def __init__(self, path: _Optional[bytes] = ..., is_fork: bool = ...) -> None: ...
    EARLIER_BEGAN_FIELD_NUMBER: _ClassVar[int]
    EARLIER_SIZE_FIELD_NUMBER: _ClassVar[int]
    TAKEOVER_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_SIZE_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    MERGED_FIELD_NUMBER: _ClassVar[int]
    earlier_began: _containers.RepeatedScalarFieldContainer[float]
    earlier_size: _containers.RepeatedScalarFieldContainer[float]
    takeover: Note.Takeover
    original_size: int
    metrics: _containers.RepeatedScalarFieldContainer[str]
    ending: Note.Ending
    settled: Note.Settled
    link: Note.Link
    merged: bool
    def __init__(self, earlier_began: _Optional[_Iterable[float]] = ..., earlier_size: _Optional[_Iterable[float]] = ..., takeover: _Optional[_Union[Note.Takeover, str]] = ..., original_size: _Optional[int] = ..., metrics: _Optional[_Iterable[str]] = ..., ending: _Optional[_Union[Note.Ending, _Mapping]] = ..., settled: _Optional[_Union[Note.Settled, _Mapping]] = ..., link: _Optional[_Union[Note.Link, _Mapping]] = ..., merged: bool = ...) -> None: ...
