"""Settings that frameworks log as text."""

import json

import pytest

import eventio
from eventio.compat import SummaryReader

FORMS = {
    "transformers": lambda x: {"args": json.dumps(x, indent=2), "model_config": "{}"},
    "cleanrl": lambda x: {
        "hyperparameters": "|param|value|\n|-|-|\n" + "\n".join(f"|{k}|{y}|" for k, y in x.items())
    },
    "megatron": lambda x: {name: str(value) for name, value in x.items()},
}


def log(folder, texts, hparams=None, steps=range(100)):
    with eventio.SummaryWriter(folder) as writer:
        for tag, text in texts.items():
            writer.add_text(f"{tag}/text_summary", text, steps[0])
        writer.add_text("sample/text_summary", "a generation", 50)
        if hparams:
            writer.add_hparams(hparams)
        writer.add_series("loss", [1] * len(steps), steps)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_cached", [False, True])
def test_each_form(tmp_path, cli, form, is_cached):
    runs, options = tmp_path / "runs", {"cache": is_cached and tmp_path / "cache"}
    common = {"train_iters": 200, "fp16": True, "name": "a|b", "id": "007"}
    for name, rate in {"a": 1e-05, "b": 1e-05, "c": 0.1}.items():
        log(runs / name, FORMS[form](common | {"learning_rate": rate}))
    for _ in range(2):
        assert eventio.load_hparams(runs, **options)["a"] == common | {"learning_rate": 1e-05}
    table = eventio.load_scalars(runs, tags="loss", **options)
    assert [x["runs"] for x in table.compare(by="learning_rate").rows] == [2, 1]
    assert table.select(where="learning_rate>0.01").runs == ["c"]
    assert " 50% " in cli("status", runs)[1]


def test_a_resumed_job_has_the_last_word(tmp_path):
    log(tmp_path, {"args": '{"max_steps": 100}'})
    logs = eventio.Logs(tmp_path)
    log(tmp_path, {"args": '{"max_steps": 300}'}, steps=range(100, 150))
    logs.refresh()
    assert eventio.status(logs)[0].total == 300


def test_real_hyperparameters_win(tmp_path):
    log(tmp_path, {"args": '{"lr": 1, "other": 2}'}, {"lr": 3})
    assert eventio.load_hparams(tmp_path) == {".": {"lr": 3}}


@pytest.mark.parametrize(
    "texts",
    [
        {"args": "Namespace(lr=1)"},
        {"args": "[1, 2]"},
        {"args": "[" * 100_000},
        {"hyperparameters": "|a|b|\n|-|-|\n|1|2|"},
        {"prompt": "1", "answer": "2"},
    ],
)
def test_other_texts_are_no_settings(tmp_path, texts):
    log(tmp_path, texts)
    assert eventio.load_hparams(tmp_path) == {}


def test_tbparse_finds_none_either(tmp_path):
    pytest.importorskip("pandas")
    log(tmp_path, {"args": '{"lr": 1}'})
    assert SummaryReader(str(tmp_path)).hparams.empty
