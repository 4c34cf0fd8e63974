import importlib
import itertools
import pickle
import pkgutil
import re

import pytest

from eventio import proto
from tests.support import python

DROPPED_BY_TENSORFLOW = {"RemoteFusedGraphExecuteInfo", "IteratorStateMetadata"}


def outline(descriptor):
    """Everything that the wire and the text format depend on."""

    def field(x):
        inner = x.message_type or x.enum_type
        repeated = x.is_repeated if hasattr(x, "is_repeated") else x.label == 3
        oneof = x.containing_oneof and x.containing_oneof.name
        oneof = None if oneof == "_" + x.name else oneof
        return x.name, x.type, repeated, inner and inner.full_name.partition(".")[2], oneof

    if hasattr(descriptor, "values"):
        return {value.name: value.number for value in descriptor.values}
    nested = {x.name: outline(x) for x in [*descriptor.nested_types, *descriptor.enum_types]}
    return {x.number: field(x) for x in descriptor.fields}, nested


def test_every_framework_message_is_there(shared):
    names = re.findall(
        r"type ([A-Za-z]+) struct", (shared / "reference/framework-messages.txt").read_text()
    )
    assert len(names) == 57
    assert [getattr(proto, name).DESCRIPTOR.name for name in names] == names
    assert proto.RunMetadata.FunctionGraphs().HasField("pre_optimization_graph") is False


@pytest.mark.full
def test_fields_equal_tensorflows():
    from google.protobuf import descriptor_pool
    from tensorflow.core import framework

    for module in pkgutil.iter_modules(framework.__path__):
        importlib.import_module(f"{framework.__name__}.{module.name}")
    pool = descriptor_pool.Default()
    for name in set(proto.__all__) - DROPPED_BY_TENSORFLOW:
        ours = getattr(proto, name).DESCRIPTOR
        find = pool.FindEnumTypeByName if hasattr(ours, "values") else pool.FindMessageTypeByName
        assert outline(ours) == outline(find(f"tensorflow.{name}")), name


def test_messages_that_tensorflow_dropped():
    assert (
        proto.IteratorStateMetadata(version="v", keys=["k"]).SerializeToString()
        == b"\n\x01v\x12\x01k"
    )
    data = b"\n\x00\x12\x01i\x1a\x01o\x22\x01e\x2a\x01p\x32\x02\x08\x01\x3a\x04\x08\x03\x12\x00"
    info = proto.RemoteFusedGraphExecuteInfo.FromString(data)
    info.DiscardUnknownFields()
    assert info.SerializeToString() == data


def test_unknown_fields_survive_a_round_trip():
    unknown = b"\xc2\x3e\x03new"
    for type_ in (getattr(proto, name) for name in proto.__all__):
        if isinstance(type_, type):
            assert (
                pickle.loads(pickle.dumps(type_.FromString(unknown))).SerializeToString() == unknown
            )


def test_messages_load_only_when_used():
    code = """
        eventio.proto.Event
        print(sorted(name for name in sys.modules if name.startswith("eventio.proto.")))
    """
    assert re.findall(r"(\w+)_pb2", python(code).stdout) == ["event", "summary", "tensor"]


@pytest.mark.full
@pytest.mark.parametrize("position", range(4))
def test_loads_beside_the_peers(position):
    imports = [
        "import tensorflow",
        "import tensorboard.compat.proto.event_pb2",
        "import tensorboardX",
    ]
    imports = list(next(itertools.islice(itertools.permutations(imports), position, None)))
    imports.insert(position, "from eventio.proto import *; import eventio.proto.plugins_pb2")
    assert (
        python("\n".join([*imports, "print(Event.DESCRIPTOR.full_name)"])).stdout
        == "eventio.Event\n"
    )
