"""The parts of the ARM's networks do their jobs, in Keras and compiled."""

import numpy as np
import pytest
from scipy.optimize import brentq

from fpgafc.models.framework import keras
from fpgafc.models.settings import settings_for
from fpgafc.models.windowed import layers
from fpgafc.models.windowed.lowering import lower_window
from fpgafc.models.windowed.transformers import Transformer
from fpgafc.runtime.window_engine import WindowEngine
from fpgafc.runtime.window_graph import INPUT_FORMAT, WindowGraph

UNIT = 2.0**-INPUT_FORMAT.frac
VARIANTS = ["bl-datransformer", "datransformer", "bl-transformer", "l-transformer", "transformer"]
TRANSFORMERS = [("bl-datransformer", {"variant": name}) for name in VARIANTS] + [("informer", {})]


def windows(count, steps, signals, spread=1.0):
    values = np.random.default_rng(0).normal(0, spread, (count, steps, signals)).clip(-7, 7)
    return (np.rint(values / UNIT) * UNIT).astype("f")


def scrambled(source, result):
    network, rng = keras.Model(source, result), np.random.default_rng(1)
    network.set_weights([own + rng.normal(0, 0.2, own.shape) for own in network.get_weights()])
    return network


def compiled(network, x):
    engine = WindowEngine(lower_window(network, 1))
    results = engine.run(x.reshape(-1, x.shape[2]) / UNIT)[x.shape[1] - 1 :: x.shape[1]]
    return results.reshape(len(x), *network.output_shape[1:])


def transformer(kind, options):
    # Sizes that leave a remainder in every tile of the matrix product.
    return Transformer(settings_for(kind, {"width": 12, "heads": 2, "layers": 2, **options}))


@pytest.mark.parametrize(("kind", "options"), TRANSFORMERS)
def test_the_decoder_cannot_see_ahead(kind, options):
    given, memory = keras.Input((9, 2)), keras.Input((5, 12))
    decoder = scrambled([given, memory], transformer(kind, options).decode(given, memory))
    x, encoded = np.repeat(windows(1, 9, 2), 9, axis=0), np.repeat(windows(1, 5, 12), 9, axis=0)
    nudged = x + np.eye(9, dtype="f")[..., None]  # copy k differs at step k
    moved = np.abs(decoder([nudged, encoded]) - decoder([x, encoded])).max(axis=2)
    assert not np.tril(moved, -1).any() and moved[np.triu_indices(9)].all()


@pytest.mark.parametrize(("kind", "options"), [*TRANSFORMERS[::3], TRANSFORMERS[-1]])
def test_compiled_transformers_of_odd_sizes(kind, options):
    source, x = keras.Input((23, 3)), windows(20, 23, 3)
    network = scrambled(source, transformer(kind, options)(source, 2))
    np.testing.assert_allclose(compiled(network, x), network(x), atol=1e-5)


def test_sparsemax_is_the_projection_onto_the_simplex():
    x = np.concatenate([windows(20, 2, 7, spread) for spread in (0.01, 0.5, 3)])
    x[0], x[1, :, :3] = 1, 2  # ties
    thresholds = [
        brentq(lambda t, z=z: np.maximum(z - t, 0).sum() - 1, -9, 9)
        for z in x.reshape(-1, 7).astype(float)
    ]
    expected = np.maximum(x - np.reshape(thresholds, (-1, 2, 1)), 0)
    source = keras.Input((2, 7))
    network = keras.Model(source, layers.Sparsemax()(source))
    for found in (np.asarray(network(x)), compiled(network, x)):
        np.testing.assert_allclose(found, expected, atol=1e-6)
        assert (found[expected == 0] == 0).all()


def test_probsparse_leaves_the_lazy_queries_the_mean():
    x = windows(8, 16, 4, spread=2)
    full, sparse = (np.asarray(layers.Attention(1, active=n)([x, x, x])) for n in (None, 5))
    lazy = np.abs(sparse - x.mean(axis=1, keepdims=True)).max(axis=2) < 1e-5
    exact = np.abs(sparse - full).max(axis=2) < 1e-5
    assert (lazy.sum(axis=1) == 11).all() and exact.sum() >= 0.8 * 5 * 8
    scores = (x @ x.transpose(0, 2, 1))[..., ::3]
    measure = scores.max(axis=2) - scores.mean(axis=2)
    assert (np.sort(measure)[:, 10:11] < measure).tolist() == (~lazy).tolist()


def test_ghost_batches_are_normalised_apart():
    x = windows(64, 1, 3) + np.repeat([0, 50], 32)[:, None, None].astype("f")
    layer = layers.GhostBatchNorm(32)
    y = np.asarray(layer(x, training=True)).reshape(2, 32, 3)
    np.testing.assert_allclose(y.mean(axis=1), 0, atol=1e-4)
    np.testing.assert_allclose(y.std(axis=1), 1, atol=0.1)
    np.testing.assert_allclose(layer.moving_mean, 2.5, atol=0.1)


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "gather", "args": [0], "columns": 2, "runs": [[0, 7, 2]]},
        {"op": "gather", "args": [0], "columns": 2, "runs": [[0, -2, 2]]},
        {"op": "gather", "args": [0], "columns": "2); abort(", "runs": [[0, 0, 2]]},
        {"op": "attention", "args": [0, 0, 0], "heads": 1, "causal": "1", "active": 4},
        {"op": "attention", "args": [0, 0, 0], "heads": 1, "causal": 0, "active": 0},
        {"op": "attention", "args": [0, 0, 0], "heads": 1, "causal": [[0]], "active": 4},
        {"op": "product", "args": [0, 0, 0]},
        {"op": "constant", "args": [], "rows": 2, "columns": 2},
        {"op": "relu", "args": [-1]},
        {"op": "system", "args": [0]},
    ],
)
def test_only_sound_numbers_reach_the_c_source(operation):
    window = {"op": "window", "args": [], "rows": 4, "columns": 2}
    with pytest.raises((ValueError, KeyError)):
        WindowGraph([window, operation], np.empty(0), 1)
