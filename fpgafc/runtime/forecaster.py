"""A frozen forecaster on an engine: streams of rows in, forecasts with intervals out."""

from __future__ import annotations

import copy
import json
import math
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Dict

import numpy as np

from fpgafc.runtime.engine import Engine, check_streams
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, replacing
from fpgafc.runtime.intervals import Interval
from fpgafc.runtime.model import FORECAST_ENDS, Forecast, FrozenModel
from fpgafc.runtime.predictor import Predictor
from fpgafc.runtime.rows import as_hours, as_table
from fpgafc.runtime.sampling import Sampler, Step, is_usable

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
        with self._lock:
            saved = self.state_of(0) if 0 in self._tracks else None
            self.reset(0)
            try:
                return self.push(rows, hours)
            finally:
                self.reset(0)
                if saved:
                    self.restore(0, saved)

    def push(self, rows: Any, hours: Any = None, streams: Any = 0) -> Columns:
        """Go on with these rows. `streams` is a stream's number, or one for each row.

        Times come from `hours`, else from the rows' time column; without either, each row is one
        step after the last. A call that is refused changes nothing.
        """
        values = as_table(rows, self.model.features).tolist()
        times = as_hours(rows, hours, self._task.time_column, len(values))
        if np.ndim(streams) and len(streams) != len(values):
            raise InputError(f"there are {len(values)} rows but {len(streams)} stream numbers")
        if values:
            check_streams(streams)
        numbers = np.broadcast_to(streams, len(values)).tolist()
        with self._lock:
            # Copies, which replace the originals only once the engine has answered.
            tracks = {number: self._working_copy(number) for number in set(numbers)}
            made = [
                self._sample(tracks[number], row, time, index)
                for index, (number, row, time) in enumerate(zip(numbers, values, times))
            ]
            changes = iter(self._run(numbers, made))
            output = []
            for number, steps in zip(numbers, made):
                for step in steps or ():
                    self._forecast(tracks[number], step, *next(changes))
                output.append(self._empty if steps is None else tracks[number].latest)
            self._tracks.update(tracks)
        *columns, saturated = np.array(output, float).reshape(len(output), len(self._empty)).T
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
        return _Track(track.intervals, track.latest, copy.copy(track.sampler), track.hours)

    def _sample(
        self, track: _Track, row: list[float], hours: float | None, index: int
    ) -> list[Step] | None:
        """The steps that a row makes, or None if it gets no forecast."""
        if hours is None:
            hours = track.hours + self._task.step_hours if track.hours > -math.inf else 0.0
        if not math.isfinite(hours):
            return None
        if hours < track.hours:
            raise InputError(
                f"time runs backwards at row {index}, from {track.hours:.10g} to {hours:.10g} h; "
                "sort the rows, or reset the stream to start again"
            )
        track.hours = hours
        return track.sampler.push(self._task, hours, row) if is_usable(self._task, row) else None

    def _run(
        self, numbers: list[int], made: list[list[Step] | None]
    ) -> list[tuple[list[float], bool]]:
        steps = [(number, step) for number, steps in zip(numbers, made) for step in steps or ()]
        if not steps:
            return []
        codes, saturated, _ = self._encode(np.array([step.signals for _, step in steps]))
        fresh = np.array([step.age == 0 for _, step in steps])
        outputs = self.engine.run(codes, np.array([number for number, _ in steps]), fresh)
        return list(zip((outputs * self._scales).tolist(), saturated.tolist()))

    def _forecast(self, track: _Track, step: Step, changes: list[float], saturated: bool) -> None:
        warm, row = step.age >= self._task.warm_up_steps, []
        for interval, change in zip(track.intervals, changes):
            if step.age == 0:
                interval.forget_pending()
            forecast = interval.update(step.measured, step.base, change if warm else math.nan)
            row += [forecast, forecast - interval.half_width, forecast + interval.half_width]
        track.latest = [*row, saturated]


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
