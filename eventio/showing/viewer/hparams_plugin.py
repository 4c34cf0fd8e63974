"""TensorBoard's dashboard for hyperparameters, with answers made from trainings.

Its own server side sorts and filters by Python's comparisons, which fail on a column of mixed types
and on NaN. It also knows no training's state. So only its page and its messages are used here.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from typing import Any

from google.protobuf import json_format
from tensorboard import plugin_util
from tensorboard.plugins.hparams import api_pb2, download_data, hparams_plugin
from tensorboard.plugins.hparams.error import HParamsError
from werkzeug.wrappers import Request, Response

from eventio.errors import EventIOError
from eventio.kinds.hparams import HParam
from eventio.kinds.outcomes import FAILED, FINISHED
from eventio.kinds.scalar import Scalar
from eventio.model.parts import hparams_of_some
from eventio.model.series import take
from eventio.model.settings import identity
from eventio.model.training import Training
from eventio.queries.diagnosing.states import RUNNING, state_now
from eventio.queries.sampling import sample
from eventio.queries.tags import Tags, directions_so_far, tags_of
from eventio.showing.strict_json import to_json
from eventio.showing.viewer import hparams_rows
from eventio.showing.viewer.hparams_rows import MetricName, Result, Row
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.responses import refuse, respond
from eventio.text import encodable, natural_key

# TensorBoard has no word for a training that is stopped, hung or quiet, so those are unknown.
_STATUSES = {
    FINISHED: api_pb2.STATUS_SUCCESS,
    FAILED: api_pb2.STATUS_FAILURE,
    RUNNING: api_pb2.STATUS_RUNNING,
}
_BAD_REQUEST = json_format.ParseError, json.JSONDecodeError, re.error, HParamsError, EventIOError
_INT32 = 2**31 - 1


class HParamsPlugin(hparams_plugin.HParamsPlugin):
    def __init__(self, context: Any, logs: LiveLogs) -> None:
        super().__init__(context)
        self._logs, self._points = logs, context.flags.samples_per_plugin["scalars"]

    def get_plugin_apps(self) -> dict[str, Any]:
        return {
            "/experiment": _route(api_pb2.GetExperimentRequest, self._serve_experiment),
            "/session_groups": _route(api_pb2.ListSessionGroupsRequest, self._serve_rows),
            "/metric_evals": _route(api_pb2.ListMetricEvalsRequest, self._serve_curve),
            "/download_data": _route(api_pb2.ListSessionGroupsRequest, self._serve_download),
        }

    def _serve_experiment(self, asked: Any, _: Request) -> Response:
        return _as_json(self._experiment(_wants_metrics(asked), asked.hparams_limit))

    def _serve_rows(self, asked: Any, _: Request) -> Response:
        return _as_json(self._session_groups(asked))

    def _serve_curve(self, asked: Any, _: Request) -> Response:
        name, points = MetricName(asked.metric_name.group, asked.metric_name.tag), []
        for training, results in self._results(with_metrics=True).items():
            if encodable(training.name) == asked.session_name and name in results:
                series = training.series(Scalar.kind)[results[name].tag]
                series = take(series, sample(series.values, self._points))
                columns = series.wall_times, series.steps, series.values
                points = list(zip(*(column.tolist() for column in columns), strict=True))
        return respond(to_json(points))

    def _serve_download(self, asked: Any, request: Request) -> Response:
        table = self._experiment(True, 0), self._session_groups(asked)
        visible = json.loads(request.args.get("columnsVisibility", "[]"))
        body, mime = download_data.Handler(None, *table, request.args.get("format"), visible).run()
        return respond(body if isinstance(body, str) else json.dumps(body), mime)

    def _trainings(self) -> list[Training]:
        """Return those that have settings of their own."""
        snapshot = self._logs.snapshot
        owners = hparams_of_some(snapshot.runs, snapshot.hparams, snapshot.parts)
        return [x for x in snapshot.trainings.values() if owners.keys() & {x.name, *x.runs}]

    def _tags(self) -> Tags:
        return {tag: own for x in self._trainings() for tag, own in x.ask(_tags_of).items()}

    def _results(self, *, with_metrics: bool) -> dict[Training, dict[MetricName, Result]]:
        if not with_metrics:
            return {training: {} for training in self._trainings()}
        choice = self._logs.choice
        signs = tuple(directions_so_far(self._tags(), choice.minimize, choice.maximize).items())
        return {x: x.ask(hparams_rows.results_of, signs) for x in self._trainings()}

    def _experiment(self, with_metrics: bool, limit: int) -> Any:
        results, experiment = self._results(with_metrics=with_metrics), api_pb2.Experiment()
        settings = [training.hparams for training in results]
        infos = [_info(name, settings) for name in {name for x in settings for name in x}]
        infos.sort(key=lambda x: (not x.differs, x.name))
        experiment.hparam_infos.extend(infos[: limit or None])
        tags = {encodable(tag): tag for tag in self._tags()} if with_metrics else {}
        for name in hparams_rows.columns_of(hparams_rows.rows_of(results), tags):
            experiment.metric_infos.add(name=name._asdict(), display_name=name.shown)
        return experiment

    def _session_groups(self, asked: Any) -> Any:
        results = self._results(with_metrics=_wants_metrics(asked))
        statuses = {x: _STATUSES.get(state_now(x), api_pb2.STATUS_UNKNOWN) for x in results}
        allowed = {x: own for x, own in results.items() if statuses[x] in asked.allowed_statuses}
        rows = hparams_rows.rows_of(allowed)
        for column in reversed(asked.col_params):
            rows = [x for x in rows if hparams_rows.passes(hparams_rows.cell_of(x, column), column)]
            if column.order:
                rows = hparams_rows.in_order(
                    rows, column, descending=column.order == api_pb2.ORDER_DESC
                )

        answer = api_pb2.ListSessionGroupsResponse(total_size=len(rows))
        for row in rows[asked.start_index :][: asked.slice_size]:
            group = answer.session_groups.add(name=row.name, metric_values=_values(row.results))
            for name in _included(row, asked.col_params):
                _set_cell(group.hparams[name], row.hparams[name])
            for training in row.trainings:
                group.sessions.add(
                    name=encodable(training.name),
                    status=statuses[training],
                    start_time_secs=training.lifetime[0],
                    metric_values=_values(results[training]),
                )
        return answer


def _route(message: Any, serve: Callable[[Any, Request], Response]) -> Any:
    @Request.application
    def answer(request: Request) -> Response:
        text = request.data if request.method == "POST" else request.args.get("request", "")
        try:
            return serve(json_format.Parse(text, message()), request)
        except _BAD_REQUEST as error:
            return refuse(str(error))

    return answer


def _tags_of(training: Training) -> Tags:
    return tags_of(training.series(Scalar.kind).values())


def _wants_metrics(asked: Any) -> bool:
    return bool(asked.include_metrics or not asked.HasField("include_metrics"))


def _as_json(message: Any) -> Response:
    return respond(plugin_util.proto_to_json(message))


def _values(results: dict[MetricName, Result]) -> list[Any]:
    """The message holds a step in 32 bits, and the table does not show it."""
    return [
        api_pb2.MetricValue(
            name=name._asdict(),
            value=x.value,
            training_step=max(min(x.step, _INT32), -_INT32),
            wall_time_secs=x.wall_time,
        )
        for name, x in results.items()
    ]


def _included(row: Row, columns: Any) -> list[str]:
    """Return the settings that a request asks for. The runs' list asks only for those it shows."""
    if not any(x.HasField("include_in_result") for x in columns):
        return list(row.hparams)
    wanted = {
        x.hparam for x in columns if x.include_in_result or not x.HasField("include_in_result")
    }
    return [name for name in row.hparams if name in wanted]


def _is_number(value: HParam) -> bool:
    """Whether the page can hold a value as a number. A long seed would lose its last digits."""
    if isinstance(value, float):
        return math.isfinite(value)
    return type(value) is int and abs(value) <= 2**53


def _set_cell(cell: Any, value: HParam) -> None:
    if isinstance(value, bool):
        cell.bool_value = value
    elif _is_number(value):
        cell.number_value = value
    else:
        cell.string_value = str(value)


def _info(name: str, settings: list[dict[str, HParam]]) -> Any:
    """Describe a setting's column. Unless all are numbers, the page offers its values to tick."""
    values = [hparams[name] for hparams in settings if name in hparams]
    differs = len(set(map(identity, values))) > 1 or len(values) < len(settings)
    info = api_pb2.HParamInfo(name=name, differs=differs)
    if all(isinstance(value, bool) for value in values):
        info.type = api_pb2.DATA_TYPE_BOOL
        info.domain_discrete.extend(sorted(set(values)))
    elif all(map(_is_number, values)):
        info.type = api_pb2.DATA_TYPE_FLOAT64
        info.domain_interval.min_value, info.domain_interval.max_value = min(values), max(values)
    else:
        info.type = api_pb2.DATA_TYPE_STRING
        info.domain_discrete.extend(sorted(set(map(str, values)), key=natural_key))
    return info
