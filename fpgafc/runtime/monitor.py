"""Live rows through one or more models, with alarms, a log, and resumption after a restart."""

from __future__ import annotations

import logging
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from fpgafc.runtime.alarms import Alarm, Rule
from fpgafc.runtime.classifier import Classifier
from fpgafc.runtime.columns import find_column
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike
from fpgafc.runtime.forecaster import Forecaster
from fpgafc.runtime.journal import Journal
from fpgafc.runtime.live_rows import Position
from fpgafc.runtime.model import FORECAST_ENDS, Classes, Forecast
from fpgafc.runtime.predictor import Predictor
from fpgafc.runtime.remaining_life import LiveLife
from fpgafc.runtime.rows import as_hours, as_table

logger = logging.getLogger(__name__)

STALE = "stale_sensors"


class Monitor:
    """`models` maps names to what `load` returns. A forecaster uses its stream 0.

    An alarm is raised after `debounce` rows in a row, and clears likewise. A sensor is stale once
    it has been missing or unchanged for `stale_rows` rows. With a `log`, a new monitor goes on
    where the last one stopped. `rul_drop` adds the hours left until each such percentage drop.
    """

    def __init__(
        self,
        models: Mapping[str, Predictor],
        *,
        alarms: Sequence[str] = (),
        on_alarm: Callable[[Alarm], object] = lambda alarm: None,
        debounce: int = 3,
        stale_rows: int = 300,
        log: PathLike | None = None,
        rul_drop: Sequence[float] = (),
        rul_target: str | None = None,
        rul_initial: float | None = None,
    ) -> None:
        if not models or debounce < 1 or stale_rows < 1:
            raise InputError("a monitor needs a model, and a debounce and stale_rows of at least 1")
        self._models, self._on_alarm, self._stale_rows = dict(models), on_alarm, stale_rows
        self.features = list(dict.fromkeys(f for p in models.values() for f in p.model.features))
        outputs: dict[str, Sequence[Any] | None] = {STALE: None}
        for name, predictor in models.items():
            outputs.update({f"{name}.{key}": own for key, own in _outputs_of(predictor).items()})
        self._life = LiveLife(list(rul_drop), rul_initial) if rul_drop else None
        if self._life:
            targets = [own.model.target for own in self._forecasters().values()]
            if not targets:
                raise InputError(
                    "remaining life needs a forecaster among the models, for its clock"
                )
            self._life_column = self.features[find_column(rul_target or targets[0], self.features)]
            outputs.update({f"rul.{key}": None for key in self._life.latest})
        self._rules = [Rule(text, outputs, debounce) for text in [*alarms, f"{STALE}>0"]]
        tasks = [predictor.model.task for predictor in models.values()]
        self._time_column = next((t.time_column for t in tasks if isinstance(t, Forecast)), None)
        self.rows = 0
        self.position: Position = None  # in the file that the latest row came from
        self._hours: float | None = None
        self._unchanged: dict[str, list[Any]] = {name: [None, 0] for name in self.features}
        self._settled = True
        self._journal = None if log is None else Journal(Path(log))
        if self._journal:
            try:
                self._resume(self._journal)
            except BaseException:
                self._journal.close()
                raise

    @property
    def active_alarms(self) -> list[str]:
        return [rule.text for rule in self._rules if rule.active]

    def push(self, row: Any, position: Position = None) -> dict[str, Any]:
        """Take one row, as a mapping or in the order of `features`, and return its record."""
        if not self._settled:
            raise InputError("the last row failed halfway; make a new monitor, which resumes")
        if hasattr(row, "keys"):
            keys = list(row.keys())
            cells = [row[keys[find_column(name, list(map(str, keys)))]] for name in self.features]
        else:
            cells = as_table(row, self.features)[0].tolist()
        inputs = dict(zip(self.features, map(_number, cells)))
        hours = self._time_of(row)
        if hours is not None and not math.isfinite(hours):  # a row without a time is no reading
            inputs, hours = dict.fromkeys(inputs), self._hours
        self._settled = False
        record, alarms = self._process(inputs, hours, position)
        # Before the log, so that a power loss repeats an alarm rather than loses it.
        for alarm in alarms:
            logger.warning(
                "Row %d: %s %s", alarm.row, "ALARM" if alarm.raised else "cleared", alarm.rule
            )
            self._on_alarm(alarm)
        if self._journal:
            self._journal.append(record, self._state)
        self._settled = True
        return record

    def close(self) -> None:
        if self._journal:
            journal, self._journal = self._journal, None
            try:
                if self._settled:
                    journal.save(self._state())
            finally:
                journal.close()

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _process(
        self, inputs: dict[str, float | None], hours: float | None, position: Position
    ) -> tuple[dict[str, Any], list[Alarm]]:
        restarted = hours is not None and self._hours is not None and hours < self._hours
        outputs: dict[str, Any] = {}
        for name, predictor in self._models.items():
            values = [inputs[feature] for feature in predictor.model.features]
            answers = _answers(predictor, values, hours, restarted)
            outputs.update({f"{name}.{key}": _plain(own[0]) for key, own in answers.items()})
        if self._life:
            if hours is None:
                raise InputError("remaining life needs rows that have a time")
            latest = self._life.push(hours, inputs[self._life_column])
            if self._life.renewed:
                logger.info("Hours left at %.5g h: %s", hours, latest)
            outputs.update({f"rul.{key}": value for key, value in latest.items()})
        for name, value in inputs.items():
            last, count = self._unchanged[name]
            self._unchanged[name] = [last, count + 1] if value in (None, last) else [value, 0]
        stale = [name for name, (_, count) in self._unchanged.items() if count >= self._stale_rows]
        judged = {**outputs, STALE: len(stale)}
        alarms = [alarm for rule in self._rules if (alarm := rule.update(judged, self.rows))]
        record = {
            "row": self.rows,
            "hours": hours,
            "position": position,
            "inputs": inputs,
            "outputs": outputs,
            "stale": stale,
            "alarms": [asdict(alarm) for alarm in alarms],
        }
        self.rows, self._hours, self.position = self.rows + 1, hours, position
        return record, alarms

    def _time_of(self, row: Any) -> float | None:
        if self._time_column is None:
            return None
        try:
            hours = as_hours(row, None, self._time_column, 1)
            return None if hours is None else float(hours[0])
        except InputError:
            if self._hours is None:  # the spelling is wrong, not just this cell
                raise
            return math.nan

    def _forecasters(self) -> dict[str, Forecaster]:
        return {name: own for name, own in self._models.items() if isinstance(own, Forecaster)}

    def _state(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "hours": self._hours,
            "position": self.position,
            "unchanged": self._unchanged,
            "life": self._life and asdict(self._life),
            "rules": {rule.text: [rule.active, rule.streak] for rule in self._rules},
            "streams": {name: own.state_of(0) for name, own in self._forecasters().items()},
        }

    def _resume(self, journal: Journal) -> None:
        state, records = journal.recover()
        for forecaster in self._forecasters().values():
            forecaster.reset(0)
        try:
            if state:
                self.rows, self._hours, self.position = (
                    state["rows"],
                    state["hours"],
                    state["position"],
                )
                self._unchanged = {name: state["unchanged"][name] for name in self.features}
                if self._life and state["life"]:
                    kept = {key: state["life"][key] for key in ("start_hours", "hourly", "recent")}
                    same = state["life"]["drops"] == self._life.drops
                    latest = state["life"]["latest"] if same else {}
                    self._life = replace(self._life, **kept, latest=latest)
                for rule in self._rules:
                    rule.active, rule.streak = state["rules"].get(rule.text, (False, 0))
                for name, forecaster in self._forecasters().items():
                    forecaster.restore(0, state["streams"][name])
            for record in records:
                inputs = {name: record["inputs"][name] for name in self.features}
                self._process(inputs, record["hours"], record["position"])
        except (KeyError, InputError) as error:
            raise InputError(
                f"this log was kept with other models ({error}); start a new one"
            ) from None


def _outputs_of(predictor: Predictor) -> dict[str, Sequence[Any] | None]:
    model, flag = predictor.model, {"saturated": [False, True]}
    if isinstance(model.task, Classes):
        return {"prediction": model.task.labels, "margin": None, **flag}
    if model.graph.states and not isinstance(model.task, Forecast):
        raise InputError("the monitor cannot run an imported model that has state; use `predict`")
    ends = FORECAST_ENDS if isinstance(model.task, Forecast) else ("",)
    return {**dict.fromkeys(name + end for name in model.output_names for end in ends), **flag}


def _answers(
    predictor: Any, values: list[Any], hours: float | None, restarted: bool
) -> dict[str, Any]:
    if isinstance(predictor, Classifier):
        return predictor.diagnose(values).columns()
    if isinstance(predictor, Forecaster):
        if restarted:  # the logger's clock went back
            predictor.reset(0)
        return predictor.push(values, hours)
    outputs, saturated = predictor.run(values)
    return {**dict(zip(predictor.model.output_names, outputs.T)), "saturated": saturated}


def _number(cell: Any) -> float | None:
    """A live monitor does not stop for a bad cell: it is a missing value."""
    try:
        return float(cell) if math.isfinite(float(cell)) else None
    except (TypeError, ValueError):
        return None


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return None if value != value else value
