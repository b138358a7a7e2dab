"""From a float classifier to one with the fewest adders and bits that are worth their LUTs.

Every round rests on a quadratic model of the loss, which is too hopeful where the network is sure
of most rows. So each is checked against the loss itself, and made again with more caution.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np

from fpgafc.models.bits import choose_activation_bits, choose_input_bits, in_codes, input_steps
from fpgafc.models.perceptron import Perceptron, Probe
from fpgafc.models.settings import DsaeSettings
from fpgafc.models.surgery import MEAN_DIGITS, MOST_CODE, Surgeon, blocks_of, signed_digits
from fpgafc.runtime.graph import FLOAT32_BITS

_DAMPING, _PRUNED_SHARE, _ROUNDED_SHARE = 0.001, 0.15, 1 / 3
_CAUTIONS = (1, 2, 4, 8, 16, 32)
# How many times the price of its weights a round may add to the loss. With few rows, what the
# examples do not show matters more.
_LEEWAY, _LEEWAY_WITH_FEW_ROWS = 10.0, 2.0
_FLOOR = 0.0002  # the doubt that any row is given, times the square of the caution
_USUAL_BITS, _UNIT_LUTS = 6, 12  # before the bits are chosen: of a value, and a unit's own LUTs
_WEIGHT_LUTS = MEAN_DIGITS * _USUAL_BITS
_SLOW_STEP_WEIGHTS = 400  # with more than these, a round takes one step to settle, not two
_FINEST_FRAC = 9


@dataclass(frozen=True, eq=False)
class Shrunk:
    """The network takes input codes, and each hidden unit gives a whole number."""

    network: Perceptron
    bits: list[np.ndarray]  # of each layer's inputs
    fracs: list[int]  # each layer's weights are whole in steps of 2**-frac
    cost: float  # the loss, plus the price of the adders


class Shrinker:
    """`wanted` has each row's weight for each class. `observe` gets each round's scorer."""

    def __init__(
        self,
        settings: DsaeSettings,
        x: np.ndarray,
        wanted: np.ndarray,
        observe: Callable[[Callable[[np.ndarray], np.ndarray]], None],
        *,
        few_rows: bool,
        attempt: int = 0,
    ) -> None:
        self._settings, self._x, self._wanted, self._observe = settings, x, wanted, observe
        self._rng, self._price = (
            np.random.default_rng([settings.seed, attempt]),
            settings.lut_price * 1e-6,
        )
        self._leeway = _LEEWAY_WITH_FEW_ROWS if few_rows else _LEEWAY
        self._level = self._least_level = int(few_rows)  # of caution, which eases round by round

    def shrink(self, network: Perceptron) -> Shrunk:
        network, bits = self._take_codes(self._prune(Perceptron(network.layers)))
        fracs, units, most = self._grids(network, bits)
        widths = np.concatenate([np.append(own, np.nan) for own in bits])
        firsts = np.cumsum([0] + [len(layer) for layer in network.layers])
        prices = self._price * widths[firsts[network.depth] + network.row]

        def round_some(block: np.ndarray, surgeon: Surgeon) -> None:
            count = max(math.ceil(_ROUNDED_SHARE * surgeon.open.sum()), 8)
            surgeon.round(count, units[block], most[block])

        while (network.free & ~network.is_bias).any():
            self._operate(network, prices, round_some)
            self._observe(lambda x: network.forward(in_codes(x, bits[0]))[1])
        luts = sum(
            own @ signed_digits(np.rint(layer[:-1] * 2.0**frac)).sum(axis=1)
            for own, layer, frac in zip(bits, network.layers, fracs, strict=True)
        )
        return Shrunk(
            network, bits, fracs, network.loss(self._x, self._wanted) + self._price * luts
        )

    def _operate(
        self,
        network: Perceptron,
        prices: np.ndarray,
        operation: Callable[[np.ndarray, Surgeon], None],
    ) -> None:
        for block in blocks_of(network.free):
            start, before = network.values[block], network.loss(self._x, self._wanted)
            for level in range(max(self._level - 1, self._least_level), len(_CAUTIONS)):
                network.values[block], self._level = start, level
                curvature = self._curvature(network, block)
                damping = _DAMPING * _CAUTIONS[level]
                surgeon = Surgeon(start, curvature, prices[block], damping)
                operation(block, surgeon)
                network.values[block], left = surgeon.values, block[~surgeon.fixed]
                for _ in range(1 if len(block) > _SLOW_STEP_WEIGHTS else 2):
                    after = self._settle(network, left)
                if self._is_fair(after - before, _WEIGHT_LUTS * surgeon.fixed.sum()):
                    break
            network.free[block] = ~surgeon.fixed

    def _probe(self, network: Perceptron) -> Probe:
        return network.probe(self._x, self._wanted, self._rng, _FLOOR * _CAUTIONS[self._level] ** 2)

    def _curvature(self, network: Perceptron, block: np.ndarray) -> np.ndarray:
        return network.curvature(block, self._probe(network))

    def _settle(self, network: Perceptron, block: np.ndarray) -> float:
        return network.settle(block, self._curvature(network, block), self._x, self._wanted)

    def _is_fair(self, rise: float, luts: float) -> bool:
        return rise <= self._leeway * self._price * luts + 1e-4

    def _prune(self, network: Perceptron) -> Perceptron:
        """By price or, where a sparsity is set, that share of each hidden layer's weights."""
        sparsity = self._settings.sparsity
        goals = [math.floor((1 - (sparsity or 0)) * own[:-1].size) for own in network.layers[:-1]]
        while True:
            before = network.free.sum()
            prices = np.where(network.is_bias, np.nan, self._price * _USUAL_BITS)
            prune = self._prune_by_price if sparsity is None else partial(_prune_to, goals)
            self._operate(network, prices, partial(prune, network))
            done, network = network.free.sum() == before, network.without_idle_units()
            if done:
                return network
            self._observe(partial(_scores, network))

    def _prune_by_price(self, network: Perceptron, block: np.ndarray, surgeon: Surgeon) -> None:
        """Single weights, or whole units where that is the better bargain."""
        depth, row, column = (own[block] for own in (network.depth, network.row, network.column))
        whole = len(block) == network.free.sum()
        units = [
            ((depth == k) & (column == unit), (depth == k + 1) & (row == unit))
            for k, tops in enumerate(network.tops if whole else ())
            for unit in range(len(tops))
        ]
        left = (1 - _PRUNED_SHARE) * surgeon.open.sum()
        while surgeon.open.sum() > left:
            best, choice, available = surgeon.least_worth()[1], None, surgeon.open
            for inward, outward in units:
                if len(group := np.flatnonzero(outward & available)):
                    luts = _WEIGHT_LUTS * ((inward | outward) & available).sum() + _UNIT_LUTS
                    worth = surgeon.harm(group) / (self._price * luts + 1e-30)
                    if worth < best:
                        best, choice = worth, (inward, group)
            if best > 1:
                return
            if choice is None:
                surgeon.prune(min(8, math.ceil(surgeon.open.sum() - left)))
                continue
            # The weights into a unit cannot make up for the loss of it.
            for index in np.flatnonzero(choice[0] & ~surgeon.fixed):
                surgeon.fix(index, surgeon.values[index])
            for index in choice[1]:
                surgeon.fix(index, 0.0)

    def _take_codes(self, network: Perceptron) -> tuple[Perceptron, list[np.ndarray]]:
        """Choose every value's bits, and rescale the network so that each is a whole number."""
        settings, before = self._settings, network.loss(self._x, self._wanted)
        values, slopes = self._probe(network)
        kernels = [layer[:-1] for layer in network.layers]
        harms = [(slope @ kernel.T) ** 2 for slope, kernel in zip(slopes, kernels, strict=True)]
        luts = [MEAN_DIGITS * (kernel != 0).sum(axis=1) for kernel in kernels]  # of one more bit
        for caution in _CAUTIONS:
            coded, price = deepcopy(network), self._price / caution**2
            coded.layers = coded.by_layer(coded.values)
            harm = caution**2 * harms[0].sum(axis=0)
            bits = [choose_input_bits(harm, self._price * luts[0], settings.input_bits)]
            steps = input_steps(bits[0])
            coded.layers[0][-1] += steps / 2 @ kernels[0]
            coded.layers[0][:-1] *= steps[:, None]
            for k in range(1, len(kernels)):
                own, steps = choose_activation_bits(
                    values[k], harms[k], price * (luts[k] + 1), settings.activation_bits
                )
                coded.layers[k - 1] /= steps
                coded.layers[k][:-1] *= steps[:, None]
                coded.tops[k - 1] = (2**own - 1).astype(np.float32)
                bits.append(own)
            codes = in_codes(self._x, bits[0])
            if self._is_fair(coded.loss(codes, self._wanted) - before, sum(map(np.sum, luts))):
                break
        self._x = codes
        return coded, bits

    def _grids(
        self, network: Perceptron, bits: list[np.ndarray]
    ) -> tuple[list[int], np.ndarray, np.ndarray]:
        """Each layer's finest step, and each weight's step and largest code.

        Keras is exact only while a sum fits a float32, and a weight may still grow a little.
        """
        fracs, units, most = [], [], []
        for depth, (layer, widths) in enumerate(zip(network.layers, bits, strict=True)):
            sizes = np.abs(layer) + 1e-9
            bound = (sizes[:-1].sum(axis=0) * 2.0 ** widths.max() + sizes[-1]).max()
            rooms = 2 ** (FLOAT32_BITS - 2) / bound, 2**15 / sizes[:-1].max(), 2**18 / sizes.max()
            fracs.append(min(math.floor(math.log2(min(rooms))), _FINEST_FRAC))
            top = MOST_CODE
            if self._settings.weight_bits:
                top = 2 ** (self._settings.weight_bits + (depth == len(bits) - 1) - 1) - 1
            rows = 2 ** np.ceil(np.log2(sizes.max(axis=1) / (top + 0.49))).clip(-fracs[-1])
            units.append(np.repeat(rows, layer.shape[1]))
            most.append(np.minimum(top, 2.0 ** (16 - fracs[-1]) / units[-1] - 1))
        return fracs, np.concatenate(units), np.concatenate(most)


def _prune_to(goals: list[int], network: Perceptron, block: np.ndarray, surgeon: Surgeon) -> None:
    """A step towards each hidden layer's number of weights."""
    for depth, goal in enumerate(goals):
        layer = network.free & ~network.is_bias & (network.depth == depth)
        share = min(1 - goal / max(layer.sum(), 1), _PRUNED_SHARE)
        surgeon.prices = np.where(layer[block], 1.0, np.nan)
        surgeon.prune(math.ceil(share * layer[block].sum() - 1e-6), at_any_price=True)


def _scores(network: Perceptron, x: np.ndarray) -> np.ndarray:
    return network.forward(x)[1]
