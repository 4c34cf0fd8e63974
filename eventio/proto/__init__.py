"""The message classes of event files, wire-compatible with TensorFlow's.

Each group of messages is loaded when one of its names is first used.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from eventio.proto.event_pb2 import *
    from eventio.proto.graph_pb2 import *
    from eventio.proto.memory_pb2 import *
    from eventio.proto.runtime_pb2 import *
    from eventio.proto.summary_pb2 import *
    from eventio.proto.tensor_pb2 import *
    from eventio.proto.trace_pb2 import *
    from eventio.proto.transfer_pb2 import *

_NAMES = {
    "event_pb2": """
        Event SourceMetadata LogMessage SessionLog TaggedRunMetadata
    """,
    "graph_pb2": """
        GraphDef NodeDef AttrValue NameAttrList VersionDef FunctionDefLibrary FunctionDef
        GradientDef RegisteredGradient OpDef OpDeprecation OpList FullTypeId FullTypeDef
        GraphDebugInfo
    """,
    "memory_pb2": """
        AllocationDescription TensorDescription MemoryLogStep MemoryLogTensorAllocation
        MemoryLogTensorDeallocation MemoryLogTensorOutput MemoryLogRawAllocation
        MemoryLogRawDeallocation
    """,
    "runtime_pb2": """
        DeviceAttributes DeviceLocality LocalLinks InterconnectLink KernelDef KernelList ApiDef
        ApiDefs VariableDef VariableSynchronization VariableAggregation SaveSliceInfoDef
        ReaderBaseState IteratorStateMetadata
    """,
    "summary_pb2": """
        Summary HistogramProto DataClass SummaryMetadata SummaryDescription
    """,
    "tensor_pb2": """
        DataType TensorShapeProto TensorProto ResourceHandleProto VariantTensorDataProto
        TensorSliceProto
    """,
    "trace_pb2": """
        RunMetadata SessionMetadata StepStats DeviceStepStats NodeExecStats NodeOutput
        AllocatorMemoryUsed AllocationRecord MemoryStats CostGraphDef
    """,
    "transfer_pb2": """
        GraphTransferInfo GraphTransferNodeInfo GraphTransferConstNodeInfo
        GraphTransferNodeInput GraphTransferNodeInputInfo GraphTransferNodeOutputInfo
        GraphTransferGraphInputNodeInfo GraphTransferGraphOutputNodeInfo
        RemoteFusedGraphExecuteInfo
    """,
}

if not TYPE_CHECKING:
    _by_module = {module: names.split() for module, names in _NAMES.items()}
    __getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_by_module)
