"""Whatever happens to the files, a refresh gives what a fresh load gives."""

import gzip
import itertools
import os
import random
import shutil

import pytest
from hypothesis import strategies as st

import eventio
from eventio.showing.strict_json import to_json
from tests.support import NAME, event, examples, record, scalar, start, tensor, write_log


class World:
    """Each method is something that befalls a tree of runs."""

    def __init__(self, root, rng):
        self.root, self.rng = root, rng
        self.clock, self.unwritten = itertools.count(100), {}

    def records(self, count):
        rng, step = self.rng, self.rng.randrange(30)
        data = b""
        for number in range(count):
            step, time, x = step + rng.randrange(2), next(self.clock), rng.random()
            described = tensor("t", "DT_FLOAT", [], "scalars", float_val=[x])
            described.metadata.display_name = rng.choice(["", "T"])
            hparams = b"\x1a\x09\x0a\x07\x0a\x01k\x12\x02\x20" + bytes([number % 2])
            rare = [
                start(step, time),
                event(step, described, time=time),
                event(step, tensor("t", "DT_FLOAT", float_val=[x]), time=time),
                event(
                    step, tensor("n", "DT_STRING", [], "text", string_val=[b"%f" % x]), time=time
                ),
                event(step, tensor("a", "DT_FLOAT", [2], "scalars", float_val=[x]), time=time),
                event(0, tensor("h", "DT_FLOAT", [0], "hparams", hparams), time=time),
                b"\xff",
            ]
            usual = scalar(rng.choice("ab"), step, x, time)
            data += record(rng.choice(rare) if rng.random() < 0.2 else usual)
        return data

    def some_records(self):
        return self.records(self.rng.choice([1, 3, 30, 150]))

    def file(self):
        files = sorted(self.root.rglob("*tfevents*"))
        return self.rng.choice(files) if files else self.new_file()

    def new_file(self):
        folder = self.root / self.rng.choice([".", "a", "a/sub", "a/1700000000.5", "b"])
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{NAME}.{self.rng.randrange(9)}"
        path.write_bytes(self.some_records())
        return path

    def append(self):
        path = self.file()
        data = self.unwritten.pop(path, b"") + self.some_records()
        cut = self.rng.choice([len(data), self.rng.randrange(len(data))])
        self.unwritten[path] = data[cut:]
        with path.open("ab") as file:
            file.write(data[:cut])

    def append_after_a_tear(self):
        self.unwritten.clear()
        self.append()

    def append_junk(self):
        with self.file().open("ab") as file:
            file.write(
                self.rng.choice([bytes(30), self.rng.randbytes(30), record(bytes(900))[:20]])
            )

    def truncate(self):
        path = self.file()
        os.truncate(path, self.rng.randrange(path.stat().st_size + 1))

    def overwrite(self):
        self.file().write_bytes(self.some_records())

    def replace(self):
        path = self.file()
        data = bytearray(path.read_bytes() + self.rng.choice([b"", self.some_records()]))
        if data and self.rng.random() < 0.5:
            data[len(data) // 2] ^= 1
        (self.root / "draft").write_bytes(data)
        os.replace(self.root / "draft", path)

    def copy(self):
        path = self.file()
        data = path.read_bytes()
        data = self.rng.choice(
            [data, data[: len(data) // 2], data + self.records(2), gzip.compress(data)]
        )
        path.with_name(f".{NAME}.{next(self.clock)}").write_bytes(data)

    def rename(self):
        path = self.file()
        path.rename(path.with_name(f"{NAME}.{self.rng.randrange(9)}"))

    def delete(self):
        self.file().unlink()

    def delete_run(self):
        shutil.rmtree(self.root / self.rng.choice("ab"), ignore_errors=True)


ACTIONS = [
    name for name in vars(World) if name[0] != "_" and "records" not in name and name != "file"
]


def state(logs):
    table = logs.scalars()
    runs = {
        name: (
            run.hparams,
            run.tags,
            run.attempts,
            [list(map(to_json, run.values(x))) for x in run.tags],
        )
        for name, run in logs.items()
    }
    return (
        list(runs.items()),
        list(table.items()),
        table.hparams,
        table.superseded,
        table.compare().rows,
    )


@examples(
    st.integers(),
    st.lists(
        st.lists(st.sampled_from([*ACTIONS, "append", "append"]), min_size=1, max_size=3),
        min_size=4,
        max_size=12,
    ),
    st.sampled_from(
        [{}, {}, {"resume": "all"}, {"runs": "*/*"}, {"tags": "[at]", "steps": range(20)}]
    ),
    core=6,
    full=40,
)
@pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")
def test_refresh_equals_a_fresh_load(tmp_path_factory, seed, rounds, options):
    root = tmp_path_factory.mktemp("logs")
    world = World(root, random.Random(seed))
    for _ in range(3):
        world.new_file()
    logs = eventio.Logs(root, **options)
    before = state(logs)
    for actions in rounds:
        for action in actions:
            getattr(world, action)()
        changed, after = logs.refresh(), state(logs)
        assert after == state(eventio.Logs(root, **options))
        old, new = dict(before[0]), dict(after[0])
        assert {run for run in old | new if old.get(run) != new.get(run)} <= set(changed)
        if any(root.rglob("*tfevents*")):
            assert list(eventio.load_scalars(root, **options).items()) == after[1]
        before = after


def test_a_refresh_from_within_a_refresh_finds_nothing(tmp_path):
    write_log(tmp_path, [scalar("a", 0, 1)])
    nested = []
    logs = eventio.Logs(tmp_path, on_damage=lambda damage: nested.append(logs.refresh()))
    (tmp_path / f"{NAME}.2").write_text("this is text\n" * 9)
    logs.refresh()
    assert nested == [[]]
