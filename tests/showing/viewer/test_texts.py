"""The text page bounds its work, and says what it has cut."""

import html
import re

import numpy as np
import pytest

from tests.support import event, tensor, write_log

NOTE = re.compile("<blockquote><p><strong>eventio:</strong> (.*?)</p></blockquote>")


@pytest.fixture
def page(view, tmp_path):
    """Logs texts at steps 0, 1 ..., and gives the HTML that is served for each step."""

    def show(texts, markdown="true", **options):
        def value(text):
            cells = np.array(text, object)
            encoded = [cell.encode() for cell in cells.flat]
            return tensor("t", "DT_STRING", cells.shape, "text", string_val=encoded)

        write_log(tmp_path, [event(step, value(text)) for step, text in enumerate(texts)])
        served = view(tmp_path, **options).get("text/text", run=".", tag="t", markdown=markdown)
        return {x["step"]: x["text"] for x in served}

    return show


def test_of_many_texts_even_ones_are_shown_and_the_newest_says_so(page):
    shown = page([f"**{step}**" for step in range(2000)])
    assert (len(shown), min(shown), max(shown), max(np.diff([*shown]))) == (500, 0, 1999, 5)
    assert "Showing 500 of 2,000 texts, evenly spaced" in NOTE.match(shown.pop(1999))[1]
    assert all(text == f"<p><strong>{step}</strong></p>" for step, text in shown.items())


def test_a_long_text_is_cut_between_characters(page):
    shown = page(["short", "a" + "é" * 500_000])
    assert shown[0] == "<p>short</p>"
    assert "the first 99,999 of 1,000,001 bytes" in shown[1]
    assert NOTE.sub("", shown[1]) == f"<p>a{'é' * 49_999}</p>"


def test_long_texts_are_fewer(page):
    shown = page(["a" * 90_000] * 100)
    assert 1_500_000 < sum(map(len, shown.values())) < 2_010_000
    assert f"Showing {len(shown)} of 100 texts" in shown[99]


@pytest.mark.parametrize("shape", [(30_000,), (300, 100), (1, 30_000), (2, 150, 100)])
def test_a_large_table_is_cut(page, shape):
    (text,) = page([np.full(shape, "<b>")]).values()
    assert text.count("<td><p>&lt;b&gt;</p></td>") == text.count("<td>") == 10_000
    assert "in 10,000 of 30,000 cells" in text


def test_points_0_cuts_nothing(page):
    shown = page(["a" * 200_000, *["b"] * 600], points=0)
    assert (len(shown), shown[0].count("a")) == (601, 200_000)


@pytest.mark.parametrize(
    "text",
    [
        "[a](" * 2000,
        "a|" * 500 + "\n" + "-|" * 500 + "\n" + "a\n" * 1000,
        "- \r" * 30_000,
        ">" * 9000,
        "<script>" * 9000,
        "```\n```a\n" + "[a](" * 2000,
    ],
    ids=["open links", "a wide table", "old line ends", "quotes", "tags", "an open fence"],
)
def test_what_would_take_too_long_is_shown_as_logged(page, text):
    shown = page(["*a*", text])
    assert shown[0] == "<p><em>a</em></p>"
    assert "not formatted in 1 of 2 texts" in NOTE.match(shown[1])[1]
    assert re.sub("</?(p|pre)>", "", NOTE.sub("", shown[1])) == html.escape(text)


def test_a_long_table_and_long_code_are_still_formatted(page):
    table = "|name|value|\n|-|-|\n" + "|learning_rate|0.1|\n" * 300
    shown = page([table, "```python\n" + "x = f(a[1])  # why\n" * 2000 + "```"])
    assert shown[0].count("<tr>") == 301
    assert shown[1].startswith("<pre><code>x = f(a[1])")


def test_the_newest_are_formatted_first(page):
    shown = page(["*a* " * 300] * 40)
    assert ("<em>" in shown[39], "<em>" in shown[0]) == (True, False)


def test_markdown_can_be_turned_off(page):
    assert page(["*a* <i>b</i>"], markdown="false") == {0: "*a* &lt;i&gt;b&lt;/i&gt;"}


def test_a_tag_or_a_run_that_is_not_there(view, writer, tmp_path):
    writer.add_text("t", "a")
    server = view(tmp_path)
    assert server.get("text/text", run=".", tag="u") == server.get("text/text", run="a") == []
