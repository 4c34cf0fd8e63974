"""`add_table`, and what it gives back."""

import collections
import decimal
import enum
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import example, given, strategies as st

import eventio
from eventio import InputError, SummaryWriter, Table, proto
from eventio.kinds.registry import TABLE_MARK
from eventio.kinds.table import markup
from tests.support import event, read_all, tensor, warns_once, write_log

AWKWARD = [
    *("", " ", "  a  b ", "\n", "a\r\n\n\tb\n ", "2*3*4", "a|b\\|", "`x` _y_ [z](u) # h"),
    *(
        "<td>1</td></tr>",
        "<br>",
        "<pre></pre>",
        "&amp; &nbsp;\xa0\u2003",
        "<code>U+0041</code>",
        "\0\x02\x1b[0m",
    ),
    *("\ud800", "\ud83d\ude00", "😀 損失\u2028\u202e", "None", "1", "nan", "</tr></thead><tbody>"),
    *(None, True, False, 0, 1, -(10**400), 2**64, 1.0, -0.0, 0.1, 5e-324, math.nan, -math.inf),
]
TEXTS = st.text(st.sampled_from(list(" \n\t\r&<>;#a\0\ud800\xa0")) | st.characters())


def test_cells_and_names_come_back_exactly(writer, last):
    rows = [{"cell": cell} for cell in AWKWARD]
    writer.add_table("t", rows, 7, 2.5)
    assert last() == Table(".", "t", 7, 2.5, ["cell"], rows)
    assert repr(last().rows) == repr(rows)
    names = [x for x in AWKWARD if isinstance(x, str)]
    writer.add_table("t", [names], columns=names)
    assert (last().step, last().columns, last().rows) == (8, names, [{x: x for x in names}])


@given(st.lists(st.none() | st.booleans() | st.integers() | st.floats() | TEXTS))
@example([" \n  \t "])
def test_markup_can_be_undone(cells):
    rows = [[cell] for cell in cells]
    line = markup.to_html(["a"], rows)
    assert "\n" not in line.encode().decode()
    assert repr(markup.from_html(line, eventio.Limits())) == repr((["a"], rows))


Pair = collections.namedtuple("Pair", "a b")


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([{"a": 1, "b": 2}, {"b": 4, "a": 3}], None),
        ([{"b": 2, "a": 1, "c": object()}, {"a": 3, "b": 4}], ("a", "b")),
        ([[1, 2], (3, 4)], {"a": 0, "b": 0}.keys()),
        (zip([1, 3], [2, 4], strict=True), ["a", "b"]),
        (np.int8([[1, 2], [3, 4]]), np.array(["a", "b"])),
        ([Pair(1, 2), Pair(3, 4)], None),
        ({"a": [1, 3], "b": np.array([2, 4])}, None),
        ({"c": [0, 0], "b": [2, 4], "a": [1, 3]}, ["a", "b"]),
        (Table("", "", 0, 0, ["a", "b"], [{"a": 1, "b": 2}, {"a": 3, "b": 4}]), None),
    ],
)
def test_forms_of_rows(writer, last, rows, columns):
    writer.add_table("t", rows, step=0, columns=columns)
    assert repr(last().rows) == "[{'a': 1, 'b': 2}, {'a': 3, 'b': 4}]"


@pytest.mark.parametrize(
    ("rows", "columns", "names", "expected"),
    [
        ([], None, [], []),
        ([], ["a"], ["a"], []),
        ([{}, {}], None, [], [{}, {}]),
        ([{"a": 1}, {0: 2}], None, ["a", "0"], [{"a": 1, "0": None}, {"a": None, "0": 2}]),
        ([{"a": 1}], ["b", "a"], ["b", "a"], [{"b": None, "a": 1}]),
    ],
)
def test_empty_and_ragged_tables(writer, last, rows, columns, names, expected):
    writer.add_table("t", rows, columns=columns)
    assert (last().columns, last().rows) == (names, expected)


def test_cells_of_other_types_become_plain(writer, last):
    word, number = enum.Enum("Word", {"A": "a"}, type=str).A, enum.IntEnum("Number", "ONE").ONE
    cells = [np.True_, np.uint64(2**63), np.float32(0.5), np.longdouble(2), np.str_("x")]
    writer.add_table("t", {"cell": [*cells, np.array([3]), word, number]})
    assert repr([row["cell"] for row in last().rows]) == repr(
        [True, 2**63, 0.5, 2.0, "x", 3, "a", 1]
    )


@pytest.mark.full
def test_tensors_as_cells(writer, last):
    torch = pytest.importorskip("torch")
    rewards = torch.tensor([0.5, 2], dtype=torch.bfloat16, requires_grad=True)
    writer.add_table("t", {"reward": rewards, "id": list(torch.arange(2)), "ok": rewards > 1})
    rows = [{"reward": 0.5, "id": 0, "ok": False}, {"reward": 2.0, "id": 1, "ok": True}]
    assert repr(last().rows) == repr(rows)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_dataframes(writer, last, library):
    module = pytest.importorskip(library)
    data = {
        "text": ["a|b", None],
        "id": [2**62 + 1, None],
        "x": [1.0, math.nan],
        "ok": [True, None],
    }
    if library == "pandas":
        nullable = {"id": module.array(data["id"], "Int64"), "ok": module.array(data["ok"])}
        frame = module.DataFrame(data | nullable)
    else:
        frame = module.table(data) if library == "pyarrow" else module.DataFrame(data)
    writer.add_table("t", frame)
    assert repr({x: [row[x] for row in last().rows] for x in last().columns}) == repr(data)
    writer.add_table("t", frame[:0], columns=["x", "id"])
    assert (last().columns, last().rows) == (["x", "id"], [])
    with pytest.raises(InputError, match="no column 'txt'; did you mean 'text'"):
        writer.add_table("t", frame, columns=["txt"])
    writer.add_text("as text", frame)
    assert last().text.splitlines()[2:] == [
        "| text | id | x | ok |",
        f"| a\\|b | {2**62 + 1} | 1.0 | True |",
        "|  |  | nan |  |",
    ]


def test_what_only_pandas_has(writer, last):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame([[1, "x"], [2, "y"]])
    writer.add_table("t", frame[1:])
    assert last().rows == [{"0": 2, "1": "y"}]
    writer.add_table("t", frame.set_index(1).rename_axis("name"))
    assert last().rows[0] == {"name": "x", "0": 1}
    scores = pandas.DataFrame({"task": ["a", "a"], "score": [1.0, 3.0]})
    writer.add_table("t", scores.describe())
    assert last().rows[1] == {"index": "mean", "score": 2.0}
    writer.add_table("t", scores.groupby("task").agg({"score": ["mean", "max"]}))
    assert last().rows == [{"task": "a", "score/mean": 2.0, "score/max": 3.0}]
    writer.add_table("t", [{"a": pandas.NA, "b": pandas.NaT}])
    assert last().rows == [{"a": None, "b": None}]
    with pytest.raises(InputError, match="two columns are named 'a'"):
        writer.add_table("t", frame.set_axis(["a", "a"], axis=1))


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        ("text", None, "the table is 'text'; use a list of dicts"),
        (None, None, "the table is None"),
        ({"a": "b"}, None, r"column 'a' is 'b'.*as \[row\]"),
        ({"a": [1], "b": [1, 2]}, None, "column 'b' has 2 cells, but 'a' has 1"),
        ([[1]], None, r"row 0 is \[1\]; use a dict, or a list with columns="),
        ([[1], [1, 2]], ["a"], "row 1 has 2 cells for 1 column"),
        (["ab"], ["a", "b"], "row 0 is 'ab'"),
        ([{1, 2}], ["a", "b"], "row 0 is {1, 2}"),
        ([[1]], "a", "columns is 'a'; use a list of names"),
        ([[1, 2]], ["a", "a"], "two columns are named 'a'"),
        ([{1: 0, "1": 0}], None, "two columns are named '1'"),
        ([{None: 0}], None, "a column is named None"),
        ([{"a": 1}, {"a": [1]}], None, r"row 1, column 'a': a cell is .* not \[1\]"),
        ([{"a": np.zeros(3)}], None, r"not ndarray of shape \(3,\)"),
        ([{"a": np.datetime64(1, "ns")}], None, "not datetime64"),
        ([{"a": b"x"}], None, "not b'x'"),
        ([{"a": ()}], None, r"not \(\)"),
        ([{"a": decimal.Decimal(1)}], None, "as with str"),
        ([{"a": 10**5000}], None, "too long for Python to print"),
    ],
)
def test_bad_input_names_its_cause(writer, tmp_path, rows, columns, message):
    with pytest.raises(InputError, match=f"tag 't': .*{message}"):
        writer.add_table("t", rows, columns=columns)
    assert list(eventio.read(tmp_path)) == []


def test_limits_hold_in_writing_and_in_reading(tmp_path):
    limits, empty_cells = eventio.Limits(record_bytes=10_000), {"a": [""] * 100}
    with SummaryWriter(tmp_path, limits=limits) as writer:
        for rows in empty_cells, {"a": ["x" * 10_000]}:
            with pytest.raises(InputError, match="exceeds the limit of 10,000"):
                writer.add_table("t", rows)
    with SummaryWriter(tmp_path) as writer:
        writer.add_table("t", empty_cells)
    values, (damage,) = read_all(tmp_path, limits=limits)
    assert (values, "101 cells" in damage.detail) == ([], True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<thead>", ""),
        ("</table>", ""),
        (">b<", ">a<"),
        ("<td>x</td>", ""),
        ("x</td>", "x"),
        ('"int"', '"set"'),
        (">1<", ">one<"),
    ],
)
def test_a_malformed_table_is_damage(tmp_path, old, new):
    good = markup.to_html(["a", "b"], [[1, "x"]])
    values = (
        tensor("t", proto.DataType.DT_STRING, (), "text", TABLE_MARK, string_val=[x.encode()])
        for x in (good.replace(old, new), good)
    )
    write_log(tmp_path, [event(step, value) for step, value in enumerate(values)])
    (table,), (damage,) = read_all(tmp_path)
    assert (table.step, "table 't' at step 0" in damage.detail) == (1, True)


def test_rows_may_change_once_a_background_writer_has_them(tmp_path):
    rows = [{"n": np.zeros(())}]
    with SummaryWriter(tmp_path, background=True) as writer:
        for _ in range(3):
            writer.add_table("t", rows)
            rows[0]["n"] += 1
    assert [x.rows for x in eventio.read(tmp_path)] == [[{"n": n}] for n in range(3)]


def test_a_tag_holds_either_texts_or_tables(writer, last):
    writer.add_text("t", markup.to_html(["a"], []))
    assert last().kind == "text"
    with warns_once("written as 't/table'"):
        writer.add_table("t", [])
    assert (last().kind, last().tag) == ("table", "t/table")


def test_a_table_as_an_object(writer, last):
    writer.add_table("t", [{"<a>": "<b>", "x": math.nan, "n": 1}] * 21, 3)
    table = last()
    assert repr(table) == "Table(run='.', tag='t', step=3, 21 rows of '<a>', 'x', 'n')"
    assert "<td>&lt;b&gt;</td>" in table._repr_html_()
    assert "the first 20 of 21 rows" in table._repr_html_()
    copy = pickle.loads(pickle.dumps(table))
    assert copy == table
    copy.rows[0]["n"] = True
    assert copy != table


def test_commands_show_tables_as_text(writer, tmp_path, cli):
    writer.add_table("t", [{"[red]\x1b": "a\n\x1b[2J\ud800", "x": math.inf, "n": None}], 3)
    line = r"[{'[red]\x1b': 'a\n\x1b[2J\ud800', 'x': inf, 'n': None}]"
    assert cli("cat", tmp_path)[1] == f".\tt\t3\t{line}\n"
    found = json.loads(cli("cat", tmp_path, "--json", "--kind", "table")[1])
    assert found["rows"] == [{"[red]\x1b": "a\n\x1b[2J\\ud800", "x": "Infinity", "n": None}]
    listing = cli("ls", tmp_path, "--kind", "table")[1]
    assert ("1 row of '[red]" in listing, "\x1b" in listing) == (True, False)
