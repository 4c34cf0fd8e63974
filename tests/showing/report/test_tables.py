"""Logged tables in a report: what the page holds, and how it works in Chromium."""

import pytest

import eventio
from eventio import SummaryWriter
from tests.peers.browser import chromium, tab
from tests.showing.report.pages import Page

pytest.importorskip("plotly")

TOKEN, KEY = "hf_" + "a1B2" * 8, "9f8b6c1d22e4"
NASTY = "</template><img src=x onerror=window.ran=1> **a**"


def test_secrets_and_paths_in_cells_are_hidden(writer, tmp_path):
    rows = [
        {"text": f"use {KEY} and {TOKEN} in /home/me/x.txt", "tokens": 1234567890123},
        {"text": "db_password", "value": "hunter2", "api_key": KEY, "password": ""},
        {"text": "the password is too short", "value": "kept", "password": 4711, TOKEN: 0},
    ]
    writer.add_table("t", rows)
    report = eventio.report(tmp_path)
    body = Page(report).body
    assert [x for x in (KEY, TOKEN, "/home/me", "hunter2", "4711") if x in body] == []
    for text in "use [hidden] and [hidden] in …/x.txt", "1234567890123", "too short", "kept":
        assert f"{text}</td>" in body
    assert "'db_password', 'api_key'" in report.notes[-1]
    whole = Page(eventio.report(tmp_path, redact=False)).body
    assert all(x in whole for x in (KEY, TOKEN, "/home/me", "hunter2", "4711"))


def test_cells_stay_text_and_keep_their_digits(writer, tmp_path):
    writer.add_table("t", {"<i>": ["<b>\n\t\0\ud800", 1 / 3, 2.0, True, None]})
    body = Page(eventio.report(tmp_path)).body
    assert "<th>&lt;i&gt;</th>" in body
    assert body.partition("</thead><tbody><tr><td>&lt;b")[2].split("</tr><tr>")[:4] == [
        "&gt;\n\t\\x00\\ud800</td>",
        '<td class="number" title="0.3333333333333333">0.333333</td>',
        '<td class="number">2</td>',
        '<td class="number">True</td>',
    ]


def test_tables_keep_to_the_budget_and_a_step_stays_whole(writer, tmp_path):
    for step in range(5):
        for _ in range(20):
            writer.add_table("t", [{"text": "word " * 200}], step)
    report = eventio.report(tmp_path, media_mb=0.07)
    assert Page(report).steps("t") == [[0, 4]]
    assert any("60 of 100 tables" in note for note in report.notes)


@pytest.mark.full
def test_stepping_searching_and_following(tmp_path):
    for run, steps in ("a", [9, 10, 1000]), ("b", [9, 10]):
        with SummaryWriter(tmp_path / "runs" / run) as writer:
            for step in steps:
                writer.add_table("t", [{"prompt": "2*3*4=", "answer": f" {run}\n{step}"}], step)
                writer.add_table("t", [{"prompt": NASTY, "reward": 0.5}], step)
            writer.add_table("long", {"n": range(250)})
    eventio.report(tmp_path / "runs", file := tmp_path / "report.html")

    def rows(within):
        lines = "x => x.map(row => [...row.cells].map(cell => cell.textContent))"
        return within.locator("tr:visible").evaluate_all(lines)

    troubles = []
    with chromium(webgl=False) as browser, tab(browser, file.as_uri(), "tables") as page:
        page.on("pageerror", lambda error: troubles.append(error))
        page.goto(file.as_uri())
        long, card = (page.locator(f'.card[data-tag="{tag}"]') for tag in ("long", "t"))
        long.scroll_into_view_if_needed()
        long.get_by_text("Show more than the first 200").first.click()
        assert [len(rows(x)) for x in long.locator("figure").all()] == [251, 201]

        card.scroll_into_view_if_needed()
        card.locator("td").first.wait_for()
        first, header = card.locator("figure").first, ["prompt", "answer", "reward"]
        assert rows(first) == [header, ["2*3*4=", " a\n1000", ""], [NASTY, "", "0.5"]]
        assert card.locator(".step").all_inner_texts() == ["", "step 10"]
        card.get_by_label("Step", exact=True).fill("0")
        card.get_by_label("Search rows").fill("A 3*4")
        assert rows(first) == [header[:2], ["2*3*4=", " a\n9"]]
        assert card.locator(".tally").all_inner_texts() == ["1 of 2 rows", "0 of 2 rows"]

        first.get_by_text("2*3*4=").click()
        places = ("9", "a"), ("9", "b"), ("10", "a"), ("10", "b"), ("1,000", "a")
        followed = [[step, run, f" {run}\n{step.replace(',', '')}"] for step, run in places]
        assert rows(card) == [["step", "run", "answer"], *followed]
        page.locator("#run-filter").fill("b")
        page.wait_for_function("() => document.querySelectorAll('.followed tr').length === 3")
        assert rows(card)[1:] == followed[1::2]

        card.get_by_text("Back to the steps").click()
        assert card.get_by_label("Search rows").input_value() == "A 3*4"
        card.get_by_label("Search rows").fill("img")
        card.locator("td:visible").first.press("Enter")
        assert (card.locator("q").text_content(), len(rows(card))) == (NASTY, 3)
        page.keyboard.press("Escape")
        assert rows(card) == [["prompt", "reward"], [NASTY, "0.5"]]
        assert (troubles, page.strays, page.evaluate("window.ran")) == ([], [], None)
