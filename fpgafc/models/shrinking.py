"""From a float classifier to one with the fewest adders and bits that are worth their LUTs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fpgafc.models.bits import choose_activation_bits, choose_input_bits, in_codes, input_steps
from fpgafc.models.perceptron import Perceptron
from fpgafc.models.settings import DsaeSettings
from fpgafc.models.surgery import MEAN_DIGITS, Surgeon, blocks_of
from fpgafc.runtime.graph import FLOAT32_BITS

_DAMPING, _PRUNED_SHARE, _ROUNDED_SHARE = 0.003, 0.15, 1 / 3
_USUAL_BITS, _UNIT_LUTS = 6, 12  # before the bits are chosen: of a value, and a unit's own LUTs
_SLOW_STEP_WEIGHTS = 400  # with more than these, a round takes one step to settle, not two
_FINEST_FRAC, _MOST_CODE = 9, 2047


@dataclass(frozen=True, eq=False)
class Shrunk:
    """The network takes input codes, and each hidden unit gives a whole number."""

    network: Perceptron
    bits: list[np.ndarray]  # of each layer's inputs
    fracs: list[int]  # each layer's weights are whole in steps of 2**-frac


class Shrinker:
    """`wanted` has each row's weight for each class. `observe` gets each round's scorer."""

    def __init__(
        self,
        settings: DsaeSettings,
        x: np.ndarray,
        wanted: np.ndarray,
        observe: Callable[[Callable[[np.ndarray], np.ndarray]], None],
    ) -> None:
        self._settings, self._x, self._wanted, self._observe = settings, x, wanted, observe
        self._rng, self._price = np.random.default_rng(settings.seed), settings.lut_price * 1e-6

    def shrink(self, network: Perceptron) -> Shrunk:
        network = self._prune(network)
        bits = self._take_codes(network)
        fracs, units, most = self._grids(network, bits)
        widths = np.concatenate(
            [
                np.repeat(np.append(own, np.nan), layer.shape[1])
                for own, layer in zip(bits, network.layers, strict=True)
            ]
        )
        while (network.free & ~network.is_bias).any():
            for block in blocks_of(network.free):
                surgeon = self._surgeon(network, block, self._price * widths[block])
                count = max(math.ceil(_ROUNDED_SHARE * surgeon.open.sum()), 8)
                surgeon.round(count, units[block], most[block])
                network.values[block], network.free[block] = surgeon.values, ~surgeon.fixed
            self._observe(lambda x: network.forward(in_codes(x, bits[0]))[1])
        for _ in range(2):
            network.settle(np.flatnonzero(network.free), self._x, self._wanted, self._rng)
        return Shrunk(network, bits, fracs)

    def _surgeon(self, network: Perceptron, block: np.ndarray, prices: np.ndarray) -> Surgeon:
        for _ in range(1 if len(block) > _SLOW_STEP_WEIGHTS else 2):
            curvature = network.settle(block, self._x, self._wanted, self._rng)
        return Surgeon(network.values[block], curvature, prices, _DAMPING)

    def _prune(self, network: Perceptron) -> Perceptron:
        """By price or, where a sparsity is set, that share of each hidden layer's weights."""
        sparsity = self._settings.sparsity
        goals = [math.floor((1 - (sparsity or 0)) * own[:-1].size) for own in network.layers[:-1]]
        while True:
            before = network.free.sum()
            for block in blocks_of(network.free):
                prices = np.where(network.is_bias[block], np.nan, self._price * _USUAL_BITS)
                surgeon = self._surgeon(network, block, prices)
                if sparsity is None:
                    self._prune_by_price(network, block, surgeon)
                for depth, goal in enumerate(goals if sparsity else ()):
                    layer = network.free & ~network.is_bias & (network.depth == depth)
                    share = min(1 - goal / max(layer.sum(), 1), _PRUNED_SHARE)
                    surgeon.prices = np.where(layer[block], 1.0, np.nan)
                    surgeon.prune(math.ceil(share * layer[block].sum() - 1e-6), at_any_price=True)
                network.values[block], network.free[block] = surgeon.values, ~surgeon.fixed
            if network.free.sum() == before:
                return network.without_idle_units()
            network = network.without_idle_units()
            self._observe(lambda x, network=network: network.forward(x)[1])  # type: ignore[misc]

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
                    luts = MEAN_DIGITS * _USUAL_BITS * ((inward | outward) & available).sum()
                    worth = surgeon.harm(group) / (self._price * (luts + _UNIT_LUTS) + 1e-30)
                    if worth < best:
                        best, choice = worth, (inward, group)
            if best > 1:
                return
            if choice is None:
                surgeon.prune(8)
                continue
            # The weights into a unit cannot make up for the loss of it.
            for index in np.flatnonzero(choice[0] & ~surgeon.fixed):
                surgeon.fix(index, surgeon.values[index])
            for index in choice[1]:
                surgeon.fix(index, 0.0)

    def _take_codes(self, network: Perceptron) -> list[np.ndarray]:
        """Choose every value's bits, and rescale the network so that each is a whole number."""
        settings, bits = self._settings, []
        probed = zip(*network.probe(self._x, self._wanted, self._rng), network.layers, strict=True)
        facts = [
            (
                values,
                (slope @ layer[:-1].T) ** 2,
                self._price * MEAN_DIGITS * (layer[:-1] != 0).sum(axis=1),
            )
            for values, slope, layer in probed
        ]
        bits.append(choose_input_bits(facts[0][1].sum(axis=0), facts[0][2], settings.input_bits))
        steps = input_steps(bits[0])
        self._x = in_codes(self._x, bits[0])
        network.layers[0][-1] += steps / 2 @ network.layers[0][:-1]
        network.layers[0][:-1] *= steps[:, None]
        for depth, (values, harms, prices) in enumerate(facts[1:]):
            own, steps = choose_activation_bits(
                values, harms, prices + self._price, settings.activation_bits
            )
            network.layers[depth] /= steps
            network.layers[depth + 1][:-1] *= steps[:, None]
            network.tops[depth] = (2**own - 1).astype(np.float32)
            bits.append(own)
        return bits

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
            top = _MOST_CODE
            if self._settings.weight_bits:
                top = 2 ** (self._settings.weight_bits + (depth == len(bits) - 1) - 1) - 1
            rows = 2 ** np.ceil(np.log2(sizes.max(axis=1) / (top + 0.49))).clip(-fracs[-1])
            units.append(np.repeat(rows, layer.shape[1]))
            most.append(np.minimum(top, 2.0 ** (16 - fracs[-1]) / units[-1] - 1))
        return fracs, np.concatenate(units), np.concatenate(most)
