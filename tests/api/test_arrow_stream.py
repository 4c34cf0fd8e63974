"""Other libraries take our tables through Arrow's stream protocol."""

import pytest

import eventio
from tests.support import table_of


@pytest.fixture(params=["scalars", "no scalars", "reduction", "comparison", "histograms"])
def table(request, writer, tmp_path):
    scalars = table_of({"a": {"lr": 0.1}}, a=([1, 2], [0, 1]), b=([3], [0]))
    writer.add_histogram("weights", [1.0, 2.0], 0)
    return {
        "scalars": scalars,
        "no scalars": table_of(),
        "reduction": table_of(a=([1], [0]), b=([3], [0])).reduce(),
        "comparison": scalars.compare(),
        "histograms": eventio.load_histograms(tmp_path),
    }[request.param]


def test_arrow(table):
    pyarrow = pytest.importorskip("pyarrow")
    assert pyarrow.table(table).equals(table.to_arrow())
    assert pyarrow.RecordBatchReader.from_stream(table).read_all().equals(table.to_arrow())


@pytest.mark.parametrize("has_pyarrow", [True, False])
def test_polars(table, monkeypatch, has_pyarrow):
    polars = pytest.importorskip("polars")
    if not has_pyarrow:
        monkeypatch.setattr("eventio.api.tabular.find_spec", lambda name: name == "polars")
        monkeypatch.setattr(type(table), "to_arrow", None)
    assert polars.DataFrame(table).to_dicts() == table.to_polars().to_dicts()
    assert polars.LazyFrame(table).collect().columns == table.to_polars().columns


@pytest.mark.full
def test_duckdb(table):
    duckdb = pytest.importorskip("duckdb")
    rows = [tuple(row.values()) for row in table.to_arrow().to_pylist()]
    twice = duckdb.sql('select * from "table" union all select * from "table"')
    assert twice.fetchall() == rows * 2


def test_a_table_still_has_the_methods_of_a_dict():
    table = table_of(a=([1], [0]), b=([3], [0]))
    for keyed, key in (table, ("a", "y")), (table.reduce(), ("all", "y")):
        assert key in keyed and ("c", "y") not in keyed
        assert keyed.get(key) is keyed[key] and keyed.get(("c", "y"), 7) == 7
        assert list(keyed.items()) == list(zip(keyed.keys(), keyed.values(), strict=True))
        assert keyed == dict(keyed) == {**keyed} != {}
