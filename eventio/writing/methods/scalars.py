"""The writer's methods for scalars."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Callable, Iterable, Mapping
from time import time
from typing import TYPE_CHECKING, Any

from crc32c import crc32c

from eventio.errors import InputError
from eventio.kinds import scalar, wire
from eventio.kinds.base import Encode
from eventio.kinds.scalar import EXACT_KEY, FLOAT32_MAX, FLOAT32_TINY, Scalar, as_float32, is_wide
from eventio.limits import check_size
from eventio.locality import NotLocalError
from eventio.text import describe, folder_path
from eventio.tfrecord.framing import ALL_ONES, FOOTER, MASK_DELTA, frame
from eventio.writing import cuda, late
from eventio.writing.call import Call, one_of, one_step
from eventio.writing.interruptions import at_any_time
from eventio.writing.methods.media import MediaMethods
from eventio.writing.run_state import HPARAMS_STEP_LIMIT, RunState
from eventio.writing.writer_state import WriterState

if TYPE_CHECKING:
    from eventio.kinds.scalar_series import Columns

_pack_float32 = scalar.FLOAT32.pack
_MOST_BESIDE_TAG = 64  # bytes of a scalar's event
_EXACT_INTEGERS = 1 << 53
_converters: dict[type, Callable[[Any], Any]] = {}  # by the type of a value or a step
_pack_time = struct.Struct("<Bd").pack
_TIME_KEY = 0x09
_pack_footer = FOOTER.pack
_opening = functools.lru_cache(maxsize=256)(functools.partial(wire.opening, 5))
_step_field = functools.lru_cache(maxsize=64)(functools.partial(wire.integer, 2))


class ScalarMethods(MediaMethods):
    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
        *,
        display_name: str = "",
        summary_description: str = "",
        step: Any = None,
    ) -> None:
        """Log one number, such as a loss, as a point of the curve `tag`.

        `scalar_value` is a Python number, or any framework's array with one element. It is rounded
        to float32 unless `double_precision` is set. `new_style` stores it as a tensor, as
        TensorFlow 2 does. `display_name` and `summary_description` are stored with the tag, for
        dashboards to show.
        """
        if step is not None:
            global_step = one_step(global_step, step)
        state = self._eventio
        track = state.scalar_tracks.get(tag) if type(tag) is str else None
        value, at = None, global_step
        options = new_style or double_precision or display_name or summary_description
        if track and not options and (walltime is None or _is_plain_time(walltime)):
            value = scalar_value if type(scalar_value) is float else _plain(scalar_value, state)
            if type(at) is not int and value is not None:
                at = state.run.next_step(track) if at is None else _plain(at, state)
        # The fast path for a known tag is inlined: each function call would add a tenth.
        if track and value is not None and type(at) is int and 0 <= at < HPARAMS_STEP_LIMIT:
            track.latest = at
            if at > track.highest:
                track.highest = at
            when, field = time() if walltime is None else walltime, _step_field(at)
            if (type(value) is float and FLOAT32_TINY <= abs(value) <= FLOAT32_MAX) or not is_wide(
                value
            ):
                pack, header, prefix = track.narrow[len(field)]
                payload = pack(_TIME_KEY, when, field, prefix, value)
            else:
                pack, header, prefix = track.wide[len(field)]
                payload = pack(_TIME_KEY, when, field, prefix, as_float32(value), EXACT_KEY, value)
            crc = crc32c(payload)
            footer = _pack_footer(((crc >> 15 | crc << 17) + MASK_DELTA) & ALL_ONES)
            return state.run.write(header + payload + footer)

        if isinstance(new_style, str):  # tensorboardX has its two descriptions in these places
            display_name = one_of("the fifth and display_name", new_style, display_name or None)
            new_style = False
        if isinstance(double_precision, str):
            summary_description = one_of(
                "the sixth and summary_description", double_precision, summary_description or None
            )
            double_precision = False
        return _add_any_scalar(
            self,
            (tag, global_step, walltime),
            scalar_value,
            double_precision,
            as_tensor=new_style,
            name=display_name,
            description=summary_description,
        )

    def log(
        self,
        values: Mapping[str, Any],
        global_step: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
        double_precision: bool = False,
    ) -> None:
        """Log a dict of values at one step, as in `log({"loss": 0.3, "lr": 0.01}, step)`.

        Each key is a tag, and the keys of nested dicts are joined with "/". None is skipped, an
        array becomes a histogram, and whatever else is not a number becomes text.
        """
        step = one_step(global_step, step)
        if double_precision or not _log_quickly(self._eventio, values, step, walltime):
            _log_anything(self, values, step, walltime, double_precision)

    @at_any_time
    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log several numbers that TensorBoard draws in one chart, such as two losses.

        `tag_scalar_dict` maps a name to each number. Each goes under `main_tag` into a sub-folder
        named `<main_tag>_<name>`. To log unrelated numbers in one call, use `log`.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(main_tag, global_step, walltime) as call:
            checked = [(key, _fields(call, x, False)) for key, x in _items(tag_scalar_dict)]
        for key, fields in checked:
            run = self._eventio.sub_run(_sub_run_name(call.tag, str(key)), purge=True)
            with Call(run, call.tag, call.step, call.wall_time) as sub_call:
                sub_call.emit(Scalar.kind, fields)

    @at_any_time
    def add_series(
        self,
        tag: str,
        values: Any,
        steps: Any = None,
        walltimes: Any = None,
        *,
        double_precision: bool = False,
    ) -> None:
        """Log a whole curve in one call, from a list or an array of `values`.

        `steps` has a step for each value. Without it, the values follow the tag's highest step, or
        start at 0. `walltimes` is one time for all, or one for each value.
        """
        run = self._eventio.run
        with self._eventio.call(tag) as call:
            numbers, wide = late.scalar_series.to_values(values, double_precision, call.warn)
            count = len(numbers)
            times = late.scalar_series.to_times(
                call.wall_time if walltimes is None else walltimes, count
            )
            if steps is not None:
                steps = late.scalar_series.to_steps(steps, count, call.warn)
            check_size("a record", len(call.tag.encode()) + _MOST_BESIDE_TAG, run.limits)
        if not count:
            return
        if steps is None:
            first = run.place(call.tag, Scalar.kind, None)[1]
            steps = late.scalar_series.to_steps(range(first, first + count), count, call.warn)
        write_curves(self, [late.scalar_series.Columns(call.tag, numbers, steps, times, wide)])


def write_curves(writer: ScalarMethods, curves: Iterable[Columns]) -> None:
    """Write whole curves. Their columns must already be checked, and must not be empty."""
    run, placed = writer._eventio.run, []
    for curve in curves:
        for step in (curve.steps[0], curve.steps.max()):
            track, _ = run.place(curve.tag, Scalar.kind, int(step))
        placed.append(curve._replace(tag=track.tag))
    for records in late.scalar_series.records(placed):
        run.write(records)


def records_of(run: RunState, wall_time: float, step: int, entries: list[bytes]) -> bytes:
    """Frame the entries of one step. They take one record, unless no reader would accept that."""
    most = run.limits._values_per_record
    parts = (b"".join(entries[start : start + most]) for start in range(0, len(entries), most))
    return b"".join(run.record(wire.summary_event(wall_time, step, part)) for part in parts)


@functools.lru_cache(maxsize=4096)
def _sub_run_name(main_tag: str, key: str) -> str:
    return folder_path(f"{main_tag.replace('/', '_')}_{key}")


def _items(values: Any) -> list[tuple[Any, Any]]:
    if not hasattr(values, "items"):
        raise InputError(f"expected a dict of names and numbers, got {describe(values)}")
    return list(values.items())


def _flatten(values: Any, prefix: str) -> list[tuple[Any, Any]]:
    flat: list[tuple[Any, Any]] = []
    for key, value in _items(values):
        tag = f"{prefix}{key}" if prefix else key
        flat += _flatten(value, f"{tag}/") if isinstance(value, Mapping) else [(tag, value)]
    return flat


def _fields(call: Call, value: Any, exact: bool, **form: Any) -> bytes | Encode:
    """Encode a scalar. For a GPU tensor, a background writer gets a function that waits for it."""

    def encode(value: Any) -> bytes:
        number, wide = scalar.to_float(value, call.warn)
        return scalar.encode(number, wide=wide or exact, **form)

    if call.run.submit and cuda.is_one_number_on_gpu(value):
        fetch = cuda.fetch_later(value)
        return lambda: encode(fetch())
    return encode(value)


@at_any_time
def _add_any_scalar(
    writer: ScalarMethods, where: tuple[Any, Any, Any], value: Any, exact: bool, **form: Any
) -> None:
    with writer._eventio.call(*where) as call:
        call.emit(Scalar.kind, _fields(call, value, exact, **form))
    _remember(writer._eventio, call.tag)


@at_any_time
def _log_anything(
    writer: ScalarMethods, values: Any, step: Any, walltime: Any, double_precision: bool
) -> None:
    state = writer._eventio
    wall_time = state.run.to_time("", walltime)
    step = state.run.to_step("", step)
    checked, awaited, others = [], [], []
    for tag, value in _flatten(values, ""):
        with state.call(tag, step, wall_time) as call:
            if state.run.submit and cuda.is_one_number_on_gpu(value):
                awaited.append((call, value))
                continue
            try:
                number = scalar.to_number(value)
            except NotLocalError:
                raise
            except InputError:
                if value is not None:
                    others.append((call.tag, value))
                continue
            number, wide = scalar.to_float(number, call.warn)
        checked.append((call.tag, scalar.encode(number, wide=wide or double_precision)))
    by_step: dict[int, list[bytes]] = {}  # several, if no step is given and the tags differ
    for tag, fields in checked:
        track, placed = state.run.place(tag, Scalar.kind, step)
        by_step.setdefault(placed, []).append(wire.summary_value(track.tag, fields))
        _remember(state, tag)
    if by_step:
        state.run.write(b"".join(records_of(state.run, wall_time, *x) for x in by_step.items()))
    for call, value in awaited:
        call.emit(Scalar.kind, _fields(call, value, double_precision))
    for tag, value in others:
        if not isinstance(value, str):
            try:
                writer.add_histogram(tag, value, step, walltime=wall_time)
                continue
            except NotLocalError:
                raise
            except InputError:
                pass
        writer.add_text(tag, str(value), step, wall_time)


def _remember(state: WriterState, tag: str) -> None:
    is_small = len(tag.encode()) + _MOST_BESIDE_TAG <= state.run.limits.record_bytes
    if is_small and tag not in state.scalar_tracks:
        state.scalar_tracks[tag] = state.run.track(tag, Scalar.kind).prepared()


def _plain(value: Any, state: WriterState) -> Any:
    """Return the value as a Python number that float64 holds, or None if it needs the slow path."""
    if (kind := type(value)) is not int:
        if state.run.submit and getattr(value, "is_cuda", False):
            return None
        try:
            convert = _converters.get(kind) or _converters.setdefault(
                kind, scalar.quick_converter(value)
            )
            if type(value := convert(value)) is float:
                return value
        except (ImportError, InputError, RuntimeError):
            return None
    return value if type(value) is int and -_EXACT_INTEGERS <= value <= _EXACT_INTEGERS else None


def _is_plain_time(wall_time: Any) -> bool:
    return type(wall_time) is float and math.isfinite(wall_time)


def _log_quickly(state: WriterState, values: Any, step: Any, wall_time: Any) -> bool:
    """Write numbers under known tags at an ordinary step. For anything else, return False."""
    step = step if type(step) is int or step is None else _plain(step, state)
    if type(step) is not int or not 0 <= step < HPARAMS_STEP_LIMIT:
        return False
    if wall_time is None:
        wall_time = time()
    elif not _is_plain_time(wall_time):
        return False
    tracks, parts, written = state.scalar_tracks, [], []
    try:
        for tag, value in values.items():
            written.append(track := tracks[tag])
            if type(value) is float and FLOAT32_TINY <= abs(value) <= FLOAT32_MAX:
                parts.append(track.prefix + _pack_float32(value))
            elif (value := _plain(value, state)) is None:
                return False
            elif is_wide(value):
                parts.append(wire.summary_value(track.tag, scalar.encode(value, wide=True)))
            else:
                parts.append(track.prefix + _pack_float32(value))
    except (AttributeError, KeyError):
        return False
    entries = b"".join(parts)
    payload = (
        _pack_time(_TIME_KEY, wall_time) + _step_field(step) + _opening(len(entries)) + entries
    )
    limits = state.run.limits
    if not entries or len(payload) > limits.record_bytes:
        return False
    if len(parts) > 1000 and len(parts) > limits._values_per_record:
        return False
    for track in written:
        track.latest = step
        if step > track.highest:
            track.highest = step
    state.run.write(frame(payload))
    return True
