"""A frozen forecaster on an engine: streams of rows in, forecasts with intervals out."""

from __future__ import annotations

import json
import math
import threading
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator

import numpy as np

from fpgafc.runtime.engine import Engine, check_streams
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, replacing
from fpgafc.runtime.intervals import Interval
from fpgafc.runtime.model import FORECAST_ENDS, Forecast, FrozenModel
from fpgafc.runtime.predictor import Predictor
from fpgafc.runtime.rows import as_hours, as_table
from fpgafc.runtime.sampling import Sampler, Steps, usable_rows

Columns = Dict[str, np.ndarray]
STATE_VERSION = 1


@dataclass
class _Track:
    """All that the processor keeps for one stream."""

    intervals: list[Interval]
    latest: list[float]  # the output row: forecast, low and high for each horizon, then saturated
    sampler: Sampler = field(default_factory=Sampler)
    hours: float = -math.inf


class Forecaster(Predictor):
    """Results are dicts of columns, one entry for each row given, ready for `pandas.DataFrame`."""

    def __init__(self, model: FrozenModel, engine: Engine) -> None:
        super().__init__(model, engine)
        self._task = task = model.task_as(Forecast)
        self._names = [name + end for name in task.columns for end in FORECAST_ENDS]
        self._empty = [math.nan] * len(self._names) + [False]
        self._scales = np.array(task.change_scales) * 2.0**-model.graph.y.format.frac
        self._tracks: dict[int, _Track] = {}
        self._lock = threading.RLock()

    def stream(self, number: int = 0) -> Stream:
        check_streams(number)
        return Stream(self, int(number))

    def predict(self, rows: Any, hours: Any = None) -> Columns:
        """Forecast along a whole log, from a fresh start. No stream is disturbed."""
        with self._borrowing_stream_0():
            return self.push(rows, hours)

    def push(self, rows: Any, hours: Any = None, streams: Any = 0) -> Columns:
        """Go on with these rows. `streams` is a stream's number, or one for each row.

        Times come from `hours`, else from the rows' time column; without either, each row is one
        step after the last. A call that is refused changes nothing.
        """
        values = as_table(rows, self.model.features).astype(np.float64, copy=False)
        times = as_hours(rows, hours, self._task.time_column, len(values))
        if np.ndim(streams) and len(streams) != len(values):
            raise InputError(f"there are {len(values)} rows but {len(streams)} stream numbers")
        if len(values):
            check_streams(streams)
        numbers = np.asarray(streams).tolist() if np.ndim(streams) else [int(streams)] * len(values)
        with self._lock:
            # Copies, which replace the originals only once the engine has answered.
            tracks = {number: self._working_copy(number) for number in dict.fromkeys(numbers)}
            rows_of, made = self._sample(tracks, numbers, values, times)
            table = self._forecast(tracks, made)
            self._tracks.update(tracks)
            *columns, saturated = self._spread(tracks, rows_of, made, table, len(values)).T
        return {**dict(zip(self._names, columns)), "saturated": saturated > 0}

    def reset(self, number: int) -> None:
        with self._lock:
            self._tracks.pop(number, None)  # its next step is marked fresh, which clears the rest

    def state_of(self, number: int) -> dict[str, Any]:
        """One stream's whole state, the FPGA's part included, as plain data."""
        with self._lock:
            track = self._working_copy(number)
            started = track.sampler.age >= 0
            return {
                "version": STATE_VERSION,
                "model": self._identity(),
                "core": self.engine.read_state(number).tolist() if started else None,
                "sampler": asdict(track.sampler),
                "intervals": [interval.state() for interval in track.intervals],
                "latest": track.latest,
                "hours": track.hours,
            }

    def restore(self, number: int, state: dict[str, Any]) -> None:
        self._restore_all({number: state})

    def save_state(self, path: PathLike) -> None:
        """Write every stream's state, for `load_state` on any target."""
        with self._lock:
            states = {number: self.state_of(number) for number in self._tracks}
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(states))

    def load_state(self, path: PathLike) -> None:
        try:
            states = {int(key): state for key, state in json.loads(Path(path).read_bytes()).items()}
        except (ValueError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or is not a saved state ({error})") from None
        with self._lock:
            self._restore_all(states)
            self._tracks = {number: self._tracks[number] for number in states}

    @contextmanager
    def _borrowing_stream_0(self) -> Iterator[None]:
        with self._lock:
            saved = self.state_of(0) if 0 in self._tracks else None
            self.reset(0)
            try:
                yield
            finally:
                self.reset(0)
                if saved:
                    self.restore(0, saved)

    def _network_outputs(self, rows: Any, hours: Any) -> np.ndarray:
        """All that the engine gives behind each of `predict`'s forecasts, and NaN without one."""
        values = as_table(rows, self.model.features)
        times = as_hours(rows, hours, self._task.time_column, len(values))
        (usable,), (steps,) = self._sample({0: self._new_track()}, [0] * len(values), values, times)
        found = np.full((len(values), self.model.known.outputs.shape[1]), np.nan)
        if usable:
            ages, codes = np.array(steps.age), self._encode(np.array(steps.signals).T)[0]
            with self._borrowing_stream_0():
                outputs = self.engine.run(codes, 0, ages == 0)
            outputs[ages < self._task.warm_up_steps] = np.nan
            found[usable] = outputs[np.searchsorted(steps.row, usable, "right") - 1]
        return found

    def _restore_all(self, states: dict[int, dict[str, Any]]) -> None:
        tracks = {number: self._parse(state) for number, state in states.items()}
        with self._lock:
            for number, track in tracks.items():
                if states[number]["core"] is not None:
                    self.engine.write_state(number, states[number]["core"])
                self._tracks[number] = track

    def _parse(self, state: dict[str, Any]) -> _Track:
        try:
            if (state["version"], state["model"]) != (STATE_VERSION, self._identity()):
                raise ValueError("it was saved from another model or release")
            track = self._new_track()
            for interval, saved in zip(track.intervals, state["intervals"]):
                interval.restore(*saved)
            return _Track(
                track.intervals, state["latest"], Sampler(**state["sampler"]), state["hours"]
            )
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"this state cannot be restored: {error}") from None

    def _identity(self) -> str:
        return f"{self.model.graph.fingerprint:016x}"

    def _new_track(self) -> _Track:
        task = self._task
        return _Track(list(map(Interval, task.horizon_steps, task.half_widths)), self._empty)

    def _working_copy(self, number: int) -> _Track:
        """The intervals are shared: they change only after the last thing that can fail."""
        if number not in self._tracks:
            return self._new_track()
        track = self._tracks[number]
        return _Track(track.intervals, track.latest, Sampler(**vars(track.sampler)), track.hours)

    def _sample(
        self,
        tracks: dict[int, _Track],
        numbers: list[int],
        values: np.ndarray,
        times: np.ndarray | None,
    ) -> tuple[list[list[int]], list[Steps]]:
        """For each of the tracks, its rows that get a forecast, and the steps that they make."""
        hours = [math.nan] * len(values) if times is None else times.tolist()
        rows_of: dict[int, list[int]] = {number: [] for number in tracks}
        usable = usable_rows(self._task, values).tolist()
        for row, number in enumerate(numbers):
            track, time = tracks[number], hours[row]
            if times is None:
                started = track.hours > -math.inf
                hours[row] = time = track.hours + self._task.step_hours if started else 0.0
            if not math.isfinite(time):
                continue
            if time < track.hours:
                raise InputError(
                    f"time runs backwards at row {row}, from {track.hours:.10g} to {time:.10g} h; "
                    "sort the rows, or reset the stream to start again"
                )
            track.hours = time
            if usable[row]:
                rows_of[number].append(row)
        cells = values.tolist()
        made = [tracks[k].sampler.push(self._task, hours, cells, own) for k, own in rows_of.items()]
        return list(rows_of.values()), made

    def _forecast(self, tracks: dict[int, _Track], made: list[Steps]) -> np.ndarray:
        """The output row that each step gives, stream after stream."""
        numbers = [number for number, steps in zip(tracks, made) for _ in steps.age]
        table = np.empty((len(numbers), len(self._empty)))
        if not numbers:
            return table
        signals = zip(*(steps.signals for steps in made if steps.age))
        codes, table[:, -1], _ = self._encode(np.array(list(map(_joined, signals))).T)
        ages = np.array(_joined(steps.age for steps in made))
        # In the rows' own order, since streams that take turns keep the pipeline full.
        order = np.array(_joined(steps.row for steps in made)).argsort(kind="stable")
        outputs = self.engine.run(codes[order], np.array(numbers)[order], ages[order] == 0)
        changes = np.empty((len(numbers), len(self._scales)))
        changes[order] = outputs[:, : len(self._scales)] * self._scales
        changes[ages < self._task.warm_up_steps] = np.nan
        results = []
        for horizon, given in enumerate(map(iter, changes.T.tolist())):
            forecasts: list[float] = []
            widths: list[float] = []
            for track, steps in zip(tracks.values(), made):
                found = track.intervals[horizon].run(steps.measured, steps.base, given, steps.age)
                forecasts += found[0]
                widths += found[1]
            results.append((forecasts, widths))
        middle, half = np.array(results).transpose(1, 2, 0)
        table[:, 0:-1:3], table[:, 1:-1:3], table[:, 2:-1:3] = middle, middle - half, middle + half
        return table

    def _spread(
        self,
        tracks: dict[int, _Track],
        rows_of: list[list[int]],
        made: list[Steps],
        table: np.ndarray,
        count: int,
    ) -> np.ndarray:
        """Give each row its stream's latest output, which may be from an earlier call."""
        earlier = [*(track.latest for track in tracks.values()), self._empty]
        sources, first = [-1] * count, 0
        for latest, (track, rows, steps) in enumerate(
            zip(tracks.values(), rows_of, made), len(table)
        ):
            step_of = dict(zip(steps.row, range(first, first := first + len(steps.row))))
            for row in rows:
                sources[row] = latest = step_of.get(row, latest)
            if steps.row:
                track.latest = table[first - 1].tolist()
        return np.concatenate([table, earlier]).take(sources, axis=0)


def _joined(lists: Iterable[list[Any]]) -> list[Any]:
    return list(chain.from_iterable(lists))


@dataclass(frozen=True)
class Stream:
    """One of a forecaster's streams, such as one cell of a stack."""

    forecaster: Forecaster
    number: int

    def push(self, rows: Any, hours: Any = None) -> Columns:
        """Take one row or a chunk. Any chunking gives the same bits."""
        return self.forecaster.push(rows, hours, self.number)

    def reset(self) -> None:
        self.forecaster.reset(self.number)

    def state(self) -> dict[str, Any]:
        return self.forecaster.state_of(self.number)

    def restore(self, state: dict[str, Any]) -> None:
        self.forecaster.restore(self.number, state)
