"""The options that commands share, so that each is spelled the same everywhere."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import inspect
import json
import multiprocessing
import os
import re
import signal
import sys
import typing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer import Option

from eventio.cli.console import progress_bar
from eventio.errors import InputError
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.loading.options import ReadKeywords
from eventio.model.selection import kind_names

# More processes would only take memory. Windows cannot wait for more than 61.
_MOST_JOBS = min(4 * (os.cpu_count() or 1), 61 if sys.platform == "win32" else sys.maxsize)
_PATHS = typer.Argument(
    metavar="PATH...",
    help="The logs to read: event files, runs, folders of runs, archives or URLs.",
)
LogPaths = Annotated[list[str], _PATHS]
OptionalLogPaths = Annotated[list[str] | None, _PATHS]
NewFolder = Annotated[
    str,
    Option(
        "--output", "-o", metavar="DIR", help="Write to this folder, which must be new or empty."
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, with nothing left out.")]
Everything = Annotated[
    bool, Option("--all", help="Show everything, and not only what fits a few screens.")
]


class Resume(str, enum.Enum):
    latest = "latest"
    all = "all"


ResumeOption = Annotated[
    Resume,
    Option(help="With latest, drop the points that a restart replaced. With all, keep them."),
]
StorageOption = Annotated[
    list[str] | None,
    Option(
        "--storage-option",
        metavar="KEY=VALUE",
        help="Pass this option to the file system of a URL; repeatable.",
    ),
]


@dataclass
class Joining:
    """The options of the commands that work on trainings, on which folders are one."""

    join: Annotated[
        str | None,
        Option(
            metavar="REGEX",
            help="Join runs into one training if this pattern captures the same in their names.",
        ),
    ] = None
    no_join: Annotated[
        bool,
        Option("--no-join", help="Treat each folder as a training of its own, and join no jobs."),
    ] = False

    def added_to(self, keywords: ReadKeywords) -> ReadKeywords:
        if self.join is not None and self.no_join:
            raise InputError("give --join or --no-join, not both")
        if self.join is None:
            return keywords | {"join": False if self.no_join else None}
        try:
            return keywords | {"join": re.compile(self.join)}
        except re.error as error:
            raise InputError(f"--join is not a regular expression: {error}") from None


@dataclass
class Common:
    run: Annotated[
        list[str] | None,
        Option(
            "--run",
            "-r",
            metavar="GLOB",
            help="Take only the runs with this name or glob; repeatable.",
        ),
    ] = None
    tag: Annotated[
        list[str] | None,
        Option(
            "--tag",
            "-t",
            metavar="GLOB",
            help="Take only the tags with this name or glob; repeatable.",
        ),
    ] = None
    kind: Annotated[
        list[str] | None,
        Option(
            "--kind",
            "-k",
            metavar="KIND",
            help="Take only values of this kind, such as scalar, image or text; repeatable.",
        ),
    ] = None
    steps: Annotated[
        str | None,
        Option(
            "--steps",
            metavar="A:B",
            help="Take only the steps from A up to, and not including, B. Either may be empty.",
        ),
    ] = None
    jobs: Annotated[
        int,
        Option(
            "--jobs", "-j", min=1, metavar="N", help="Read with N processes, in place of threads."
        ),
    ] = 1
    cache: Annotated[
        str | None,
        Option(
            metavar="DIR",
            help="Cache what was read in this folder, for next time. $EVENTIO_CACHE also sets it.",
        ),
    ] = None
    storage_option: StorageOption = None
    max_record_bytes: Annotated[
        int, Option(min=1, metavar="N", help="Accept records and tensors of up to N bytes.")
    ] = DEFAULT_LIMITS.record_bytes
    max_expansion: Annotated[
        int, Option(min=1, metavar="N", help="Let a compressed file expand to N times its size.")
    ] = DEFAULT_LIMITS.expansion

    @property
    def step_range(self) -> range | None:
        if self.steps is None:
            return None
        match = re.fullmatch(
            r"(-?\d{1,99})?(:)?(?(2)(-?\d{1,99})?)", self.steps.replace(",", "").replace("_", "")
        )
        if not match or not match[0]:
            raise InputError(f"--steps is {self.steps!r}; use 100:200, 100:, :200 or 150")
        if match[2] and not (match[1] and match[3]) and int(match[1] or match[3] or 0) < 0:
            raise InputError(
                f"--steps is {self.steps!r}, but steps do not count from the end; "
                "for negative steps, give both ends, as in -5:100"
            )
        start = int(match[1] or -(2**63))
        return range(start, int(match[3] or 2**63) if match[2] else start + 1)

    @property
    def kinds(self) -> frozenset[str]:
        return kind_names(self.kind or None)

    @property
    def limits(self) -> Limits:
        return Limits(self.max_record_bytes, self.max_expansion)

    @property
    def storage_options(self) -> dict[str, Any]:
        return parse_storage_options(self.storage_option)

    @property
    def reading(self) -> ReadKeywords:
        """The keywords that every reader takes, and the cache if one is named."""
        keywords = ReadKeywords(
            runs=self.run or None,
            tags=self.tag or None,
            steps=self.step_range,
            limits=self.limits,
            storage_options=self.storage_options,
        )
        return keywords if self.cache is None else keywords | {"cache": self.cache}

    @contextlib.contextmanager
    def working(self) -> Iterator[ReadKeywords]:
        """Show progress, and give the keywords with the executor that `--jobs` asks for."""
        with progress_bar():
            if self.jobs == 1:
                yield self.reading
                return
            # Ctrl-C reaches the workers too, and should end them without a traceback each.
            on_start = signal.signal, (signal.SIGINT, signal.SIG_DFL)
            spawn = multiprocessing.get_context("spawn")  # a fork is unsafe beside fsspec's threads
            with ProcessPoolExecutor(min(self.jobs, _MOST_JOBS), spawn, *on_start) as pool:
                try:
                    yield self.reading | {"executor": pool}
                except BaseException:
                    for worker in multiprocessing.active_children():
                        worker.terminate()
                    raise


def parse_storage_options(pairs: list[str] | None) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError("--storage-option takes KEY=VALUE")  # not echoed: it may be a secret
        options[key] = text
        if text.lower() in ("true", "false"):
            options[key] = text.lower() == "true"
        elif text.startswith("{"):
            with contextlib.suppress(ValueError):
                options[key] = json.loads(text)
    return options


def with_common(*left_out: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace each of a command's parameters that is a dataclass by an option for each field."""

    def options_of(group: Any) -> list[inspect.Parameter]:
        hints, kind = (
            typing.get_type_hints(group, include_extras=True),
            inspect.Parameter.KEYWORD_ONLY,
        )
        fields = (x for x in dataclasses.fields(group) if x.name not in left_out)
        return [
            inspect.Parameter(x.name, kind, default=x.default, annotation=hints[x.name])
            for x in fields
        ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        parameters = inspect.signature(command, eval_str=True).parameters.values()
        groups = {
            x: options_of(x.annotation)
            for x in parameters
            if dataclasses.is_dataclass(x.annotation)
        }

        def wrapper(**arguments: Any) -> None:
            filled = {
                group.name: group.annotation(**{x.name: arguments.pop(x.name) for x in options})
                for group, options in groups.items()
            }
            command(**filled, **arguments)

        flat = [x for x in parameters if x.name not in {group.name for group in groups}]
        flat += [x for options in reversed(groups.values()) for x in options]
        functools.update_wrapper(wrapper, command, assigned=("__name__", "__doc__"))
        wrapper.__annotations__ = {x.name: x.annotation for x in flat}
        wrapper.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
        return wrapper

    return decorate
