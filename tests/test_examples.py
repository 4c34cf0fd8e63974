"""The samples, the examples in the docs, and the package as users install it."""

import functools
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import eventio
from eventio.kinds.registry import EVENT_KINDS
from tests.peers.server import TensorBoard
from tests.support import ROOT, python, wait_for

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FRAMEWORK_PAGES = {"migration.md", "graphs.md", "parameters.md"}
FULL_PAGES = FRAMEWORK_PAGES | {
    "analysis.md",
    "command.md",
    "diff.md",
    "tables.md",
    "viewing.md",
    "watching.md",
}  # slow
PACKAGES_OF_PAGES = {
    "analysis.md": ["pandas", "polars", "pyarrow", "matplotlib"],
    "command.md": ["pyarrow", "matplotlib", "plotext"],
    "parameters.md": ["matplotlib"],
    "recording.md": ["matplotlib"],
    "remote.md": ["fsspec"],
    "scripts.md": ["duckdb", "pyarrow"],
    "tables.md": ["pandas", "plotly", "jinja2"],
    "viewing.md": ["tensorboard", "plotly", "jinja2"],
}


def run_sample(name, folder, interpreter=sys.executable):
    script = shutil.copy(ROOT / "samples" / name, folder)
    return subprocess.check_output([interpreter, script], cwd=folder, text=True, encoding="utf-8")


@pytest.fixture(scope="module")
def copy_of_sample(tmp_path_factory):
    """As `run_sample`, but each sample runs once and its files are copied."""

    @functools.cache
    def run(name):
        folder = tmp_path_factory.mktemp("sample")
        return folder, run_sample(name, folder)

    def copy(name, destination):
        folder, printed = run(name)
        shutil.copytree(folder, destination, dirs_exist_ok=True)
        return printed

    return copy


def test_demo_logs_every_kind_and_can_run_again(tmp_path, copy_of_sample):
    for run in copy_of_sample, run_sample:
        printed = run("demo.py", tmp_path)
        assert all(x in printed for x in ("eventio view runs/demo", "system/memory", "'guess'"))
    absent = set(EVENT_KINDS) - {value.kind for value in eventio.read(tmp_path)}
    assert absent == {"log_message"}
    accuracy = eventio.load_scalars(tmp_path)["runs/demo", "val/accuracy"]
    assert (len(accuracy), accuracy.values[-1] > 0.9) == (31, True)


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("sweep.py", "over 4 seeds"),
        ("spikes.py", "eventio view"),
        ("multiprocess.py", "of 4 ranks"),
    ],
)
def test_sample(tmp_path, name, output):
    assert output in run_sample(name, tmp_path)


@pytest.mark.full
def test_the_paper_sample(tmp_path):
    pytest.importorskip("matplotlib")
    assert run_sample("paper.py", tmp_path).count("diverged") == 1
    assert (tmp_path / "paper/table.tex").read_text().count(r"\pm") == 7  # one is in the caption
    assert (tmp_path / "paper/figure.pdf").read_bytes().startswith(b"%PDF")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.full] * (page.name in FULL_PAGES))
        for page in PAGES
        if page.name != "tutorial.md"  # test_tutorial.py follows that one
        if blocks(page, "python") or "\neventio " in "\n".join(["", *blocks(page, "sh")])
    ],
)
def test_examples_in_the_docs(page, tmp_path, sweep, copy_of_sample, cli, monkeypatch):
    """A page's Python runs as one script, and then its commands, after the two samples."""
    for package in PACKAGES_OF_PAGES.get(page.name, ()):
        pytest.importorskip(package)
    (tmp_path / "metrics.csv").write_text("epoch,step,loss\n0,4,0.5\n")
    (tmp_path / "trainer_state.json").write_text('{"log_history": [{"loss": 2, "step": 9}]}')
    shutil.copytree(sweep, tmp_path / "runs/sweep")
    copy_of_sample("trouble.py" if page.name == "watching.md" else "demo.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert "eventio" not in python("\n".join(blocks(page, "python"))).stderr  # no warning either
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("eventio ") and not re.search(
            "^eventio view|--follow|--watch|s3://|hf://|memory.log", line
        ):
            code, _, err = cli(*shlex.split(line, comments=True)[1:])
            assert code == 0, (line, err)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_in_the_docs(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.full
def test_wheel_and_git_url_work_elsewhere(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    binaries = tmp_path / "venv/bin"
    for number, source in enumerate([*tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"]):
        subprocess.run(
            [binaries / "pip", "uninstall", "--quiet", "--yes", "eventio-tb"], check=True
        )
        subprocess.run([binaries / "pip", "install", "--quiet", source], check=True)
        (folder := tmp_path / str(number)).mkdir()
        assert "Accuracy went" in run_sample("demo.py", folder, binaries / "python")
        assert b"no damage" in subprocess.check_output([binaries / "eventio", "check", folder])
        assert list(tmp_path.glob("venv/lib/*/site-packages/eventio/py.typed"))
    assert number == 1

    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run(
        [binaries / "pip", "install", "--quiet", f"{wheel}[view,report,system]"], check=True
    )
    command = [binaries / "eventio"]
    assert b"finished" in subprocess.check_output([*command, "status"], cwd=folder)
    assert b"passed" in subprocess.check_output([*command, "diff", "runs", "runs"], cwd=folder)
    subprocess.run([*command, "report", "runs"], cwd=folder, check=True)
    assert "function drawChart" in (folder / "report.html").read_text(encoding="utf-8")
    options = {"cwd": folder, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "view", "runs", "--port", "0"], **options) as viewer:
        try:
            server = TensorBoard(re.search(r":(\d+)/", viewer.stdout.readline())[1])
            wait_for(lambda: "val/accuracy" in server.get("scalars/tags").get("demo", ()))
            assert list(tmp_path.glob("venv/lib/*/site-packages/eventio/showing/viewer/page.js"))
        finally:
            viewer.kill()
