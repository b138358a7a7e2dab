"""HGQ2's own recipe: raise the price of its cost measure through one run, and keep the front.

This runs in an environment of its own, since HGQ2 and QKeras cannot share one.
Arguments: a folder with task.npz, the seconds to search for, and a seed.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"  # its fastest

import keras
import numpy as np
from alkaid.codegen import RTLModel
from alkaid.converter import trace_model
from alkaid.trace import trace
from hgq.config import LayerConfigScope, QuantizerConfigScope
from hgq.layers import QDense
from hgq.utils import trace_minmax

BETAS, BATCH, EPOCH_ROWS = (1e-6, 2e-4), 512, 51_200


def network(inputs, classes):
    with (
        QuantizerConfigScope(place="all", default_q_type="kbi", overflow_mode="SAT_SYM"),
        QuantizerConfigScope(place="weight", b0=5, i0=1),
        QuantizerConfigScope(place="datalane", default_q_type="kif", overflow_mode="WRAP", f0=4),
        LayerConfigScope(enable_ebops=True, beta0=0),
    ):
        layers = [QDense(32, activation="relu"), QDense(16, activation="relu"), QDense(classes)]
        return keras.Sequential([keras.Input((inputs,)), *layers])


class Search(keras.callbacks.Callback):
    """Schedules by the clock, so that the run takes the time that it is given."""

    def __init__(self, seconds):
        super().__init__()
        self.start, self.seconds, self.front = time.perf_counter(), seconds, []

    def on_epoch_begin(self, epoch, logs=None):
        done = (time.perf_counter() - self.start) / self.seconds
        self.model.stop_training = done >= 1
        cycle = done * 8 % 1  # cosine restarts, as in HGQ2's examples
        self.model.optimizer.learning_rate = 1e-4 + 4e-3 * (1 + np.cos(np.pi * cycle))
        for layer in self.model.layers:
            layer._beta.assign(BETAS[0] * (BETAS[1] / BETAS[0]) ** done)

    def on_epoch_end(self, epoch, logs=None):
        cost, accuracy = (
            sum(float(layer.ebops) for layer in self.model.layers),
            logs["val_accuracy"],
        )
        if not any(c <= cost and a >= accuracy for c, a, _ in self.front):
            self.front = [old for old in self.front if old[0] < cost or old[1] > accuracy]
            self.front.append((cost, accuracy, self.model.get_weights()))


if __name__ == "__main__":
    folder, seconds, seed = Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3])
    task = dict(np.load(folder / "task.npz"))
    keras.utils.set_random_seed(seed)
    model, search = network(task["x"].shape[1], int(task["y"].max()) + 1), Search(seconds)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.01), loss, metrics=["accuracy"], steps_per_execution=20)
    rows = np.resize(np.random.default_rng(seed).permutation(len(task["x"])), EPOCH_ROWS)
    history = model.fit(
        task["x"][rows],
        task["y"][rows],
        BATCH,
        epochs=10**6,
        verbose=0,
        callbacks=[search],
        validation_data=(task["validation_x"], task["validation_y"]),
        validation_batch_size=10**6,
    )
    sound = [point for point in search.front if point[1] >= task["least_accuracy"]]
    cost, accuracy, weights = (
        min(sound, key=lambda point: point[0]) if sound else max(search.front, key=lambda p: p[1])
    )
    model.set_weights(weights)
    trace_minmax(model, np.vstack([task["x"], task["validation_x"]]))
    logic = trace(*trace_model(model))
    RTLModel(logic, folder, "peer", n_stages=int(task["stages"])).write()
    predicted = np.argmax(logic.predict(task["test_x"]), axis=1)
    result = {
        "accuracy": float(np.mean(predicted == task["test_y"])),
        "validation_accuracy": accuracy,
        "within_tolerance": bool(sound),
        "epochs": len(history.epoch),
        "ebops": cost,
        "front": sorted(point[:2] for point in search.front),
    }
    (folder / "result.json").write_text(json.dumps(result))
