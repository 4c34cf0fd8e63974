import pytest

from eventio.showing.report.privacy import Scrubber

TOKEN = "hf_" + "a1B2" * 8


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("saved to /home/me/runs/last.ckpt", "saved to …/last.ckpt"),
        ('{"out":"/scratch/me/x"}', '{"out":"…/x"}'),
        ("--data=/mnt/sets/cifar --lr 1", "--data=…/cifar --lr 1"),
        ("PATH=/usr/bin:/home/me/sbin", "PATH=…/bin:…/sbin"),
        (r"in C:\Users\me\runs", "in …/runs"),
        (r'"D:\\data\\me\\set"', '"…/set"'),
        (r"\\server\share\me", "…/me"),
        ("file:///home/me/x sftp://cluster/home/me/y", "…/x …/y"),
        ("/a/one/ckpt /a/two/ckpt /a/one/ckpt", "…/ckpt …/ckpt (2) …/ckpt"),
        ("s3://id:secret@bucket/runs?X-Amz-Signature=abc", "s3://bucket/runs"),
        (f"login {TOKEN}", "login [hidden]"),
        ('{"api_key": "a b", "token": "c"}', '{"api_key": [hidden], "token": [hidden]}'),
        ("| wandb_key | abc |", "| wandb_key | [hidden] |"),
        ("run --hub-token abc --lr 1", "run --hub-token [hidden] --lr 1"),
        (
            "**api_key**: a `password`: b my token: c",
            "**api_key**: [hidden] `password`: [hidden] my token: [hidden]",
        ),
        ("bot_token=a api_keys=b", "bot_token=[hidden] api_keys=[hidden]"),
        ("Authorization: Basic dXNl", "Authorization: [hidden]"),
        ("postgres://me:p@ss@db:5432/a s3://id:a/b@bucket", "postgres://db:5432/a s3://bucket"),
        ("eval//home/me/set eval_/gpfs/me/x -I/opt/me/inc", "eval/…/set eval_…/x -I…/inc"),
        ("/home/First Last/project/x.py", "…/x.py"),
        ("Authorization: Bearer abc.def", "Authorization: [hidden]"),
    ],
)
def test_text_is_scrubbed(text, clean):
    assert Scrubber().text(text) == clean


@pytest.mark.parametrize(
    "text",
    [
        "train/loss and/or val/top/1, 3/4/5, a / b",
        "./runs/a ../b/c ~/d/e s3://bucket/a/b https://example.org/a/b",
        "<b>x</b> <br/> why?a=1",
        '{"pad_token": "<pad>", "max_tokens": 9, "hub_token": null, "sort_key": "a"}',
        "the next token: cat",
        "http://host:80/a@b runs/data/a/b",
    ],
)
def test_other_text_stays(text):
    scrubber = Scrubber()
    assert (scrubber.text(text), scrubber.hid_paths, scrubber.hid_secrets) == (text, False, False)


def test_settings_and_names():
    scrubber = Scrubber(["open sesame"])
    secrets = {"a/hub_token": "a", "MLFLOW_TOKEN": "a", "secrets.x": "a", "db_password": 123456}
    others = {"eos_token": "</s>", "tokenizer": "a", "class_token": True, "api_key": "None"}
    assert [x for x, y in (secrets | others).items() if scrubber.hides(x, y)] == list(secrets)
    assert scrubber.setting("/Users/First Last/my runs") == "…/my runs"
    assert scrubber.setting("say open sesame") == "say [hidden]"
    scrubber.tell_apart(sets := ["/data/cifar/train", "/data/mnist/train"])
    assert list(map(scrubber.setting, sets)) == ["…/cifar/train", "…/mnist/train"]
    assert scrubber.name("/train/loss") == "/train/loss"
    assert scrubber.name("/home/me/set/loss") == "…/loss"
    assert scrubber.name("a\x1b\u202e") == r"a\x1b\u202e"


def test_long_text_takes_no_quadratic_time():
    for letter in ("a", "/", "-", "\\", "a:", " ", "token"):
        assert len(Scrubber().text(letter * 50_000)) == len(letter) * 50_000
