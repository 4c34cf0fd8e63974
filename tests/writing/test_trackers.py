"""What W&B, MLflow and ClearML get. Each is offline, and has its home in the test's folder."""

import json
import os
import re
import textwrap

import pytest

import eventio
from tests.compat.test_patch import UNINSTALL
from tests.support import python

pytestmark = pytest.mark.full

OFFLINE = {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_SILENT": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "MLFLOW_TRACKING_URI": "mlruns",
    "DO_NOT_TRACK": "true",
    "CLEARML_OFFLINE_MODE": "1",
}
START = """
    import json, warnings
    import numpy as np

    def refuse_the_network(event, arguments):
        is_internet = event == "socket.connect" and isinstance(arguments[1], tuple)
        if is_internet or event == "socket.getaddrinfo":
            raise OSError("this test is offline")

    sys.addaudithook(refuse_the_network)
    sys.modules["tensorflow"] = None
    warnings.simplefilter("error", eventio.EventIOWarning)

    def log(writer):
        with writer:
            for step in range(4):
                writer.add_scalar("train/loss", step / 4, step)
            writer.add_histogram("weights", np.arange(9.0), 0)
            writer.add_image("image", np.ones((3, 4, 4), "uint8"), 2)
            writer.flush()  # W&B does not go back to this file once it has found a sub-run's
            writer.add_scalars("pair", {"a": 1, "b": 2}, 2)
"""


def result_of(folder, *pieces):
    """Run a program, and return its variable `result`."""
    end = "with open('result.json', 'w') as stream: json.dump(result, stream)"
    code = "\n".join(map(textwrap.dedent, [START, *pieces, end]))
    python(code, cwd=folder, env={**os.environ, **OFFLINE, "HOME": str(folder)})
    return json.loads((folder / "result.json").read_text())


WANDB = """
    import struct, wandb
    from wandb.proto.wandb_internal_pb2 import Record

    def records_in(path):
        # LevelDB's log: blocks of 32 KiB, in which a record may come in pieces.
        with open(path, "rb") as stream:
            data, offset, record = stream.read(), 7, b""
        while offset + 7 <= len(data):
            size, piece = struct.unpack_from("<HB", data, offset + 4)
            record += data[offset + 7 : (offset := offset + 7 + size)]
            offset += -offset % 32768 if -offset % 32768 < 7 else 0
            if piece in (1, 4):
                yield Record.FromString(record)
                record = b""

    def history(make_writer, **options):
        off = dict.fromkeys(["x_disable_stats", "x_disable_meta", "x_disable_machine_info"], True)
        with wandb.init(settings=wandb.Settings(disable_git=True, **off), **options) as run:
            path = run.settings.sync_file
            log(make_writer(f"runs/{run.id}"))
        found = {}
        for record in records_in(path):
            for item in record.history.item:
                key = item.key or ".".join(item.nested_key)
                if not key.startswith("_"):
                    found.setdefault(key.replace(run.id, "run"), []).append(item.value_json)
        return found
"""


def curves(history):
    """The scalars' values, and the names of all else."""
    is_curve = re.compile(r"(loss|_[ab]/pair)$").search
    return {key: x if is_curve(key) else None for key, x in history.items()}


def test_wandb_gets_from_our_writer_what_it_gets_from_torchs(tmp_path):
    code = """
        from torch.utils.tensorboard import SummaryWriter as Torchs
        result = [history(eventio.SummaryWriter)]
        result += [history(x, sync_tensorboard=True) for x in (Torchs, eventio.SummaryWriter)]
        wandb.tensorboard.unpatch()
        wandb.tensorboard.patch(root_logdir="runs")
        result += [history(Torchs), history(lambda x: eventio.SummaryWriter(x, background=True))]
    """
    unasked, torchs, ours, torchs_below, ours_below = map(curves, result_of(tmp_path, WANDB, code))
    assert (unasked, ours, ours_below) == ({}, torchs, torchs_below)
    assert ours_below["run/train/loss"] == ["0", "0.25", "0.5", "0.75"]


def test_wandb_after_patch_with_a_stand_in(tmp_path):
    code = """
        sys.modules["torch"] = None
        eventio.compat.patch()
        from tensorboardX import SummaryWriter
        result = history(SummaryWriter, sync_tensorboard=True)
        wandb.tensorboard.unpatch()
    """
    uninstall = UNINSTALL.replace('"tensorboard", "tensorboardX"', '"tensorboardX",')
    history = result_of(tmp_path, uninstall, WANDB, code)
    assert [x for key, x in history.items() if "loss" in key] == [["0", "0.25", "0.5", "0.75"]]


MLFLOW = """
    for name in "lightning", "pytorch_lightning":
        sys.modules[name] = None  # which saves their import
    import mlflow

    def tracked(writer, **options):
        mlflow.pytorch.autolog(**options)
        with mlflow.start_run() as run:
            writer.add_hparams({"lr": 0.25, "layers": 3}, {"score": 0.5})
            log(writer)
            mlflow.utils.autologging_utils.metrics_queue.flush_metrics_queue()
        data = (client := mlflow.MlflowClient()).get_run(run.info.run_id).data
        histories = {x: client.get_metric_history(run.info.run_id, x) for x in data.metrics}
        points = {key: sorted({(y.step, y.value) for y in x}) for key, x in histories.items()}
        return data.params, points, len(histories.get("train/loss", []))

    import mlflow.utils.autologging_utils.metrics_queue
    folders = map("runs/{}".format, range(99))
    OPTIONS = [{}, {"log_every_n_step": 2}, {"disable": True}]
"""
PARAMS, SCORE = {"lr": "0.25", "layers": "3"}, {"score": [[0, 0.5]]}
CURVES = {"train/loss": [[0, 0.0], [2, 0.5]], "pair": [[2, 1.0], [2, 2.0]]}
IN_MLFLOW = [[PARAMS, SCORE, 0], [PARAMS, SCORE | CURVES, 2], [{}, {}, 0]]


def test_mlflow_gets_from_our_writer_what_it_gets_from_torchs(tmp_path):
    code = """
        from torch.utils.tensorboard import SummaryWriter as Torchs
        result = [[tracked(Torchs(next(folders)), **x) for x in OPTIONS]]
        ours = (eventio.SummaryWriter(x, background=True) for x in folders)
        result += [[tracked(next(ours), **x) for x in OPTIONS]]
        eventio.compat.patch()
        result += [[tracked(Torchs(next(folders)), **x) for x in OPTIONS]]
    """
    assert result_of(tmp_path, MLFLOW, code) == [IN_MLFLOW] * 3


def test_mlflow_with_a_stand_in_and_a_tag_that_it_refuses(tmp_path):
    code = """
        eventio.compat.patch()
        from torch.utils.tensorboard import SummaryWriter
        result = [tracked(SummaryWriter(next(folders)), **x) for x in OPTIONS]
        mlflow.pytorch.autolog(log_every_n_step=1)
        with warnings.catch_warnings(record=True) as caught, mlflow.start_run() as run:
            warnings.simplefilter("always", eventio.TrackerWarning)
            for step in range(2):
                SummaryWriter("refused").log({"top@1": 1, "top1": step}, step)
        assert [x.category for x in caught].count(eventio.TrackerWarning) == 1
        assert mlflow.get_run(run.info.run_id).data.metrics == {"top1": 1}
    """
    assert result_of(tmp_path, UNINSTALL, MLFLOW, code) == IN_MLFLOW
    assert len(list(eventio.read(tmp_path / "refused"))) == 4


CLEARML = """
    with open("clearml.conf", "w") as stream:  # or each task takes ten seconds to close
        stream.write("sdk.development {report_use_subprocess: false, worker.report_period_sec: 1}")
    import clearml
    from clearml.utilities.check_updates import CheckPackageUpdates
    CheckPackageUpdates._package_version_checked = True  # or it asks its makers, offline too

    def reported(make_writer, **frameworks):
        task = clearml.Task.init(
            "project", "task", auto_resource_monitoring=False, auto_connect_streams=False,
            auto_connect_frameworks={"detect_repository": False, **frameworks},
        )
        writer = make_writer(f"runs/{task.id}")
        writer.add_hparams({"lr": 0.25}, {})
        suffix = "/text_summary" if isinstance(writer, eventio.SummaryWriter) else ""
        writer.add_text("note" + suffix, "words", 1)  # to which torch adds that suffix itself
        log(writer)
        folder, parameters = task.get_offline_mode_folder(), task.get_parameters()
        task.close()
        lines = (path := folder / "metrics.jsonl").exists() and path.read_text().splitlines()
        events = [x for line in lines or [] for x in json.loads(line)]
        fields = "type", "metric", "variant", "iter", "value"
        return parameters, sorted([str(x.get(name)) for name in fields] for x in events)
"""


def test_clearml_gets_from_our_writer_what_it_gets_from_torchs(tmp_path):
    code = """
        from torch.utils.tensorboard import SummaryWriter as Torchs
        result = [reported(Torchs), reported(lambda x: eventio.SummaryWriter(x, background=True))]
        eventio.compat.patch()
        result += [reported(Torchs), reported(Torchs, tensorboard=False)]
    """
    torchs, ours, patched, unasked = result_of(tmp_path, CLEARML, code)
    assert (ours, patched, unasked) == (torchs, torchs, [{}, []])
    assert ["training_stats_scalar", "train", "loss", "3", "0.75"] in ours[1]


def test_clearml_without_the_peers(tmp_path):
    code = """
        eventio.compat.patch()
        import tensorboardX
        result = reported(tensorboardX.SummaryWriter)
    """
    _, events = result_of(tmp_path, UNINSTALL, CLEARML, code)
    assert [x[4] for x in events if x[2] == "loss"] == ["0.0", "0.25", "0.5", "0.75"]
