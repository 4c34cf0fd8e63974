import json
import random
import string

import pytest

import eventio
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
        ('{"password": "a b", "token": "c"}', '{"password": "[hidden]", "token": "c"}'),
        ("| wandb_key | abc1 |", "| wandb_key | [hidden] |"),
        ("run --hub-token a1b2 --lr 1", "run --hub-token [hidden] --lr 1"),
        ("**api_key**: a-1b `password`: b", "**api_key**: [hidden] `password`: [hidden]"),
        ("password: correct horse battery\nlr: 1", "password: [hidden]\nlr: 1"),
        ("password=a;b|c lr=1", "password=[hidden] lr=1"),
        ("Args(password=a b, lr=1)", "Args(password=[hidden], lr=1)"),
        ("password=$ecret99 passwd=<Tr0ub4dor>", "password=[hidden] passwd=[hidden]"),
        (
            "passwords:\n  - swordfish\n  - b c\nlr: 1",
            "passwords:\n  - [hidden]\n  - [hidden]\nlr: 1",
        ),
        ('{"passwords": {"db": "fish"}}', '{"passwords": {"db": "[hidden]"}}'),
        ("lr,0.1\ndb_password,swordfish\nseed,1", "lr,0.1\ndb_password,[hidden]\nseed,1"),
        ("login me password hunter2", "login me password [hidden]"),
        ("a password manager", "a password manager"),
        ("mysql -u me -phunter2 runs", "mysql -u me -p[hidden] runs"),
        ("mysql -u me -p runs", "mysql -u me -p runs"),
        ("sshpass -p hunter2 ssh host", "sshpass -p [hidden] ssh host"),
        ("db_password=123456", "db_password=[hidden]"),
        ("Authorization: Basic dXNl0j==", "Authorization: Basic [hidden]"),
        ("postgres://me:p@ss@db:5432/a s3://id:a/b@bucket", "postgres://db:5432/a s3://bucket"),
        ("postgres://bob:p@ss/w0rd@db/a", "postgres://db/a"),
        ("eval//home/me/set eval_/gpfs/me/x -I/opt/me/inc", "eval/…/set eval_…/x -I…/inc"),
        ("/home/First Last/project/x.py", "…/x.py"),
    ],
)
def test_text_is_scrubbed(text, clean):
    assert Scrubber().text(text) == clean


SECRETS = ["Zq8vN3kXw7Lp2RtY9mB4", "9f8b6c1d22e47a0b" * 2 + "5d3c1e7f", "3f2a9c1e-77b4-4e0a-9d21"]
FORMS = [
    lambda x: str(["train.py", "--api_key", x, "--lr", "1"]),
    lambda x: str(["train.py", f"--wandb-key={x}"]),
    lambda x: f"  seed ........ 1\n  api_key ........ {x}\n",
    lambda x: f"hf_token        {x}",
    lambda x: json.dumps({"a": json.dumps({"b": json.dumps({"api_key": x})})}),
    lambda x: json.dumps({"wandb": {"key": x}}),
    lambda x: json.dumps({"api_keys": {"openai": x, "other": [x]}}, indent=2),
    lambda x: f"secrets:\n  openai: {x}\nlr: 1",
    lambda x: f"Namespace(apiKey='{x}', lr=1)",
    lambda x: f"export WANDB_API_KEY={x}; echo {x}",
    lambda x: f"logging in with token {x}.",
    lambda x: f"API key: {x}",
    lambda x: f"WANDB_API_KEY_2={x}",
    lambda x: f"secret_key_base: {x}",
    lambda x: f"https://example.org/a?b=1&access_token={x}",
    lambda x: json.dumps(["train.py", "--wandb_api_key", x], indent=2),
    lambda x: f"│ wandb_api_key │ {x} │",
    lambda x: f"├── wandb_api_key\n│   └── {x}",
    lambda x: f"<tr><td>wandb_key</td><td>{x}</td></tr>",
    lambda x: json.dumps([{"name": "WANDB_API_KEY", "value": x}]),
    lambda x: f"- name: WANDB_API_KEY\n  value: {x}",
    lambda x: f"api_key: >-\n  {x}",
    lambda x: f"Settings(api_key=SecretStr('{x}'))",
    lambda x: f"api_key: str = b'{x}'",
    lambda x: f"wandb login {x}",
    lambda x: f"GITHUB_PAT={x}",
    lambda x: f"Cookie: a=1; sessionid={x}",
    lambda x: str({"api_keys": {"a": {"org": "x"}, "b": x}}),
    lambda x: f"https://api.telegram.org/bot123456789:{x}{x}/sendMessage",
    lambda x: f"os.environ['HF_TOKEN'] = '{x}'",
]


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("form", range(len(FORMS)))
def test_a_secret_under_a_telling_name(secret, form):
    scrubber = Scrubber()
    assert secret[4:12] not in scrubber.text(FORMS[form](secret)) + str(scrubber.hidden_secrets)
    assert scrubber.hidden_secrets
    assert Scrubber(redacts=False).text(FORMS[form](secret)) == FORMS[form](secret)


@pytest.mark.parametrize(
    "form",
    [
        "['train.py',\n '--db_password',\n '{}']",
        "│ db_password │ {} │",
        "<td>db_password</td><td>{}</td>",
        "[('db_password', '{}'), ('lr', 0.1)]",
        "db_password\t{}",
        "MYSQL_PWD={} REDIS_PASS={}",
        "Server=x;Uid=sa;Pwd={};",
        "curl -s -u alice:{} https://example.org",
    ],
)
def test_a_short_password_in_any_layout(form):
    assert Scrubber().text(form.replace("{}", "hunter2")) == form.replace("{}", "[hidden]")


def test_nearly_every_random_key_is_known_by_its_shape_alone():
    choose = random.Random(0).choices
    keys = ["".join(choose(string.ascii_letters + string.digits, k=32)) for _ in range(1000)]
    assert sum(key in Scrubber().text(f"login {key}") for key in keys) < 60
    assert not any(key in Scrubber().text(f"key: {key}") for key in keys)


@pytest.mark.parametrize(
    "text",
    [
        "train/loss and/or val/top/1, 3/4/5, a / b",
        "./runs/a ../b/c ~/d/e s3://bucket/a/b https://example.org/a/b",
        "<b>x</b> <br/> why?a=1",
        '{"pad_token": "<pad>", "max_tokens": 9, "hub_token": null, "sort_key": "a"}',
        "predicted token: cat, ms/token: 13.2, max_token=20000, token: Paris",
        "GET /api/v1/users, POST /users/7/orders, see /v1/chat/completions",
        "https://example.org/search?q=cat&page=2",
        "the password is too short. The secret: love. api_key: not_set, api_key=$OPENAI_API_KEY",
        "key: model.layers.0.conv1.weight, eos_token=<|im_end|>, cache_key=resnet50_imagenet1k",
        "commit 9f8b6c1d22e47a0b9f8b6c1d22e47a0b5d3c1e7f of Qwen2ForSequenceClassification",
        "tokens: ['internationalization', 'the', '12345678901']",
        "http://host:80/a@b runs/data/a/b",
        "hf_bert_base_uncased_seed_1_a1b2c3d4 sk-learn-random-forest-baseline",
        "password_length=12 api_key_file=keys.json tokenizer=gpt2 hub_token=<HUB_TOKEN>",
        "hf_t5_xl_lr1e-4_bs64_seed_1 metric_key=mAP50to95 cache_key=gpt2xl_wikitext103v1",
        "https://example.org/search?q=cat&sort_key=date",
        "The secret: self-attention is all you need",
        "if password == stored: login()",
        "api_key: None\ncommit: 9f8b6c1d22e47a0b9f8b6c1d22e47a0b5d3c1e7f",
        "password: ${oc.env:DB_PASSWORD}",
    ],
)
def test_other_text_stays(text):
    scrubber = Scrubber()
    assert scrubber.text(text) == text
    assert scrubber.shortened_paths == scrubber.hidden_secrets == []


def test_settings_and_names():
    scrubber = Scrubber(["open sesame"])
    names = "a/hub_token MLFLOW_TOKEN secrets.x wandb/key api_keys/openai".split()  # noqa: SIM905
    secrets = dict.fromkeys(names, SECRETS[1]) | {"db_password": 123456, "password": "swordfish"}
    others = {"eos_token": "</s>", "tokenizer": "a", "class_token": True, "api_key": "None"}
    others |= {"max_token": 20000, "sort_key": "val_loss", "commit": SECRETS[1]}
    assert [x for x, y in (secrets | others).items() if scrubber.hide_if_secret(x, y)] == list(
        secrets
    )
    assert scrubber.setting("/Users/First Last/my runs") == "…/my runs"
    assert scrubber.setting("say open sesame") == "say [hidden]"
    scrubber.tell_apart(sets := ["/data/cifar/train", "/data/mnist/train"])
    assert list(map(scrubber.setting, sets)) == ["…/cifar/train", "…/mnist/train"]
    assert scrubber.name("/train/loss") == "/train/loss"
    assert scrubber.name("/home/me/set/loss") == "…/loss"
    assert scrubber.name("a\x1b\u202e") == r"a\x1b\u202e"


def test_long_text_takes_no_quadratic_time():
    for letter in ("a", "/", "-", "\\", "a:", " ", "token", "key:{", "key=", "secret ", "curl "):
        assert len(Scrubber().text(letter * 20_000)) == len(letter) * 20_000


def test_paths_of_different_settings_stay_apart():
    scrubber, paths = (
        Scrubber(),
        ["/a/cifar/train", "/a/mnist/train", "/b/cifar/train", "/b/x/train"],
    )
    scrubber.tell_apart(paths[:2])
    scrubber.tell_apart(paths[2:])
    assert len(set(map(scrubber.setting, paths))) == 4


def test_a_secret_is_hidden_in_the_settings_before_it_too(tmp_path):
    pytest.importorskip("plotly")
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_hparams({"command": f"login {SECRETS[2]}", "wandb_key": SECRETS[2]})
        writer.add_scalar("loss", 1)
    assert SECRETS[2] not in eventio.report(tmp_path).html
