"""`predict` on `cpu` beside hls4ml's C simulation and Keras, on one host core.

The peers run the papers' usual forms: the 10-32-16-3 network, and a window of 32 steps.
"""

import contextlib
import io

import hls4ml
import numpy as np
from common import best_seconds, show

import fpgafc
from fpgafc.models.framework import keras, tf
from fpgafc.runtime.tools import scratch_folder

WINDOW, LAYERS = 32, keras.layers


def simulation(network, folder):
    with contextlib.redirect_stdout(io.StringIO()):
        config = hls4ml.utils.config_from_keras_model(network, backend="Vitis")
        model = hls4ml.converters.convert_from_keras_model(
            network, hls_config=config, output_dir=str(folder), backend="Vitis"
        )
        model.compile()
    return model.predict


def usual_form(kind):
    """hls4ml ignores a dilation, which changes its answers but not its work."""
    bodies = {
        "dsae": lambda: [LAYERS.Dense(32, "relu"), LAYERS.Dense(16, "relu")],
        "lstm": lambda: [LAYERS.LSTM(14)],
        "tcn-gru": lambda: [
            *(LAYERS.Conv1D(6, 3, padding="same", activation="relu") for _ in range(3)),
            LAYERS.GRU(6, return_sequences=True),
            LAYERS.GRU(6),
        ],
    }
    shape = (10,) if kind == "dsae" else (WINDOW, 3)
    return keras.Sequential([keras.Input(shape), *bodies[kind](), LAYERS.Dense(3)])


def rates(kind, folder):
    ours, network = fpgafc.load(f"overlays/{kind}.fpgafc"), usual_form(kind)
    peers = [simulation(network, folder / kind), tf.function(network, jit_compile=True)]
    if kind == "dsae":
        data = fpgafc.simulate_bench(200_000, seed=1)[ours.model.features].to_numpy()
    else:
        data = fpgafc.simulate_ageing(2000, seed=1).log[ours.model.features].to_numpy()
    for count in (1, len(data) // 10, len(data)):
        rows, repeats = (data[0], 300) if count == 1 else (data[:count], 3)
        call = ours.predict if kind == "dsae" else ours.push
        found = [count / best_seconds(lambda call=call, rows=rows: call(rows), repeats)]
        for peer, most in zip(peers, (1000, count), strict=True):  # hls4ml loops over the rows
            x = np.random.default_rng(0).normal(size=(min(count, most), *network.input_shape[1:]))
            x = x.astype("f")
            found.append(
                len(x) / best_seconds(lambda p=peer, x=x: np.asarray(p(x)), min(repeats, 30))
            )
        yield [kind, count, *map(round, found), found[0] / found[1], found[0] / found[2]]


def main():
    heading = ["", "rows a call", "ours", "hls4ml", "Keras, XLA", "/ hls4ml", "/ Keras"]
    with scratch_folder() as folder:
        rows = [row for kind in ("dsae", "lstm", "tcn-gru") for row in rates(kind, folder)]
    show("Samples a second. Run it under `taskset -c 0` for one core", [heading, *rows])


if __name__ == "__main__":
    main()
