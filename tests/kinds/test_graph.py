import json
import pickle
import shutil
import subprocess

import numpy as np
import pytest

import eventio
from eventio import Graph, Node, OpStats, RunMetadata, Shape, proto
from tests.support import event, tensor, warns_once, write_log

NASTY = 'a"];b[label="<b>\\N&lt;\x1b'


def test_hand_built_graph_round_trip(writer, last):
    attrs = {"units": 3, "rate": 0.5, "on": True, "mode": "same", "strides": [1, 2], "raw": b"\xff"}
    shapes = [("batch", None, 3), None, ()]
    nodes = [
        Node("x", "Input", output_shapes=shapes),
        Node("net/fc", "Dense", "x:1", control_inputs=["x"], device="/cpu:0", attrs=attrs),
        Node("w", "Const", attrs={"value": np.eye(2), "shape": Shape((2, 2))}),
    ]
    writer.add_graph(Graph(nodes))
    graph = pickle.loads(pickle.dumps(last()))
    assert graph.nodes == nodes
    assert graph["x"].output_shapes == [Shape((None, None, 3), ("batch", "", "")), Shape(None), ()]
    assert list(map(str, graph["x"].output_shapes)) == ["[batch=?, ?, 3]", "[...]", "[]"]
    dense = graph["net/fc"]
    assert (dense.op, dense.inputs, dense.control_inputs) == ("Dense", ["x:1"], ["x"])
    assert (dense.device, dict(dense.attrs)) == ("/cpu:0", attrs)
    assert graph["w"].attrs["value"].tolist() == [[1, 0], [0, 1]]
    with pytest.raises(eventio.UnknownNameError, match="net/fc"):
        graph["net/fx"]


def test_later_graph_gets_a_higher_step(tmp_path):
    for name in "ab":
        eventio.SummaryWriter(tmp_path).add_graph(Graph([Node(name, "Op")]))
    assert [(x.step, x.nodes[0].name) for x in eventio.read(tmp_path)] == [(0, "a"), (1, "b")]


def test_remote_fused_graph(writer, last):
    default = {"dtype": "DT_FLOAT", "shape": {"dim": [{"size": 1}, {"size": -1}]}}
    info = proto.RemoteFusedGraphExecuteInfo(
        remote_graph={"node": [{"name": "inner", "op": "Relu"}]},
        executor_name="hexagon",
        graph_input_node_name=["in"],
        graph_output_node_name=["out"],
        default_graph_input_tensor_shape=[default],
    )
    attrs = {"serialized_remote_fused_graph_execute_info": info.SerializeToString()}
    writer.add_graph(
        Graph([Node("fused", "RemoteFusedGraphExecute", attrs=attrs), Node("b", "Op")])
    )
    remote = last()["fused"].remote_graph
    assert (remote.graph["inner"].op, remote.executor) == ("Relu", "hexagon")
    assert (remote.inputs, remote.outputs) == (["in"], ["out"])
    assert (remote.default_input_shapes, remote.default_output_shapes) == (
        [("float32", (1, None))],
        [],
    )
    assert last()["b"].remote_graph is None


def test_keras_model(tmp_path):
    history = [{"args": [{"config": {"keras_history": ["in", 0, 0]}}]}]
    layers = [
        {"name": "in", "class_name": "InputLayer", "inbound_nodes": []},
        {"name": "new", "class_name": "Dense", "inbound_nodes": history},
        {
            "name": "old",
            "class_name": "Add",
            "inbound_nodes": [[["in", 0, 0, {}], ["new", 0, 0, {}]]],
        },
    ]
    model = {"class_name": "Functional", "config": {"layers": layers}}
    value = tensor(
        "keras", "DT_STRING", [], "graph_keras_model", string_val=[json.dumps(model).encode()]
    )
    (graph,) = eventio.read(write_log(tmp_path, [event(0, value)]))
    assert graph.keras_model == model
    assert [node.inputs for node in graph] == [[], ["in"], ["in", "new"]]


def test_trace_round_trip(writer, last):
    ops = [
        OpStats("a", 100, 50, "cpu", 8, "MatMul"),
        OpStats("b", 120, 50, "cpu"),
        OpStats("c", 150, 5, "cpu"),
    ]
    with warns_once("cpu as /device:CPU:0"):
        writer.add_run_metadata(RunMetadata(ops), "step 1", 1)
    trace = pickle.loads(pickle.dumps(last()))
    assert (trace.tag, trace.step, trace.devices) == ("step 1", 1, {"/device:CPU:0": (105, 8)})
    assert trace.ops[0] == OpStats("a", 100, 50, "/device:CPU:0", 8, "MatMul")
    process, a, b, c = trace.to_chrome_trace()["traceEvents"]
    assert process["args"] == {"name": "/device:CPU:0"}
    assert (a["ph"], a["name"], a["ts"], a["dur"]) == ("X", "a", 100, 50)
    assert a["tid"] == c["tid"] != b["tid"]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_names_stay_text_in_dot():
    dot = Graph([Node(NASTY, "Op"), Node("b", "Op", [NASTY + ":1", "missing"])]).to_dot()
    drawn = json.loads(
        subprocess.run(["dot", "-Tjson"], input=dot, capture_output=True, text=True).stdout
    )
    texts = [x["text"] for node in drawn["objects"] for x in node["_ldraw_"] if "text" in x]
    assert texts == [NASTY.replace("\x1b", "\\x1b"), "Op", "b", "Op", "missing"]
    assert len(drawn["edges"]) == 2


def test_onnx(writer, last, tmp_path):
    onnx = pytest.importorskip("onnx")
    text = """
        <ir_version: 8, opset_import: ["" : 18]>
        net (float[N, 2] x) => (float[N, 1] y) <float[2, 2] w = {1, 2, 3, 4}> {
            h = MatMul(x, w)
            a, b = Split <axis = 1, num_outputs = 2> (h)
            y = Relu(b)
        }
    """
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    writer.add_onnx_graph(onnx_model_file=tmp_path / "net.onnx")
    graph = last()
    assert (graph["MatMul"].inputs, graph["Relu"].inputs) == (["x", "w"], ["Split:1"])
    assert str(graph["MatMul"].output_shapes[0]) == "[N=?, 2]"
    assert graph["Split"].attrs["axis"] == 1
