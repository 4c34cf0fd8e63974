"""`load_tables`, and tables in exports, copies and the cache."""

import csv
import importlib.util
import json
import pickle

import pytest

import eventio
from eventio import InputError, SummaryWriter
from tests.support import warns_once

COLUMNS = {
    "run": ["a", "a", "b"],
    "tag": ["t", "t", "u"],
    "step": [1, 1, 2],
    "text": ["=1+1", ' "x",\n', None],
    "table/table/step": [7, None, None],
    "reward": [1.0, None, 0.5],
    "mixed": [1, None, "one"],
    "table/step": [None, True, None],
}


@pytest.fixture
def runs(tmp_path):
    with SummaryWriter(tmp_path / "runs/a") as writer:
        writer.add_hparams({"text": "setting"})
        writer.add_scalar("loss", 1, 1)
        writer.add_table("t", [{"text": "=1+1", "step": 7, "reward": 1, "mixed": 1}], 1)
        writer.add_table("t", [{"text": ' "x",\n', "table/step": True}], 1)
    with SummaryWriter(tmp_path / "runs/b") as writer:
        writer.add_table("u", [{"mixed": "one", "reward": 0.5}], 2)
        writer.add_table("u", [], 3)
    return tmp_path / "runs"


def test_tables_are_a_sequence(runs, tmp_path):
    tables = eventio.load_tables(runs)
    assert repr(tables) == "Tables(2 runs, 2 tags, 4 tables, 3 rows)"
    assert list(tables) == list(eventio.read(runs, kinds=eventio.Table))
    assert list(pickle.loads(pickle.dumps(tables))) == list(tables)
    assert list(eventio.Logs(runs).tables(tags="u")) == [tables[2], tables[-1]]
    assert list(eventio.load_tables(runs, runs="b", steps=range(3))) == [tables[2]]
    for _ in range(2):
        assert list(eventio.load_tables(runs, cache=tmp_path / "cache")) == list(tables)
    with warns_once("tag 'loss' holds no table"):
        assert not eventio.load_tables(runs, tags="loss")


def test_as_pandas(runs):
    pytest.importorskip("pandas")
    frame = eventio.load_tables(runs).to_pandas()
    assert repr(frame.astype(object).where(frame.notna(), None).to_dict("list")) == repr(COLUMNS)
    assert frame.dtypes[3:].map(str).tolist() == ["object", "Int64", "float64", "object", "boolean"]
    assert list(eventio.Tables([]).to_pandas()) == ["run", "tag", "step"]


def test_as_polars_and_arrow(runs):
    polars, _ = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    tables, expected = eventio.load_tables(runs), COLUMNS | {"mixed": ["1", None, "one"]}
    assert tables.to_arrow().to_pydict() == polars.DataFrame(tables).to_dict(as_series=False)
    assert tables.to_polars().to_dict(as_series=False) == tables.to_arrow().to_pydict() == expected
    assert tables.to_polars()["text"].str.contains("x").to_list() == [False, True, None]


def test_replaced_tables_do_not_come_back(tmp_path):
    for attempt, steps in enumerate([range(4), range(2, 3)]):
        with SummaryWriter(tmp_path / "run", purge_step=steps[0]) as writer:
            for step in steps:
                writer.add_scalar("loss", 1, step)
                for _ in range(2):
                    writer.add_table("t", [{"attempt": attempt}], step)

    def loaded(folder, **options):
        tables = eventio.load_tables(tmp_path / folder, **options)
        return [(x.tag, x.step, x.rows[0]["attempt"]) for x in tables]

    kept = [(0, 0), (0, 0), (1, 0), (1, 0), (2, 1), (2, 1)]
    assert loaded("run") == [("t", *x) for x in kept]
    assert len(loaded("run", resume="all")) == 10
    report = eventio.export(tmp_path / "run", tmp_path / "t.csv", kinds="table")
    assert (report.points, report.superseded) == (6, 4)
    eventio.rewrite(tmp_path / "run", tmp_path / "copy", rename_tags={"t": "new"})
    assert loaded("copy") == [("new", *x) for x in kept]


def test_export_as_json_lines(runs, tmp_path, cli):
    file = tmp_path / "t.jsonl"
    assert "wrote 3 rows" in cli("export", runs, "-o", file, "--kind", "table", "--hparams")[2]
    rows = list(map(json.loads, file.read_text().splitlines()))
    found = {name: [row[name] for row in rows] for name in rows[0]}
    assert repr(found) == repr(COLUMNS | {"hparams/text": ["setting", "setting", None]})


def test_export_as_parquet(runs, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    eventio.export(runs, tmp_path / "t.parquet", kinds="table")
    expected = eventio.load_tables(runs).to_arrow().to_pydict()
    assert parquet.read_table(tmp_path / "t.parquet").to_pydict() == expected


@pytest.mark.parametrize("with_arrow", [True, False])
def test_export_as_csv_holds_no_formula(runs, tmp_path, monkeypatch, with_arrow):
    if with_arrow:
        pytest.importorskip("pyarrow")
    else:
        find = importlib.util.find_spec
        monkeypatch.setattr(importlib.util, "find_spec", lambda x: x != "pyarrow" and find(x))
    eventio.export(runs, tmp_path / "t.csv", kinds="table")
    with (tmp_path / "t.csv").open(newline="") as stream:
        assert list(csv.reader(stream)) == [
            list(COLUMNS),
            ["a", "t", "1", "'=1+1", "7", "1", "1", ""],
            ["a", "t", "1", ' "x",\n', "", "", "", "true"],
            ["b", "u", "2", "", "", "0.5", "one", ""],
        ]


def test_export_to_a_folder(runs, tmp_path):
    assert eventio.export(runs, tmp_path / "out", kinds="table").files == 8
    folder = tmp_path / "out/table/a/t"
    assert (folder / "000001.csv").read_text() == '"text","step","reward","mixed"\n"\'=1+1",7,1,1\n'
    second = json.loads((folder / "000001-1.json").read_text())
    assert second["rows"] == [{"text": ' "x",\n', "table/step": True}]


def test_what_export_refuses(runs, tmp_path):
    with pytest.raises(InputError, match="wide applies to scalars"):
        eventio.export(runs, tmp_path / "t.csv", kinds="table", wide=True)
    with warns_once("holds no table"), pytest.raises(InputError, match="no tables match"):
        eventio.export(runs, tmp_path / "t.csv", kinds="table", tags="loss")
    assert not (tmp_path / "t.csv").exists()
