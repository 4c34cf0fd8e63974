"""Coverage-guided fuzzing: `python -m tests.fuzz CORPUS_DIR [libFuzzer's options]`."""

import importlib
import pkgutil
import sys
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["eventio"], exclude=["eventio.proto"]):
    for layer in ("tfrecord", "kinds", "model", "loading", "writing.rewriting"):
        package = importlib.import_module(f"eventio.{layer}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    from tests.fuzz import targets

for number, seed in enumerate(targets.seeds()):
    Path(sys.argv[1], f"seed{number}").write_bytes(seed)
warnings.simplefilter("error")
# atheris's hook on comparisons never frees their results, which for NumPy are whole arrays. So
# memory grows steadily, and the tight limit is per allocation.
limits = ["-max_len=4096", "-timeout=20", "-malloc_limit_mb=256", "-rss_limit_mb=8192"]
atheris.Setup([*sys.argv, *limits], targets.run)
atheris.Fuzz()
