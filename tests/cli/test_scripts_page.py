"""The JSON in the page for scripts is what the commands print."""

import json
import re
import shlex
import shutil

import pytest

from tests.support import ROOT

PAGE = (ROOT / "docs/scripts.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```sh\neventio ([^\n]*)\n```\n\n```json\n(.*?)```", PAGE, re.S)
OF_THE_CLOCK = {"wall_time", "seconds_since_last", "steps_per_second"}


def objects(text):
    """Parse JSON or JSON Lines, rounded as the page is."""

    def timeless(pairs):
        return [(key, key in OF_THE_CLOCK or value) for key, value in pairs]

    listed = "[" + text.replace("}\n{", "},{") + "]"
    return json.loads(listed, parse_float=lambda x: round(float(x), 4), object_pairs_hook=timeless)


@pytest.mark.parametrize(("command", "shown"), EXAMPLES, ids=[x.split()[0] for x, _ in EXAMPLES])
def test_the_page_shows_real_output(cli, sweep, tmp_path, monkeypatch, command, shown):
    shutil.copytree(sweep, tmp_path / "runs/sweep")
    monkeypatch.chdir(tmp_path)
    code, out, _ = cli(*shlex.split(command))
    assert (code, objects(out)) == (0, objects(shown))
