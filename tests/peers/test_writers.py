"""torch, tensorboardX and TensorFlow: their files in our reader, and ours beside theirs."""

import inspect
import io
import json
import os

import numpy as np
import PIL.Image
import pytest

import eventio
from eventio import SummaryWriter
from tests.peers.server import LOADERS, finish, tensorboard
from tests.support import event_files, log_every_method, read_all

pytestmark = pytest.mark.full


def test_arguments_have_torchs_names_and_order():
    from torch.utils.tensorboard import SummaryWriter as TorchWriter

    methods = [x for x in vars(TorchWriter) if x[0] != "_"] + ["__init__", "_get_file_writer"]
    assert len(methods) > 20
    for name in methods:
        theirs = inspect.signature(getattr(TorchWriter, name)).parameters
        ours = inspect.signature(getattr(SummaryWriter, name)).parameters
        assert [x for x in ours if ours[x].kind == ours[x].POSITIONAL_OR_KEYWORD] == list(theirs), (
            name
        )
        for x in theirs.keys() - {"bins", "dataformats", "metric_dict"}:
            assert ours[x].default == theirs[x].default, (name, x)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """One script, under torch's writer and under ours."""
    import matplotlib.pyplot
    import onnx
    import torch
    from torch.utils.tensorboard import SummaryWriter as TorchWriter

    folder = tmp_path_factory.mktemp("pair")
    text = '<ir_version: 8, opset_import: ["" : 18]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(text), folder / "g.onnx")
    for name, writer_class in (("torch", TorchWriter), ("ours", SummaryWriter)):
        with writer_class(str(folder / name)) as writer:
            log_every_method(writer, torch.as_tensor)
            figure = matplotlib.pyplot.figure(figsize=(2, 2))
            figure.gca().plot([0, 1])
            writer.add_figure("figure", figure, 0)
            if name == "ours":  # torch's needs an old moviepy, and writes nothing without it
                writer.add_video("video", torch.zeros(1, 2, 3, 4, 4), 0)
            writer.add_tensor("tensor", torch.tensor([1.5, -2], dtype=torch.bfloat16), 0)
            writer.add_graph(torch.nn.Sequential(torch.nn.Linear(3, 2)), torch.ones(1, 3))
        for method in ("multilinechart", "marginchart"):
            with writer_class(str(folder / name / method)) as writer:
                getattr(writer, f"add_custom_scalars_{method}")(["a", "b", "c"], f"{name} {method}")
        with writer_class(str(folder / name / "onnx")) as writer:
            writer.add_onnx_graph(str(folder / "g.onnx"))
    return folder, finish(folder)


@pytest.mark.parametrize("load_fast", LOADERS)
def test_tensorboard_serves_the_same_for_both(pair, load_fast):
    def pixels(run, tag):
        image = PIL.Image.open(io.BytesIO(server.media("images", run, tag)[0]))
        return np.asarray(image.convert("RGB"), int)

    def served(run):
        def histogram(tag):
            steps = server.get("histograms/histograms", run=run, tag=tag)
            return [
                np.float32([row[1:] for row in rows if row[2]]).tolist() for _, _, rows in steps
            ]

        def mesh(part):
            return server.fetch(
                "mesh/data", run=run, tag="shape", content_type=part, sample=0, step=0
            )

        note = "note" if run == "ours" else "note/text_summary"
        curves = [
            server.get("pr_curves/pr_curves", run=run, tag=x)[run][0] for x in ("pr", "pr_raw")
        ]
        return {
            "scalars": [server.scalars(run, tag) for tag in ("loss", "tensor_loss")],
            "sub-runs": [server.scalars(f"{run}/pair_{key}", "pair") for key in "ab"],
            "histograms": [histogram(tag) for tag in ("weights", "raw")],
            "images": [pixels(run, tag).tolist() for tag in ("image", "grid", "figure")],
            "text": "<strong>bold</strong>"
            in server.get("text/text", run=run, tag=note)[0]["text"],
            "curves": [{**curve, "wall_time": 0} for curve in curves],
            "mesh": [mesh(part) for part in ("VERTEX", "FACE", "COLOR")],
            "hparams": server.hparams()[f"{run}/trial"],
            "vectors": server.fetch("projector/tensor", run=run, name="default:00000"),
            "labels": server.fetch("projector/metadata", run=run, name="default:00000"),
            "graph": b"Linear[0]" in server.fetch("graphs/graph", run=run)[0],
            "onnx": b'op: "Relu"' in server.fetch("graphs/graph", run=f"{run}/onnx")[0],
        }

    with tensorboard(pair[0], load_fast, pair[1]) as server:
        theirs, ours = served("torch"), served("ours")
        for name in theirs:
            assert ours[name] == theirs[name], name
            assert ours[name]
        clips = (
            np.frombuffer(server.media("audio", x, "tone")[0], "<i2") for x in ("torch", "ours")
        )
        np.testing.assert_allclose(*clips, atol=1)  # torch truncates where we round
        assert (pixels("torch", "boxes") == pixels("ours", "boxes")).mean() > 0.85
        layout = {x["title"]: x["chart"] for x in server.get("custom_scalars/layout")["category"]}
        assert all(
            layout[f"ours {x}"] == layout[f"torch {x}"] for x in ("multilinechart", "marginchart")
        )


def test_torchs_files_read_as_ours_do(pair):
    theirs, ours = (
        {x.tag: x for x in eventio.read(pair[0] / run, runs=".")} for run in ("torch", "ours")
    )
    for tag in ("loss", "tensor_loss", "raw", "pr", "shape", "tensor", "custom_scalars__config__"):
        theirs[tag].wall_time = ours[tag].wall_time
        assert theirs[tag] == ours[tag]
    assert theirs["note/text_summary"].text == ours["note"].text
    np.testing.assert_array_equal(theirs["grid"].to_numpy(), ours["grid"].to_numpy())
    first, second = eventio.load_embeddings(pair[0])
    assert (first.vectors.tolist(), first.labels) == (second.vectors.tolist(), second.labels)


def test_torchs_hparams_join_their_run(tmp_path):
    from torch.utils.tensorboard import SummaryWriter as TorchWriter

    for run, calls in (("single", [1]), ("loop", [2, 3])):
        with TorchWriter(tmp_path / run) as writer:
            writer.add_scalar("loss", 0.5, 9)
            for number in calls:
                writer.add_hparams({"n": number}, {"best": number})
    found = eventio.load_hparams(tmp_path)
    assert (found["single"], len(found), "loop" in found) == ({"n": 1}, 3, False)
    table = eventio.load_scalars(tmp_path, runs="single*")
    assert table.to_pandas(hparams=True).n.tolist() == [1, 1]
    assert eventio.load_hparams(tmp_path, runs="single") == {"single": {"n": 1}}
    assert table.compare().rows == [
        {"run": "single", "best": 1, "best step": 0, "loss": 0.5, "loss step": 9}
    ]


def test_tensorboardx_files(tmp_path):
    import tensorboardX

    with tensorboardX.SummaryWriter(tmp_path) as writer:
        writer.add_hparams({"lr": 0.5}, {"m": 1})
        writer.add_scalar("s", 0.25, 1)
        writer.add_histogram("h", np.arange(9), 2)
        writer.add_image("i", np.full((3, 2, 4), 7, np.uint8), 3)
        writer.add_audio("a", np.full(80, 0.5), 4, 8000)
        writer.add_text("t", "é", 5)
    scalar, histogram, image, audio, text = eventio.read(tmp_path, runs=".")
    assert (scalar.value, histogram.counts.sum(), histogram.sum, text.text) == (0.25, 9, 36, "é")
    assert image.to_numpy().tolist() == [[[7] * 3] * 4] * 2
    assert (audio.sample_rate, audio.to_numpy().mean()) == (8000, pytest.approx(0.5, abs=1e-4))
    assert eventio.load_hparams(tmp_path) == {".": {"lr": 0.5}}


def test_tensorflows_files(tmp_path):
    import tensorflow as tf

    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        tf.summary.scalar("s", 0.25, 1)
        tf.summary.histogram("h", tf.range(9), 2, buckets=4)
        tf.summary.image("i", np.full((2, 2, 4, 3), 7, np.uint8), 3)
        tf.summary.audio("a", np.full((1, 80, 2), 0.5, np.float32), 8000, 4)
        tf.summary.text("t", [["a", "b"]], 5)
        tf.summary.write("w", tf.constant([1.5], tf.bfloat16), 6)
        tf.summary.flush()
    scalar, histogram, _, image, audio, text, tensor = eventio.read(tmp_path)
    assert (scalar.value, histogram.edges.tolist(), histogram.count) == (0.25, [0, 2, 4, 6, 8], 9)
    assert (image.index, image.width, image.to_numpy().min()) == (1, 4, 7)
    assert (audio.sample_rate, audio.to_numpy().tolist()) == (8000, [[0.5, 0.5]] * 80)
    assert (text.text.splitlines()[-1], tensor.array.tolist()) == ("| a | b |", [1.5])


def test_tensorflow_reads_ours(pair):
    import tensorflow as tf

    path = event_files(pair[0] / "ours")[0]
    theirs = [x.SerializeToString() for x in tf.compat.v1.train.summary_iterator(str(path))]
    assert [eventio.proto.Event.FromString(x) for x in theirs] == list(eventio.read_events(path))
    assert len(theirs) > 20


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_tfrecord_files_both_ways(tmp_path, compression):
    import tensorflow as tf

    payloads = [b"", b"one", bytes(100_000)]
    with (
        tf.io.TFRecordWriter(str(tmp_path / "theirs"), compression) as theirs,
        eventio.tfrecord.RecordWriter(tmp_path / "ours", compression.lower() or None) as ours,
    ):
        for payload in payloads:
            theirs.write(payload)
            ours.write(payload)
    assert list(eventio.tfrecord.read_records(tmp_path / "theirs")) == payloads
    assert [
        x.numpy() for x in tf.data.TFRecordDataset(str(tmp_path / "ours"), compression)
    ] == payloads


def test_public_graphs_and_traces_have_tensorflows_nodes(shared):
    import tensorflow as tf

    v1, compared = tf.compat.v1, 0

    def outline(nodes):
        return [(x.name, x.op, list(x.input), x.device, sorted(x.attr)) for x in nodes]

    def check(graph, message):
        nonlocal compared
        found = [
            (
                x.name,
                x.op,
                x.inputs + ["^" + y for y in x.control_inputs],
                x.device,
                list(dict(x.attrs)),
            )
            for x in graph
        ]
        assert found == outline(message.node)
        library = {x.signature.name: outline(x.node_def) for x in message.library.function}
        assert {
            name: outline(y.proto for y in x.nodes) for name, x in graph.functions.items()
        } == library
        for node, theirs in zip(graph, message.node, strict=True):
            if "value" in theirs.attr and theirs.attr["value"].HasField("tensor"):
                np.testing.assert_array_equal(
                    node.attrs["value"], tf.make_ndarray(theirs.attr["value"].tensor)
                )
        compared += 1

    def check_trace(trace, data):
        message = v1.RunMetadata.FromString(data)
        timed = [
            (x.device, y.node_name, y.all_end_rel_micros)
            for x in message.step_stats.dev_stats
            for y in x.node_stats
        ]
        assert [(op.device, op.name, op.duration_micros) for op in trace.ops] == timed
        assert len(trace.cost_graph.node) == len(message.cost_graph.node)
        partitions = list(zip(trace.partition_graphs, message.partition_graphs, strict=True))
        for ours, theirs in zip(trace.function_graphs, message.function_graphs, strict=True):
            check(ours.pre_optimization, theirs.pre_optimization_graph)
            check(ours.post_optimization, theirs.post_optimization_graph)
            partitions += zip(ours.partitions, theirs.partition_graphs, strict=True)
        for ours, theirs in partitions:
            check(ours, theirs)
        return message

    for path in filter(os.path.isfile, shared.rglob("*tfevents*")):
        values = iter(read_all(path, kinds=["graph", "run_metadata"])[0])
        for written in (
            ()
            if "wrong" in str(path) or "smdebug" in str(path)
            else v1.train.summary_iterator(str(path))
        ):
            if written.graph_def:
                check(next(values), v1.GraphDef.FromString(written.graph_def))
            elif written.meta_graph_def:
                check(next(values), v1.MetaGraphDef.FromString(written.meta_graph_def).graph_def)
            elif written.HasField("tagged_run_metadata"):
                check_trace(next(values), written.tagged_run_metadata.run_metadata)
            for value in written.summary.value:
                plugin = value.metadata.plugin_data.plugin_name
                if plugin == "graph_keras_model":
                    assert next(values).keras_model == json.loads(value.tensor.string_val[0])
                elif plugin.startswith("graph_run_metadata"):
                    for function in check_trace(
                        next(values), value.tensor.string_val[0]
                    ).function_graphs:
                        check(next(values), function.pre_optimization_graph)
        assert next(values, None) is None
    assert compared > 30


def test_tensorflows_graph_is_accepted(writer, last):
    import tensorflow as tf

    graph = tf.function(lambda x: x * 2).get_concrete_function(tf.TensorSpec([None, 3])).graph
    writer.add_graph(graph.as_graph_def(add_shapes=True))
    assert last()["mul"].output_shapes == [(None, 3)]
