import copy
import inspect
import math
import os

import numpy as np
import pytest

import eventio
from eventio import Limits, SummaryWriter
from tests.support import (
    cases,
    event,
    event_files,
    log_every_method,
    posix_only,
    python,
    read_all,
    scalar,
    steps_in,
    warns_once,
    write_log,
)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    ("method", "arguments", "cause"),
    [
        ("add_scalar", ["high", 0], "'high'"),
        ("add_scalar", [None, 0], "None"),
        ("add_scalar", [np.ones(3), 0], r"shape \(3,\)"),
        ("add_scalar", [1j, 0], "real number"),
        ("add_scalar", [10**400, 0], "float64"),
        ("add_scalar", [1.0, 2**63], "int64"),
        ("add_scalar", [1.0, math.nan], "int64"),
        ("add_scalar", [1.0, "soon"], "step"),
        ("add_scalar", [1.0, 0, "now"], "walltime"),
        ("add_scalars", [{"a": 1, "b": "high"}], "'high'"),
        ("add_series", [[1, 2], [0]], "2 values and 1 steps"),
        ("add_series", [[1], [2**63]], "int64"),
        ("add_image", [np.zeros((1, 1, 3, 4, 4))], "CHW"),
        ("add_image", [np.zeros((5, 6, 7))], "channels"),
        ("add_image", [np.zeros((3, 6)), 0, None, "CHW"], "dataformats"),
        ("add_image", [[[1, 2], [3]]], "array"),
        ("add_histogram", [["a"]], "real numbers"),
        ("add_histogram", [[1], 0, "best"], "tensorflow"),
        ("add_audio", [np.zeros((2, 2, 50))], "channels"),
        ("add_text", [None], "string"),
        ("add_scalar", [1.0, "²"], "step"),
        ("add_tensor", [np.empty((0, 10**9))], "record_bytes"),
        ("add_figure", [3], "Figure"),
        ("add_mesh", [[1, 2, 3]], "batch"),
        ("add_pr_curve", [[0, 1, 1], [0.5, 0.5]], "one for each"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(
    tmp_path, background, method, arguments, cause
):
    with SummaryWriter(tmp_path, background=background) as writer:
        with pytest.raises(eventio.InputError, match=f"tag 'mine'.*{cause}"):
            getattr(writer, method)("mine", *arguments)
        writer.add_scalar("mine", 1)
    values, damage = read_all(tmp_path)
    assert ([(x.run, x.tag, x.step) for x in values], damage) == ([(".", "mine", 0)], [])


def test_log_writes_all_or_nothing(writer, tmp_path):
    writer.log({"a": 1.0, "b": 1.0}, 0)
    with pytest.raises(ValueError, match="tag 'b'"):
        writer.log({"a": 1.0, "c": "text", "b": 10**400}, 9)
    writer.log({"a": 1.0})
    assert steps_in(tmp_path) == [0, 0, 1]


def test_log_takes_whatever_a_dict_of_metrics_holds(writer, tmp_path):
    metrics = {
        "n": "1.5",
        "none": None,
        "s": "warm-up",
        "x": {"h": np.ones(3)},
        "names": ["a", "b"],
    }
    for step in range(2):
        writer.log(metrics, step)
    number, phase, histogram, names = eventio.read(tmp_path, steps=range(1, 2))
    assert (number.value, phase.text, names.text) == (1.5, "warm-up", "['a', 'b']")
    assert (histogram.tag, histogram.count) == ("x/h", 3)


def test_nan_walltime_is_replaced(writer, last):
    writer.add_scalar("a", 1.0, 0)
    with warns_once("walltime"):
        writer.add_scalar("a", 1.0, 1, math.nan)
    assert last().wall_time > 1e9


@pytest.mark.parametrize("background", [False, True])
def test_writer_refuses_what_the_reader_would(tmp_path, background):
    with SummaryWriter(tmp_path, background=background, limits=Limits(record_bytes=2000)) as writer:
        with pytest.raises(eventio.InputError, match="record_bytes"):
            writer.add_image("big", np.random.default_rng(0).random((64, 64)))
        with pytest.raises(eventio.InputError, match="record_bytes"):
            writer.add_text("big", "x" * 2000)
    assert read_all(tmp_path) == ([], [])


def test_without_a_step_a_value_follows_its_tag(tmp_path):
    write_log(tmp_path, [scalar("a", step, 0) for step in (*range(90), 5)])
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("a", 1.0)
        writer.add_scalar("a", 1.0, 200)
        writer.log({"a": 1.0, "b": 1.0})
        writer.add_series("b", [1, 2])
        writer.add_scalar("b", 1.0)
    assert steps_in(tmp_path)[91:] == [90, 200, 201, 0, 1, 2, 3]


def test_second_kind_gets_a_tag_of_its_own(tmp_path):
    with SummaryWriter(tmp_path) as writer, warns_once("'x/histogram'"):
        for step in (0, 1):
            writer.add_scalar("x", 1.0, step)
            writer.add_histogram("x", [1], step)
    with SummaryWriter(tmp_path) as writer, warns_once("'x/text'"):
        writer.add_text("x", "resumed", 2)
    assert [x.tag for x in eventio.read(tmp_path)] == ["x", "x/histogram"] * 2 + ["x/text"]


def test_numbers_load_neither_numpy_nor_pillow(tmp_path):
    code = """
        writer = eventio.SummaryWriter(args[0])
        writer.add_scalar("a", 1.0)
        writer.log({"a": 1e300, "b": 2})
        writer.close()
        print(sorted({"numpy", "PIL", "typer", "rich", "fsspec", "torch"} & set(sys.modules)))
    """
    assert [python(code, tmp_path).stdout for _ in range(2)] == ["[]\n"] * 2
    assert steps_in(tmp_path, tags="a") == [0, 1, 2, 3]


def test_background_writes_the_same(tmp_path):
    for background in (False, True):
        with SummaryWriter(tmp_path / str(background), background=background) as writer:
            log_every_method(writer)
    direct, deferred = (list(eventio.read(tmp_path / str(x))) for x in (False, True))
    for value in direct + deferred:
        value.wall_time = 0
    assert direct == deferred


def test_constructor_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SummaryWriter(logdir="none", write_to_disk=False) as silent:
        log_every_method(silent)
    assert os.listdir() == []
    writer = SummaryWriter(comment="_try", filename_suffix=".mine")
    assert writer.get_logdir() == writer.log_dir == os.path.join("runs", *os.listdir("runs"))
    assert writer.log_dir.endswith("_try")
    assert event_files(writer.log_dir)[0].suffix == ".mine"
    with pytest.raises(eventio.StorageError, match="cannot write"):
        SummaryWriter(event_files(writer.log_dir)[0])


def test_descriptions(writer, tmp_path):
    writer.add_scalar("a", 1, 0, display_name="A", summary_description="about a")
    writer.add_scalar("a", 1, 0, None, "A", "about a")  # as tensorboardX orders them
    for written in list(eventio.read_events(tmp_path))[1:]:
        metadata = written.summary.value[0].metadata
        assert (metadata.display_name, metadata.summary_description, metadata.data_class) == (
            "A",
            "about a",
            1,
        )


def test_ready_made_messages(writer, tmp_path):
    foreign = pytest.importorskip("tensorboardX.proto.summary_pb2")
    writer.file_writer.add_summary(foreign.Summary(value=[{"tag": "a", "simple_value": 2}]), 7)
    writer._get_file_writer().add_event(scalar("b", 3, 1, time=5))
    writer.add_scalar("a", 1)
    with pytest.raises(eventio.InputError, match="expected a Summary, got Event"):
        writer.file_writer.add_summary(event(0))
    values = list(eventio.read(tmp_path))
    assert [(x.tag, x.step) for x in values] == [("a", 7), ("b", 3), ("a", 8)]
    assert values[1].wall_time == 5


@posix_only
@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("keys", cases([300], [2000]))
def test_add_scalars_with_more_keys_than_open_files(tmp_path, background, keys):
    code = """
        import resource, threading
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        with eventio.SummaryWriter(args[0], background=args[1] == "True") as writer:
            for step in range(2):
                writer.add_scalars("a/b", {f"k{n}": n for n in range(int(args[2]))}, step)
            assert threading.active_count() < 10
    """
    python(code, tmp_path, background, keys)
    table = eventio.load_scalars(tmp_path)
    assert {key: x.values.tolist() for key, x in table.items()} == {
        (f"a_b_k{n}", "a/b"): [n, n] for n in range(keys)
    }
    assert len(event_files(tmp_path / "a_b_k7")) == 1


@pytest.mark.parametrize(
    "name", ["../x", "/etc/x", "a/../../../x", "..", "..\\x", "C:\\x", "x" * 300, "a\0"]
)
def test_nothing_is_written_outside_the_folder(tmp_path, name):
    folder = tmp_path / "deep/down/logs"
    with SummaryWriter(folder) as writer:
        writer.add_scalars(name, {name: 1}, 0)
        writer.add_hparams({"a": 1}, {"m": 1}, run_name=name)
        writer.add_embedding(np.eye(2), tag=name)
    assert all(folder in path.parents for path in tmp_path.rglob("*") if path.is_file())
    assert len(eventio.load_scalars(folder)) == 2
    assert [value.tag for value in eventio.load_embeddings(folder)] == [name]


def test_steps_go_on_from_the_purge_step_and_across_copies(tmp_path):
    write_log(tmp_path, [scalar("a", step, 0) for step in range(10)])
    writer = SummaryWriter(tmp_path, purge_step=5)
    writer.add_scalar("a", 1)
    for each in (copy.copy(writer), copy.deepcopy(writer), copy.deepcopy(writer)):
        each.add_scalar("a", 1)
    assert eventio.load_scalars(tmp_path)[".", "a"].steps.tolist() == list(range(9))


def test_masked_values_are_nan(writer, tmp_path):
    masked = np.ma.array([1, 99], mask=[False, True])
    writer.add_scalar("a", masked[1])
    writer.add_series("a", masked)
    np.testing.assert_array_equal(
        [x.value for x in eventio.read(tmp_path)], [math.nan, 1, math.nan]
    )


@pytest.mark.parametrize("method", ["add_histogram", "add_image", "add_images", "add_audio"])
def test_complex_numbers_warn(writer, last, method):
    with warns_once("real part"):
        getattr(writer, method)("a", np.full((2, 2), 1 + 5j))
    assert last().max == 1 if method == "add_histogram" else last().to_numpy().min() > 0.99


def test_oddities_that_torch_accepts(writer, tmp_path):
    counts = {1: 2, 2: 3}
    writer.add_histogram_raw(
        "a", 0, 2, 5, None, None, counts.keys(), counts.values(), "-9007199254740993"
    )
    writer.add_histogram("b", [5e-324, 1e-323], 0, bins=10, max_bins=math.inf)
    writer.add_series("c", [16_777_217, 0.5])
    writer.add_embedding(np.eye(2), [range(2)] * 2, global_step="best", metadata_header=["x", "y"])
    raw, tiny, exact, _ = eventio.read(tmp_path)
    assert (raw.step, raw.counts.tolist(), tiny.count, exact.value) == (
        -(2**53) - 1,
        [2, 3],
        2,
        2**24 + 1,
    )
    assert [(x.tag, x.labels[0]) for x in eventio.load_embeddings(tmp_path)] == [
        ("default:best", ["0", "1"])
    ]


def test_every_method_refuses_two_steps(writer, tmp_path):
    refusing = set()
    for name, method in inspect.getmembers(writer, inspect.ismethod):
        parameters = inspect.signature(method).parameters
        if "global_step" in parameters:
            needed = [x for x in parameters.values() if x.default is x.empty]
            arguments = {x.name: "a" for x in needed if x.kind is x.POSITIONAL_OR_KEYWORD}
            with pytest.raises(eventio.InputError, match="global_step and step are the same"):
                method(**arguments, global_step=0, step=2)
            refusing.add(name)
    assert refusing >= {"log", "add_scalar", "add_hparams", "add_embedding"}
    assert not list(eventio.read(tmp_path))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.log({"a": 1}, 1, step=2),
        lambda x: x.add_hparams({"lr": 1}, run_name="a", name="b"),
        lambda x: x.add_hparams({"lr": 1}, {}, "a", name="b"),
        lambda x: x.add_hparams({"lr": 1}, {}, "a", 1, global_step=2),
        lambda x: x.add_scalar("a", 1, 0, None, "A", display_name="B"),
        lambda x: x.add_scalar("a", 1, 0, None, "", "A", summary_description="B"),
        lambda x: x.add_onnx_graph(prototxt="a", onnx_model_file="b"),
        lambda x: x.add_video(
            "a", np.zeros((1, 2, 3, 5, 3)), 0, 4, 1, "NTHWC", dataformats="NTCHW"
        ),
        lambda x: SummaryWriter(x.log_dir, logdir=f"{x.log_dir}/b"),
        lambda x: SummaryWriter(x.log_dir, "", None, 10, 120, "", True, write_to_disk=False),
    ],
)
def test_an_argument_that_is_given_twice_is_refused(writer, tmp_path, call):
    with pytest.raises((eventio.InputError, TypeError), match=r"give one|given both"):
        call(writer)
    assert (len(list(tmp_path.iterdir())), list(eventio.read(tmp_path))) == (1, [])


def test_step_is_another_name_for_global_step(writer, tmp_path):
    class ByKeyword:
        def __getattr__(self, name):
            def call(*arguments, **options):
                method = getattr(writer, name)
                given = inspect.signature(method).bind(*arguments, **options).arguments
                given.pop("global_step", None)
                method(**given, **({} if name == "add_custom_scalars" else {"step": 7}))

            return call

    log_every_method(ByKeyword())
    writer.add_video("video", np.zeros((2, 1, 4, 4)), step=7)
    writer.add_tensor("tensor", [1], step=7)
    writer.add_run_metadata(eventio.RunMetadata(), "trace", step=7)
    values = [*eventio.read(tmp_path), *eventio.load_embeddings(tmp_path)]
    assert {value.step for value in values if value.kind != "custom_scalars"} == {7}
    with pytest.raises(eventio.InputError, match="give one"):
        writer.add_scalar("loss", 1.0, 1, step=2)


def test_tensorboardxs_positional_forms(tmp_path):
    SummaryWriter(tmp_path / "off", "", None, 10, 120, "", False).add_scalar("a", 1)
    with SummaryWriter(None, "", None, 10, 120, "", True, tmp_path, {"disabled": True}) as writer:
        boxes = np.zeros((30, 40, 3)), [[2, 2, 30, 20]], 0, 1.0
        writer.add_image_with_boxes("boxes", *boxes, "HWC", ["cat"])
        writer.add_image_with_boxes("boxes", *boxes, dataformats="HWC", labels=["cat"])
        writer.add_video("video", np.zeros((1, 2, 3, 5, 3)), 0, 4, None, "NTHWC")
        writer.add_hparams({"lr": 0.1}, {"acc": 0.5}, "trial", 7)
    by_position, by_keyword, video, _, metric = eventio.read(tmp_path)
    assert (by_position, video.width, metric.run, metric.step) == (by_keyword, 5, "trial", 7)
    with pytest.raises(eventio.InputError, match="Comet"):
        SummaryWriter(tmp_path, comet_config={"disabled": False})
