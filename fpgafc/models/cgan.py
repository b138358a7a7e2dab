"""Reconstructing a signal with a conditional GAN, as the TCN-GRU paper does for dynamic load."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from fpgafc.data.features import fit_scaler
from fpgafc.models.framework import keras, tf
from fpgafc.models.training import Loop, Tensor, Weight
from fpgafc.runtime.errors import InputError

_BATCH, _STEPS, _EPOCHS, _DRAWS = 256, 150, 20, 15


def cgan_reconstruct(values: np.ndarray, conditions: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Replace outliers and gaps by what the generator expects under that row's `conditions`.

    It learns from the whole log, so it needs the future.
    """
    table = np.column_stack([conditions, values])
    usable = ~np.isnan(table[:, :-1]).any(axis=1)
    sound = usable & ~np.isnan(values)
    if sound.sum() < 50:
        raise InputError("too few complete rows for the CGAN: it needs 50")
    scaler, rng = fit_scaler(table[sound]), np.random.default_rng(seed)
    scaled = scaler.scale(table).clip(-3, 3)
    generator, critic = (_layers(rng, table.shape[1]) for _ in range(2))

    def generate(known: Tensor, noise: Tensor) -> Tensor:
        return _forward(generator, tf.concat([known, 0.05 * noise], -1))

    def loss(rows: Tensor, noise: Tensor) -> Tensor:
        # Both players step at once; each sees the other as fixed.
        made = generate(rows[:, :-1], noise)
        fake = tf.concat([rows[:, :-1], made], -1)
        judging = tf.nn.softplus(-_forward(critic, rows)) + tf.nn.softplus(
            _forward(critic, tf.stop_gradient(fake))
        )
        fooling = tf.nn.softplus(-_forward([tf.stop_gradient(w.value) for w in critic], fake))
        # The absolute error keeps the game steady, and outliers do not pull it.
        return tf.reduce_mean(judging + fooling + 10 * tf.abs(made - rows[:, -1:]))

    def draw() -> list[np.ndarray]:
        rows = scaled[rng.choice(np.flatnonzero(sound), (_STEPS, _BATCH))]
        return [rows, rng.standard_normal((_STEPS, _BATCH, 1), np.float32)]

    Loop([Weight(variable) for variable in generator + critic], loss).run(draw, _EPOCHS, 0.005)
    known = scaled[usable, :-1]
    draws = [generate(known, np.full((len(known), 1), z, "f")) for z in np.linspace(-1, 1, _DRAWS)]
    expected = np.full(len(values), np.nan)
    expected[usable] = np.mean(draws, axis=0)[:, 0] / scaler.gain[-1] + scaler.offset[-1]
    errors = np.abs(values - expected)
    wild = usable & ~(errors <= 4 * 1.4826 * np.nanmedian(errors))
    return np.where(wild, expected, values)


def _layers(rng: np.random.Generator, inputs: int) -> list[Tensor]:
    variables = []
    for shape in pairwise((inputs, 32, 32, 1)):
        variables += [rng.normal(0, shape[0] ** -0.5, shape), np.zeros(shape[1])]
    return [keras.Variable(values, dtype="float32") for values in variables]


def _forward(weights: list[Tensor], x: Tensor) -> Tensor:
    for index in range(0, len(weights), 2):
        x = tf.matmul(tf.nn.leaky_relu(x) if index else x, weights[index]) + weights[index + 1]
    return x
