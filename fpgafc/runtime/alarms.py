"""Alarm rules, such as "prediction=2" and "forecast_24h<3.2", with debouncing."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from typing import Any, Callable, Mapping, Sequence

from fpgafc.runtime.errors import InputError

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}


@dataclass(frozen=True)
class Alarm:
    """What the callback gets, once when a rule is raised and once when it clears."""

    rule: str
    raised: bool
    row: int
    value: Any


class Rule:
    """`outputs` maps each name, as in "hfr.prediction", to its labels; None is for a number."""

    def __init__(
        self, text: str, outputs: Mapping[str, Sequence[Any] | None], debounce: int
    ) -> None:
        match = re.fullmatch(rf"\s*(.+?)\s*({'|'.join(_COMPARISONS)})\s*(.+?)\s*", text)
        names = [n for n in outputs if match and (n == match[1] or n.endswith(f".{match[1]}"))]
        if not match or len(names) != 1:
            raise InputError(
                f"the alarm {text!r} must compare exactly one of these with a value: "
                + ", ".join(outputs)
            )
        self.text, self._output, self._compare = text, names[0], _COMPARISONS[match[2]]
        self._debounce, self.active, self.streak = debounce, False, 0
        labels = outputs[self._output]
        try:
            by_text = {str(label).casefold(): label for label in labels or ()}
            self._limit = by_text[match[3].casefold()] if labels else float(match[3])
        except (KeyError, ValueError):
            wanted = f"one of {labels}" if labels else "a number"
            raise InputError(f"in the alarm {text!r}, {match[3]!r} must be {wanted}") from None

    def update(self, outputs: Mapping[str, Any], row: int) -> Alarm | None:
        """A row without an answer counts neither way."""
        value = outputs[self._output]
        if value is None:
            return None
        self.streak = self.streak + 1 if self._compare(value, self._limit) != self.active else 0
        if self.streak < self._debounce:
            return None
        self.active, self.streak = not self.active, 0
        return Alarm(self.text, self.active, row, value)
