"""The reference has every public name and command, and says what each is for."""

import re

import pytest
import typer.main

import eventio
from eventio.cli.app import app
from tests import reference, released

COMMANDS = typer.main.get_command(app).commands


def committed(name):
    return (reference.FOLDER / name).read_text(encoding="utf-8")


def test_the_pages_are_up_to_date():
    pages = reference.pages()
    assert sorted(path.name for path in reference.FOLDER.iterdir()) == sorted(pages)
    for name, text in pages.items():
        assert committed(name).splitlines() == text.splitlines(), "run python -m tests.reference"


@pytest.mark.parametrize("package", ["", "compat", "integrations", "proto", "tfrecord"])
def test_every_public_name_is_there(package):
    module = getattr(eventio, package) if package else eventio
    page = committed("subpackages.md") if package else committed("python.md")
    shown = set(re.findall(r"`(?:eventio\.)?(\w+)`", page))
    assert set(module.__all__) - shown <= {"compat", "integrations", "proto", "tfrecord"}


def test_every_promised_method_has_a_heading():
    promised = re.findall(r"(\w+\.\w+)\(\)$", (released.HERE / "api.txt").read_text(), re.M)
    methods = {name for name in promised if name[0].isupper()}
    page = committed("python.md") + committed("subpackages.md")
    assert "SummaryWriter.add_scalar" in methods
    assert methods - set(re.findall(r"^#### `(.+)`$", page, re.M)) == set()


def test_every_public_name_has_a_docstring():
    sections = reference.main_entries() | reference.subpackage_entries()
    entries = [x for section in sections.values() for top in section for x in (top, *top.methods)]
    assert {entry.name for entry in entries if not entry.doc} == set()


def test_internal_members_are_left_out():
    page = committed("python.md")
    assert [
        x for x in re.findall(r"^#+ `(.+)`$", page, re.M) if re.match(released.INTERNAL, x)
    ] == []
    assert re.findall(r"`(?:snapshot|own_tag|has_diverged)`|part=", page) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_there_with_its_options(name):
    command = COMMANDS[name]
    section = committed("commands.md").split(f"\n## `eventio {name}`\n")[1].split("\n## ")[0]
    options = [x for x in command.params if not x.hidden]
    flags = {flag for option in options for flag in option.opts if flag.startswith("-")}
    assert flags - set(re.findall(r"`(--?[\w-]+)", section)) == set()
    assert command.help
    assert re.findall(r"^.*\|  \|$|^.*\| The default is.*", section, re.M) == [], "it has no help"
