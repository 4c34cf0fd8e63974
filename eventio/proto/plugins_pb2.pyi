from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class HParamsPluginData(_message.Message):
    __slots__ = ("version", "session_start_info", "session_end_info")
    class SessionStart(_message.Message):
        __slots__ = ("hparams", "group_name", "start_time_secs", "float_keys", "integer_keys", "amends")
        class HparamsEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: _struct_pb2.Value
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_struct_pb2.Value, _Mapping]] = ...) -> None: ...
        HPARAMS_FIELD_NUMBER: _ClassVar[int]
        GROUP_NAME_FIELD_NUMBER: _ClassVar[int]
        START_TIME_SECS_FIELD_NUMBER: _ClassVar[int]
        FLOAT_KEYS_FIELD_NUMBER: _ClassVar[int]
        INTEGER_KEYS_FIELD_NUMBER: _ClassVar[int]
        AMENDS_FIELD_NUMBER: _ClassVar[int]
        hparams: _containers.MessageMap[str, _struct_pb2.Value]
        group_name: str
        start_time_secs: float
        float_keys: _containers.RepeatedScalarFieldContainer[str]
        integer_keys: _containers.RepeatedScalarFieldContainer[str]
        amends: bool
        def __init__(self, hparams: _Optional[_Mapping[str, _struct_pb2.Value]] = ..., group_name: _Optional[str] = ..., start_time_secs: _Optional[float] = ..., float_keys: _Optional[_Iterable[str]] = ..., integer_keys: _Optional[_Iterable[str]] = ..., amends: bool = ...) -> None: ...
    class SessionEnd(_message.Message):
        __slots__ = ("status", "end_time_secs")
        STATUS_FIELD_NUMBER: _ClassVar[int]
        END_TIME_SECS_FIELD_NUMBER: _ClassVar[int]
        status: int
        end_time_secs: float
        def __init__(self, status: _Optional[int] = ..., end_time_secs: _Optional[float] = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SESSION_START_INFO_FIELD_NUMBER: _ClassVar[int]
    SESSION_END_INFO_FIELD_NUMBER: _ClassVar[int]
    version: int
    session_start_info: HParamsPluginData.SessionStart
    session_end_info: HParamsPluginData.SessionEnd
    def __init__(self, version: _Optional[int] = ..., session_start_info: _Optional[_Union[HParamsPluginData.SessionStart, _Mapping]] = ..., session_end_info: _Optional[_Union[HParamsPluginData.SessionEnd, _Mapping]] = ...) -> None: ...

class HistogramPluginData(_message.Message):
    __slots__ = ("version", "edges")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    version: int
    edges: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, version: _Optional[int] = ..., edges: _Optional[_Iterable[float]] = ...) -> None: ...

class PrCurvePluginData(_message.Message):
    __slots__ = ("version", "num_thresholds")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NUM_THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    version: int
    num_thresholds: int
    def __init__(self, version: _Optional[int] = ..., num_thresholds: _Optional[int] = ...) -> None: ...

class MeshPluginData(_message.Message):
    __slots__ = ("version", "name", "content_type", "json_config", "shape", "components")
    class Part(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UNDEFINED: _ClassVar[MeshPluginData.Part]
        VERTEX: _ClassVar[MeshPluginData.Part]
        FACE: _ClassVar[MeshPluginData.Part]
        COLOR: _ClassVar[MeshPluginData.Part]
    UNDEFINED: MeshPluginData.Part
    VERTEX: MeshPluginData.Part
    FACE: MeshPluginData.Part
    COLOR: MeshPluginData.Part
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONTENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    JSON_CONFIG_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    version: int
    name: str
    content_type: MeshPluginData.Part
    json_config: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    components: int
    def __init__(self, version: _Optional[int] = ..., name: _Optional[str] = ..., content_type: _Optional[_Union[MeshPluginData.Part, str]] = ..., json_config: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., components: _Optional[int] = ...) -> None: ...

class ChartLayout(_message.Message):
    __slots__ = ("version", "category")
    class Lines(_message.Message):
        __slots__ = ("tag",)
        TAG_FIELD_NUMBER: _ClassVar[int]
        tag: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, tag: _Optional[_Iterable[str]] = ...) -> None: ...
    class Band(_message.Message):
        __slots__ = ("value", "lower", "upper")
        VALUE_FIELD_NUMBER: _ClassVar[int]
        LOWER_FIELD_NUMBER: _ClassVar[int]
        UPPER_FIELD_NUMBER: _ClassVar[int]
        value: str
        lower: str
        upper: str
        def __init__(self, value: _Optional[str] = ..., lower: _Optional[str] = ..., upper: _Optional[str] = ...) -> None: ...
    class Bands(_message.Message):
        __slots__ = ("series",)
        SERIES_FIELD_NUMBER: _ClassVar[int]
        series: _containers.RepeatedCompositeFieldContainer[ChartLayout.Band]
        def __init__(self, series: _Optional[_Iterable[_Union[ChartLayout.Band, _Mapping]]] = ...) -> None: ...
    class Chart(_message.Message):
        __slots__ = ("title", "multiline", "margin")
        TITLE_FIELD_NUMBER: _ClassVar[int]
        MULTILINE_FIELD_NUMBER: _ClassVar[int]
        MARGIN_FIELD_NUMBER: _ClassVar[int]
        title: str
        multiline: ChartLayout.Lines
        margin: ChartLayout.Bands
        def __init__(self, title: _Optional[str] = ..., multiline: _Optional[_Union[ChartLayout.Lines, _Mapping]] = ..., margin: _Optional[_Union[ChartLayout.Bands, _Mapping]] = ...) -> None: ...
    class Category(_message.Message):
        __slots__ = ("title", "chart", "closed")
        TITLE_FIELD_NUMBER: _ClassVar[int]
        CHART_FIELD_NUMBER: _ClassVar[int]
        CLOSED_FIELD_NUMBER: _ClassVar[int]
        title: str
        chart: _containers.RepeatedCompositeFieldContainer[ChartLayout.Chart]
        closed: bool
        def __init__(self, title: _Optional[str] = ..., chart: _Optional[_Iterable[_Union[ChartLayout.Chart, _Mapping]]] = ..., closed: bool = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    version: int
    category: _containers.RepeatedCompositeFieldContainer[ChartLayout.Category]
    def __init__(self, version: _Optional[int] = ..., category: _Optional[_Iterable[_Union[ChartLayout.Category, _Mapping]]] = ...) -> None: ...

class ProjectorConfig(_message.Message):
    __slots__ = ("model_checkpoint_path", "embeddings", "model_checkpoint_dir")
    class Sprite(_message.Message):
        __slots__ = ("image_path", "single_image_dim")
        IMAGE_PATH_FIELD_NUMBER: _ClassVar[int]
        SINGLE_IMAGE_DIM_FIELD_NUMBER: _ClassVar[int]
        image_path: str
        single_image_dim: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, image_path: _Optional[str] = ..., single_image_dim: _Optional[_Iterable[int]] = ...) -> None: ...
    class Embedding(_message.Message):
        __slots__ = ("tensor_name", "metadata_path", "bookmarks_path", "tensor_shape", "sprite", "tensor_path")
        TENSOR_NAME_FIELD_NUMBER: _ClassVar[int]
        METADATA_PATH_FIELD_NUMBER: _ClassVar[int]
        BOOKMARKS_PATH_FIELD_NUMBER: _ClassVar[int]
        TENSOR_SHAPE_FIELD_NUMBER: _ClassVar[int]
        SPRITE_FIELD_NUMBER: _ClassVar[int]
        TENSOR_PATH_FIELD_NUMBER: _ClassVar[int]
        tensor_name: str
        metadata_path: str
        bookmarks_path: str
        tensor_shape: _containers.RepeatedScalarFieldContainer[int]
        sprite: ProjectorConfig.Sprite
        tensor_path: str
        def __init__(self, tensor_name: _Optional[str] = ..., metadata_path: _Optional[str] = ..., bookmarks_path: _Optional[str] = ..., tensor_shape: _Optional[_Iterable[int]] = ..., sprite: _Optional[_Union[ProjectorConfig.Sprite, _Mapping]] = ..., tensor_path: _Optional[str] = ...) -> None: ...
    MODEL_CHECKPOINT_PATH_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    MODEL_CHECKPOINT_DIR_FIELD_NUMBER: _ClassVar[int]
    model_checkpoint_path: str
    embeddings: _containers.RepeatedCompositeFieldContainer[ProjectorConfig.Embedding]
    model_checkpoint_dir: str
    def __init__(self, model_checkpoint_path: _Optional[str] = ..., embeddings: _Optional[_Iterable[_Union[ProjectorConfig.Embedding, _Mapping]]] = ..., model_checkpoint_dir: _Optional[str] = ...) -> None: ...
