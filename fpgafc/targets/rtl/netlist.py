"""Scalar arithmetic as wires.

Every wire is unsigned, and a number is a `Sum` of shifted wires and a constant. Signs, shifts and
offsets therefore cost nothing until the sum is needed as a word, and an adder has no sign bits to
extend: it takes LUTs only where its operands overlap.
"""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from fpgafc.runtime.graph import Format, width_of

# Nanoseconds with routing, fitted to nextpnr on the ECP5. They only place the pipeline's registers.
LOGIC_DELAY = 1.3
MULTIPLIER_DELAY = 5.5


def adder_delay(bits: int) -> float:
    return 1.7 + 0.04 * bits


@dataclass(eq=False)
class Wire:
    """`verilog` computes it, with @0, @1, ... standing for its `args`."""

    width: int
    hi: int
    verilog: str
    args: tuple[Wire, ...]
    delay: float
    # An adder's value as a linear form of the wires that are not adders; None keys the constant.
    # It gives exact bounds where operands are correlated.
    form: dict[Wire | None, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.form = self.form or {self: 1}
        self.arrival: float = self.delay + max((arg.arrival for arg in self.args), default=0.0)


class Term(NamedTuple):
    wire: Wire
    shift: int = 0
    sign: int = 1


@dataclass(frozen=True)
class Sum:
    terms: tuple[Term, ...] = ()
    constant: int = 0

    def __add__(self, other: Sum | int) -> Sum:
        other = other if isinstance(other, Sum) else Sum((), other)
        return Sum(self.terms + other.terms, self.constant + other.constant)

    def __neg__(self) -> Sum:
        return Sum(tuple(Term(w, shift, -sign) for w, shift, sign in self.terms), -self.constant)

    def __lshift__(self, bits: int) -> Sum:
        terms = tuple(Term(wire, shift + bits, sign) for wire, shift, sign in self.terms)
        return Sum(terms, self.constant << bits)

    def form(self) -> dict[Wire | None, int]:
        total: Counter[Wire | None] = Counter({None: self.constant})
        for wire, shift, sign in self.terms:
            for base, coefficient in wire.form.items():
                total[base] += sign * coefficient << shift
        return total

    def bounds(self) -> tuple[int, int]:
        form = self.form()
        spans = [coefficient * base.hi for base, coefficient in form.items() if base]
        return (
            form[None] + sum(span for span in spans if span < 0),
            form[None] + sum(span for span in spans if span > 0),
        )


class Word(NamedTuple):
    """A number from `lo` to `hi` on one wire, in two's complement if it can be negative."""

    wire: Wire
    lo: int
    hi: int

    def bits(self, low: int, count: int, arg: int = 0) -> str:
        return _bits(arg, self.wire.width, low, count, signed=self.lo < 0)

    def negative(self) -> str:
        return self.bits(self.wire.width, 1)


def _bits(arg: int, width: int, low: int, count: int, *, signed: bool = False) -> str:
    """Verilog for `count` bits of an argument from `low` up, padded past either end."""
    below = min(max(-low, 0), count)
    inside = max(min(low + count, width) - max(low, 0), 0)
    above = count - below - inside
    parts = [
        (above, f"{{{above}{{@{arg}[{width - 1}]}}}}" if signed else f"{above}'d0"),
        (inside, f"@{arg}[{max(low, 0) + inside - 1}:{max(low, 0)}]"),
        (below, f"{below}'d0"),
    ]
    return _join([text for size, text in parts if size])


def _join(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else "{" + ", ".join(parts) + "}"


class Netlist:
    """Builds wires, each distinct one once. `wires` has every wire after its arguments."""

    def __init__(self, *, hurry: bool = False) -> None:
        """`hurry` spends a few LUTs to shorten the longest path."""
        self._hurry = hurry
        self._wires: dict[tuple[object, ...], Wire] = {}

    @property
    def wires(self) -> list[Wire]:
        return list(self._wires.values())

    def port(self, verilog: str, format: Format) -> Sum:
        """A field of the input word."""
        wire = self._wire(format.width, verilog)
        return self._offset(wire, "@0", format.width) if format.signed else Sum((Term(wire),))

    def collapse(self, value: Sum, most_terms: int = 1) -> Sum:
        """Add up the terms, so that a value which is used twice is summed once."""

        # Earliest first keeps the tree shallow; within a level, like signs and sizes meet.
        def rank(term: Term) -> tuple[int, int, int]:
            level = round(term.wire.arrival / adder_delay(8))
            return level, term.sign, term.wire.width + term.shift

        queue = [(rank(term), order, term) for order, term in enumerate(value.terms)]
        heapq.heapify(queue)
        constant, order = value.constant, len(queue)
        while len(queue) > most_terms:
            pair = self._adder(heapq.heappop(queue)[2], heapq.heappop(queue)[2])
            constant, order = constant + pair.constant, order + 1
            heapq.heappush(queue, (rank(pair.terms[0]), order, pair.terms[0]))
        return Sum(tuple(entry[2] for entry in queue), constant)

    def word(self, value: Sum) -> Word:
        lo, hi = value.bounds()
        width = width_of(lo, hi)
        if lo == hi:
            return Word(self._wire(width, f"{width}'d{lo % (1 << width)}"), lo, hi)
        value = self.collapse(value, most_terms=2)
        *early, late = sorted(value.terms, key=lambda term: term.wire.arrival)
        if self._hurry and early and early[0].wire.arrival + LOGIC_DELAY < late.wire.arrival:
            # The constant joins the term that is ready first, and so takes no time.
            ready = self._modulo(Sum(tuple(early), value.constant), width)
            passed = min(late.shift, width - 1)
            parts = [
                f"{_bits(0, width, passed, width - passed)} {'+' if late.sign > 0 else '-'} "
                + _bits(1, late.wire.width, passed - late.shift, width - passed)
            ]
            parts += [_bits(0, width, 0, passed)] * (passed > 0)
            delay = adder_delay(width - passed)
            return Word(self._wire(width, _join(parts), (ready, late.wire), delay), lo, hi)
        return Word(self._modulo(self.collapse(value), width), lo, hi)

    def _modulo(self, value: Sum, width: int) -> Wire:
        """The low bits of one term and a constant."""
        ((wire, shift, sign),), constant = value.terms, value.constant
        # -x is ~x + 1, which lets one constant adder serve both signs.
        invert = "~" if sign < 0 else ""
        constant = (constant + (sign < 0)) % (1 << width)
        passed = (constant & -constant).bit_length() - 1 if constant else width
        added = width - passed
        upper = invert + _bits(0, wire.width, passed - shift, added)
        parts = [f"{upper} {'^' if added == 1 else '+'} {added}'d{constant >> passed}"] * (
            added > 0
        )
        parts += [invert + _bits(0, wire.width, -shift, passed)] * (passed > 0)
        delay = adder_delay(added) if added > 1 else 0.0
        return self._wire(width, _join(parts), (wire,), delay)

    def multiply(self, a: Sum, b: Sum) -> Sum:
        words = self.word(a), self.word(b)
        ends = [p * q for p in words[0][1:] for q in words[1][1:]]
        width = width_of(min(ends), max(ends))
        verilog = " * ".join(
            f"$signed({word.bits(0, word.wire.width + (word.lo >= 0), arg)})"
            for arg, word in enumerate(words)
        )
        product = self._wire(width, verilog, (words[0].wire, words[1].wire), MULTIPLIER_DELAY)
        return self._offset(product, "@0", width) if min(ends) < 0 else Sum((Term(product),))

    def relu(self, value: Sum, leak_shift: int | None = None) -> Sum:
        """With a leak, the result has `leak_shift` more fractional bits."""
        word, shift = self.word(value), leak_shift or 0
        if word.lo >= 0:
            return value << shift
        width = width_of(word.lo if leak_shift else 0, max(word.hi, 0) << shift)
        below = word.bits(0, width) if leak_shift else f"{width}'d0"
        verilog = f"{word.negative()} ? {below} : {word.bits(-shift, width)}"
        if leak_shift:
            return self._offset(word.wire, f"({verilog})", width, LOGIC_DELAY)
        return Sum((Term(self._wire(width, verilog, (word.wire,), LOGIC_DELAY)),))

    def quantize(self, value: Sum, drop: int, format: Format) -> Sum:
        """Drop low bits, rounding half to even, and saturate."""
        value, drop = value << max(-drop, 0), max(drop, 0)
        lo, hi = value.bounds()
        if not drop and format.lo <= lo and hi <= format.hi:
            return value
        floor = -(format.hi + 1) if format.signed else 0
        # The half that rounds, and the offset that makes the result unsigned, join the bias.
        word = self.word(value + ((1 << drop >> 1) - (floor << drop)))
        top = min(max(word.hi >> drop, 1), format.hi - floor)
        width = top.bit_length()
        # After adding a half, a tie has no dropped bit set; clearing bit 0 makes it even.
        lowest = word.bits(drop, 1) + (f" & (|{word.bits(0, drop)})" if drop else "")
        parts = [word.bits(drop + 1, width - 1)] * (width > 1) + [lowest]
        verilog = _join(parts)
        if (excess := word.wire.width - (word.lo < 0) - drop - width) > 0:
            verilog = f"|{word.bits(drop + width, excess)} ? {width}'d{top} : {verilog}"
        if word.lo < 0:
            verilog = f"{word.negative()} ? {width}'d0 : {verilog}"
        wire = self._wire(width, verilog, (word.wire,), LOGIC_DELAY)
        if format.lo > floor:
            wire = self._wire(width, f"|@0 ? @0 : {width}'d1", (wire,), LOGIC_DELAY)
        return Sum((Term(wire),), floor)

    def _adder(self, a: Term, b: Term) -> Sum:
        low, high = sorted((a, b), key=lambda term: term.shift)
        gap, invert = high.shift - low.shift, low.sign != high.sign
        # A difference adds the complement of its upper operand, and owes a constant for it.
        excess = ((1 << high.wire.width) - 1 << gap) * invert
        total = Sum((Term(low.wire), Term(high.wire, gap, low.sign * high.sign)), excess)
        hi = total.bounds()[1]
        width = width_of(0, hi)
        added, parts, delay = width - gap, [], 0.0
        if added > 0:
            used = min(high.wire.width, added)
            upper = "~" * invert + _bits(1, high.wire.width, 0, used)
            upper = _join([f"{added - used}'d0"] * (added > used) + [upper])
            if low.wire.width > gap:
                upper = f"{_bits(0, low.wire.width, gap, added)} + {upper}"
                delay = adder_delay(added)
            parts.append(upper)
        parts += [_bits(0, low.wire.width, 0, min(gap, width))] * (gap > 0)
        wire = self._wire(width, _join(parts), (low.wire, high.wire), delay, hi, total.form())
        return Sum((Term(wire, low.shift, low.sign),), -low.sign * excess << low.shift)

    def _offset(self, arg: Wire, verilog: str, width: int, delay: float = 0.0) -> Sum:
        """From two's complement to unsigned, by turning the sign bit over."""
        half = 1 << width - 1
        return Sum((Term(self._wire(width, f"{verilog} ^ {width}'d{half}", (arg,), delay)),), -half)

    def _wire(
        self,
        width: int,
        verilog: str,
        args: tuple[Wire, ...] = (),
        delay: float = 0.0,
        hi: int | None = None,
        form: dict[Wire | None, int] | None = None,
    ) -> Wire:
        key = (width, verilog, args)
        if key not in self._wires:
            hi = (1 << width) - 1 if hi is None else hi
            self._wires[key] = Wire(width, hi, verilog, args, delay, form or {})
        return self._wires[key]
