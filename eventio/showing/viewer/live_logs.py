"""The logs behind a viewer, which a thread loads and keeps up to date."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError

from eventio.errors import warn
from eventio.loading.discovery import RunFiles
from eventio.loading.loader import Loader
from eventio.loading.watching import INTERVAL, Watcher
from eventio.model.selection import Selection
from eventio.model.snapshot import Snapshot
from eventio.queries.axes import is_tag
from eventio.queries.tags import matching
from eventio.showing.charts import Drawing, axis_words
from eventio.showing.viewer.choice import Choice
from eventio.showing.viewer.groups import served_groups
from eventio.showing.viewer.served import Served, ServedRun, warn_of_runs_without
from eventio.text import encodable


class LiveLogs:
    """Logs that follow their files. Any thread may use `snapshot` and `served`.

    Both are replaced and never changed. `edition` counts how often, so the page knows to reload.
    """

    def __init__(self, loader: Loader, how: Drawing, choice: Choice, asked: Selection) -> None:
        self._asked = asked  # the names that the user gave, of which the loader may have more
        self._loader, self._how, self.choice = loader, how, choice
        self._watcher = Watcher(loader)
        self.snapshot = loader.snapshot
        self.served: Mapping[str, Served] = {}  # by the name that TensorBoard shows
        self._before_choice = self.snapshot  # with the trainings that `choice` leaves out
        self.edition = 0
        self.loaded, self._closed = threading.Event(), threading.Event()
        self._trouble = ""
        self._thread = threading.Thread(target=self._follow, name="eventio-view", daemon=True)

    @property
    def description(self) -> str:
        """What the page says it shows. TensorBoard itself would call any x axis "Step"."""
        axis = "" if self._how.x == "step" else f", with {axis_words(self._how.x)} as the step"
        return self.snapshot.source + axis

    @property
    def archives(self) -> list[str]:
        return self._loader.source.archives

    def folders(self) -> dict[str, RunFiles]:
        """Return the files of the shown runs by their own folders, also of a joined training."""
        shown = {run for x in self.snapshot.trainings.values() for run in x.folder_runs}
        return {name: files for name, files in self._loader.listed.items() if name in shown}

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()

    def _follow(self) -> None:
        should_retry = not self._try_to_refresh()
        self.loaded.set()
        while not self._closed.wait(INTERVAL):
            if self._watcher.sees_change() or should_retry:
                should_retry = not self._try_to_refresh()

    def _try_to_refresh(self) -> bool:
        """Refresh, and return False if a disk or a store failed. The page keeps what it has."""
        try:
            self._refresh()
        except CancelledError:
            return True
        except Exception as error:
            if str(error) != self._trouble:
                self._trouble = str(error)
                with contextlib.suppress(Warning):
                    warn(self._trouble)
            return not isinstance(error, OSError)
        self._trouble = ""
        return True

    def _refresh(self) -> None:
        is_first = not self.loaded.is_set()
        if is_first:
            snapshot = self._loader.refresh(early=self._publish_early).whole
        else:
            snapshot = self._loader.refresh_files(self._watcher.changed_logs).whole
        is_same = snapshot.trainings == self._before_choice.trainings
        self._loader.take_changes()
        if is_first or not is_same:
            shown = self._before_choice = snapshot
            groups: dict[str, Served] = {}
            try:
                shown = self.choice.meeting_conditions(shown)
                shown = self.choice.best(shown)
                groups = served_groups(shown, self._how, self.served)
            finally:  # what the options name may be logged only later
                groups = {encodable(name): group for name, group in groups.items()}
                self._publish(shown, groups | self._runs_of(shown))
            if is_first and is_tag(self._how.x) and snapshot.runs:
                matching(self._how.x, {tag: tag for _, tag in snapshot.selected_tags()})
                warn_of_runs_without(shown.trainings.values(), self._how.x)
        if is_first and snapshot.all_runs:
            dataclasses.replace(self._loader.snapshot, selection=self._asked).warn_if_unmatched(
                True
            )

    def _publish_early(self, snapshot: Snapshot) -> None:
        if self._closed.is_set():
            raise CancelledError
        if not (self.choice.where or self.choice.top):
            self._publish(snapshot.whole, self._runs_of(snapshot.whole))

    def _runs_of(self, snapshot: Snapshot) -> dict[str, Served]:
        """Return the runs to serve, reusing those that have not changed."""
        runs: dict[str, Served] = {}
        before, served = self.snapshot.runs, self.served
        for name, run in snapshot.runs.items():
            if before.get(name) is run and isinstance(known := served.get(name), ServedRun):
                runs[name] = known
            elif run.files:
                training = snapshot.trainings[snapshot.job_of(name)]
                runs[encodable(name)] = ServedRun(run, training, self._how.x)
        return runs

    def _publish(self, snapshot: Snapshot, served: Mapping[str, Served]) -> None:
        self.snapshot, self.served = snapshot, served
        self.edition += 1
