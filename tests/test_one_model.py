"""Every feature gives the same answer on trainings, restarts and points, and it is the true one.

A simulation plays out the life of a few trainings: ranks, crashes, resumes, baselines and later
evaluations, in each layout of folders. It knows which iteration of the loop logged each value, so
it knows what a resume has replaced without applying any of eventio's rules.
"""

import itertools
import json
import random
from typing import NamedTuple

import pytest
from hypothesis import strategies as st

import eventio
from eventio import proto
from tests.showing.report.pages import Page
from tests.showing.viewer.conftest import view  # noqa: F401
from tests.support import cases, examples, scalar, start, write_log

pytestmark = pytest.mark.filterwarnings("ignore::eventio.RestartWarning")

EPOCH = 10  # iterations
# Where each layout puts its training loss and its validation loss: a part, and a tag.
LAYOUTS = {
    "one folder": (("", "train/loss"), ("", "val/loss")),
    "torch's add_scalars": (("loss_train", "loss"), ("loss_val", "loss")),
    "tensorboardX's add_scalars": (("loss/train", "loss"), ("loss/val", "loss")),
    "Keras": (("train", "epoch_loss"), ("validation", "epoch_loss")),
}


class Point(NamedTuple):
    iteration: int  # whose work it is; -1 for a baseline, which belongs to none
    step: int
    value: float
    abandoned: bool = False


class Simulation:
    def __init__(self, folder, rng):
        self.folder, self.rng = folder, rng
        self.layout = rng.choice(list(LAYOUTS))
        self.train, self.val = LAYOUTS[self.layout]
        self.home = "train" if self.layout == "Keras" else ""
        self.ranks, self.val_counts_epochs = rng.choice([1, 1, 3]), rng.random() < 0.5
        self.clock, self.values = itertools.count(1_700_000_000), itertools.count(1)
        self.truth = {}  # by part and tag: each step's point
        self.restarts = 0

        self.end = self.job(0, rng.randrange(35, 80), marker=False)
        for _ in range(rng.randrange(5)):
            rng.choice([self.resume, self.resume, self.evaluate])()

    def resume(self):
        first = self.rng.randrange(EPOCH + 1, self.end + 1)
        self.restarts += 1
        self.end = self.job(first, first + self.rng.randrange(3, 40), self.rng.random() < 0.5)

    def job(self, first, stop, marker):
        files, new = self.open_files(first if marker else None), {}

        def log(rank, part, tag, iteration, step):
            point = new.setdefault((part, tag), {})[step] = Point(
                iteration, step, next(self.values)
            )
            self.file(files, rank, part).append(scalar(tag, step, point.value, next(self.clock)))

        if first and self.rng.random() < 0.5:
            log(0, *self.val, -1, 0)
        for iteration in range(first, stop):
            log(0, self.home, "lr", iteration, iteration)  # before the loss, and this one after it
            log(0, *self.train, iteration, iteration)
            log(0, self.home, "seen", iteration, iteration * 256)
            for rank in range(1, self.ranks):
                log(rank, self.home, f"rank{rank}/norm", iteration, iteration)
            if iteration % EPOCH == 0:
                log(0, *self.val, iteration, self.val_step(iteration))

        for key, points in self.truth.items():
            for step, point in list(points.items()):
                if point.iteration >= first and (marker or key in new):
                    del points[step]
                elif point.iteration >= first:
                    points[step] = point._replace(abandoned=True)
        self.finish(files, new)
        return stop

    def evaluate(self):
        """Score two old checkpoints, in a program that trains nothing."""
        files, new, (part, tag) = self.open_files(None, ranks=1), {}, self.val
        for iteration in (0, EPOCH):
            step = self.val_step(iteration)
            new[step] = Point(iteration, step, next(self.values))
            self.file(files, 0, part).append(scalar(tag, step, new[step].value, next(self.clock)))
        self.finish(files, {self.val: new})

    def val_step(self, iteration):
        return iteration // EPOCH if self.val_counts_epochs else iteration

    def open_files(self, marked_step, ranks=None):
        self.clock = itertools.count(next(self.clock) + self.rng.choice([2, 5000]))
        self.process, files = next(self.clock) % 100_000 * 10, {}
        for rank in range(ranks or self.ranks):
            events = self.file(files, rank, self.home)
            if marked_step is not None:
                events.append(start(marked_step, next(self.clock)))
        return files

    def file(self, files, rank, part):
        if (rank, part) not in files:
            files[rank, part] = [
                proto.Event(wall_time=next(self.clock), file_version="brain.Event:2")
            ]
        return files[rank, part]

    def finish(self, files, new):
        for key, points in new.items():
            self.truth.setdefault(key, {}).update(points)
        for number, ((rank, part), events) in enumerate(files.items()):
            name = (
                f"events.out.tfevents.{events[0].wall_time:.0f}.host.{self.process + rank}.{number}"
            )
            write_log(self.folder / part, events, name)

    def curves(self):
        """The true points by run and tag, in order."""
        return {
            (f"{self.folder.name}/{part}".rstrip("/"), tag): [points[x] for x in sorted(points)]
            for (part, tag), points in self.truth.items()
        }

    def in_training(self, part_and_tag):
        return "/".join(filter(None, part_and_tag))


def simulate(factory, seed):
    root, rng = factory.mktemp("runs"), random.Random(seed)
    trainings = {name: Simulation(root / name, rng) for name in "abc"[: rng.randrange(1, 4)]}
    curves = {key: x for training in trainings.values() for key, x in training.curves().items()}
    return root, trainings, curves


def pairs(points):
    return [(point.step, point.value) for point in points]


def loaded(table):
    return {key: list(zip(x.steps, x.values, strict=True)) for key, x in table.items()}


@examples(st.integers(), core=20, full=150)
def test_loading_status_and_compare(tmp_path_factory, seed):
    root, trainings, curves = simulate(tmp_path_factory, seed)
    table = eventio.load_scalars(root)
    assert loaded(table) == {key: pairs(points) for key, points in curves.items()}
    for key, points in curves.items():
        marks = table[key].abandoned
        assert [x.abandoned for x in points] == (
            [False] * len(points) if marks is None else [*marks]
        )

    found = {x.run: (x.restarts, x.step) for x in eventio.status(root)}
    assert found == {name: (x.restarts, x.end - 1) for name, x in trainings.items()}
    attempts = {name: x.attempts for name, x in eventio.Logs(root).trainings.items()}
    assert {name: sum(x.is_restart for x in y) for name, y in attempts.items()} == {
        name: x.restarts for name, x in trainings.items()
    }

    rows = {row["run"]: row for row in table.compare().rows}
    assert list(rows) == list(trainings)
    for name, training in trainings.items():
        for key, points in training.truth.items():
            tag, last = training.in_training(key), points[max(points)]
            assert (rows[name][tag], rows[name][f"{tag} step"]) == (last.value, last.step)
            assert ("abandoned" in (rows[name].get(f"{tag} note") or "")) == last.abandoned


@examples(st.integers(), core=4, full=40)
def test_filters_and_rewrites_change_no_verdict(tmp_path_factory, seed):
    root, trainings, curves = simulate(tmp_path_factory, seed)
    (part, tag), truth = trainings["a"].val, {key: pairs(x) for key, x in curves.items()}
    key = f"a/{part}".rstrip("/"), tag
    assert loaded(eventio.load_scalars(root, runs=key[0], tags=tag)) == {key: truth[key]}

    out = tmp_path_factory.mktemp("rewritten")
    eventio.rewrite(root, out / "clean", drop_superseded=True)
    assert loaded(eventio.load_scalars(out / "clean")) == truth
    eventio.rewrite(root, out / "side", tags=["seen", "val/*"][: 1 + (tag == "val/loss")])
    assert loaded(eventio.load_scalars(out / "side")).items() <= truth.items()
    eventio.rewrite(root, out / "thin", thin=6)
    for key, points in loaded(eventio.load_scalars(out / "thin")).items():
        assert set(points) <= set(truth[key])
    assert sorted(x.run for x in eventio.status(out / "clean")) == sorted(trainings)


@pytest.mark.parametrize("seed", cases(range(3), range(8)))
def test_the_viewer(tmp_path_factory, view, seed):  # noqa: F811
    root, trainings, curves = simulate(tmp_path_factory, seed)
    server = view(root, band="minmax")
    assert {key: server.scalars(*key) for key in curves} == {k: pairs(x) for k, x in curves.items()}
    for (part, tag), seeds in itertools.groupby(sorted(x.val for x in trainings.values())):
        mean = f"all/{part}/mean".replace("//", "/")
        assert server.scalars(mean, f"~band/{tag}/runs")[0] == (0, len(list(seeds)))


@pytest.mark.parametrize("seed", range(8))
def test_the_report(tmp_path_factory, seed):
    pytest.importorskip("plotly")
    root, trainings, curves = simulate(tmp_path_factory, seed)
    page = Page(eventio.report(root))
    assert list(page.table) == list(trainings)
    for (run, tag), points in curves.items():
        line = page.line(tag, run)
        assert list(zip(line["x"], line["y"], strict=True)) == pairs(points)
    for name, training in trainings.items():
        part, tag = training.train
        marks = page.line(tag, f"{name}/{part}".rstrip("/")).get("marks", [])
        restarts = [x for x in marks if x[1] == "restart"]
        assert bool(restarts) == bool(training.restarts) and len(restarts) <= training.restarts


def test_the_commands_name_trainings(tmp_path_factory, cli):
    seeds = (seed for seed in itertools.count() if random.Random(seed).randrange(1, 4) == 3)
    root, trainings, _ = simulate(tmp_path_factory, next(seeds))
    for name, training in trainings.items():
        (status,) = json.loads(cli("status", root, "--run", name, "--json")[1])
        (row,) = json.loads(cli("compare", root, "--run", name, "--json")[1])
        assert (status["run"], status["restarts"], row["run"]) == (name, training.restarts, name)
        assert training.in_training(training.val) in row
