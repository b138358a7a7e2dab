"""A user's QKeras model imports exactly, or is refused with the layer and the fix."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import fpgafc
from fpgafc.models.framework import keras, qkeras
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.wire import WireFormat

layers = keras.layers
BITS = "quantized_bits(7,2,alpha=1)"
WEIGHTS = {"kernel_quantizer": "quantized_bits(5,0,alpha=1)", "bias_quantizer": BITS}
CELL = WEIGHTS | {
    "recurrent_quantizer": "quantized_bits(4,0,alpha=1)",
    "state_quantizer": "quantized_bits(8,1,alpha=1)",
    "activation": "quantized_tanh(6)",
    "recurrent_activation": "quantized_sigmoid(6)",
}
ACTIVATIONS = [
    BITS,
    "quantized_bits(6,1,symmetric=1,alpha=1)",
    "quantized_bits(5,1,keep_negative=False,alpha=1)",
    "quantized_relu(6,2)",
    "quantized_relu(7,2,negative_slope=0.25)",
    "quantized_tanh(6)",
    "quantized_sigmoid(5)",
]


def randomised(model, rng):
    for weight in model.weights:
        positive = weight.name == "moving_variance"
        weight.assign(
            rng.uniform(0.3, 2, weight.shape) if positive else rng.normal(0, 0.5, weight.shape)
        )
    return model


def random_model(seed):
    """Every kind of layer once, in a random order and with random options."""
    rng = np.random.default_rng(seed)

    def convolution(x):
        size, dilation = (int(n) for n in rng.integers(1, 4, 2))
        x = layers.ZeroPadding1D(((size - 1) * dilation, 0))(x)
        x = qkeras.QConv1D(3, size, dilation_rate=dilation, **WEIGHTS)(x)
        return layers.LeakyReLU(0.125)(x)

    def dense(x):
        kernel = str(rng.choice(["quantized_bits(4,0)", "quantized_po2(3)", "ternary(alpha=1)"]))
        return qkeras.QDense(3, use_bias=bool(seed % 2), **WEIGHTS | {"kernel_quantizer": kernel})(
            x
        )

    def normalised(x):
        x = layers.BatchNormalization()(qkeras.QDense(3, **WEIGHTS)(x))
        return layers.ReLU()(x) if seed % 2 else x

    blocks = [
        convolution,
        dense,
        normalised,
        qkeras.QGRU(3, reset_after=bool(seed % 2), return_sequences=True, **CELL),
        qkeras.QLSTM(3, implementation=1 + seed % 2, return_sequences=True, **CELL),
        lambda x: layers.Add()([x, pool[0], pool[rng.integers(len(pool))]]),
        lambda x: layers.Multiply()([x, layers.Dropout(0.5)(pool[0])]),
        lambda x: qkeras.QDense(3, "relu", **WEIGHTS)(layers.Concatenate()([x, pool[0]])),
    ]
    source = keras.Input((20, 3))
    pool = [qkeras.QActivation(BITS)(source)]
    for index in rng.permutation(len(blocks)):
        pool.append(qkeras.QActivation(str(rng.choice(ACTIVATIONS)))(blocks[index](pool[-1])))
    return randomised(keras.Model(source, layers.Concatenate()(pool[1:])), rng)


@pytest.mark.parametrize("seed", range(4))
def test_random_models_import_exactly(seed):
    model = random_model(seed)
    x = np.random.default_rng(seed).normal(0, 2, (30, 20, 3)).astype("f")
    imported, expected = fpgafc.load(fpgafc.import_model(model)), np.asarray(model(x))
    np.testing.assert_array_equal(imported.predict(x), expected)
    np.testing.assert_array_equal(imported.predict(x[3]), expected[3])


def test_a_windowed_classifier_from_its_file_to_hardware(cli):
    parts = [
        keras.Input((6, 2)),
        qkeras.QActivation(BITS),
        qkeras.QGRU(3, **CELL),
        qkeras.QActivation(BITS),
    ]
    parts += [qkeras.QDense(4, **WEIGHTS), layers.BatchNormalization(), qkeras.QActivation(BITS)]
    model = keras.Sequential([*parts, qkeras.QDense(3, "softmax", **WEIGHTS)])
    randomised(model, np.random.default_rng(1)).save("own.keras")
    cli("import", "own.keras", "--features", "a,b", "--out", "m.fpgafc")
    rows = np.random.default_rng(0).normal(0, 2, (40, 2)).astype("f")
    pd.DataFrame(rows, columns=["A", "B"]).to_csv("rows.csv", index=False)
    cli("predict", "m.fpgafc", "rows.csv", "--out", "p.csv")
    found = pd.read_csv("p.csv")
    expected = np.asarray(model(np.stack([rows[k : k + 6] for k in range(35)])))
    assert found["prediction"][:5].isna().all()
    np.testing.assert_array_equal(found["prediction"][5:], expected.argmax(axis=1))
    np.testing.assert_allclose(found.filter(like="output")[5:], expected, atol=1e-6)
    assert not any(cli("build", "m.fpgafc")["mismatches"].values())


def test_a_state_wider_than_1024_bits_is_exact_on_every_stage():
    parts = [keras.Input((None, 8)), qkeras.QActivation(BITS), layers.ZeroPadding1D((19, 0))]
    parts += [qkeras.QConv1D(2, 2, dilation_rate=19, activation=BITS, **WEIGHTS)]
    parts += [qkeras.QGRU(2, return_sequences=True, **CELL)]
    model = fpgafc.import_model(randomised(keras.Sequential(parts), np.random.default_rng(0)))
    assert WireFormat(model.graph).state.bits > 1024
    assert not any(fpgafc.verify(model).mismatches.values())


@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_a_plain_network_from_either_kind_of_file(suffix, tmp_path):
    parts = [qkeras.QActivation(BITS), qkeras.QDense(5, "quantized_relu(5,1)", **WEIGHTS)]
    model = keras.Sequential([keras.Input((4,)), *parts, qkeras.QDense(2, **WEIGHTS)])
    randomised(model, np.random.default_rng(0)).save(tmp_path / f"own.{suffix}")
    x = np.random.default_rng(0).normal(0, 2, (200, 4)).astype("f")
    imported = fpgafc.load(fpgafc.import_model(tmp_path / f"own.{suffix}"))
    np.testing.assert_array_equal(imported.predict(x), model(x))


@pytest.mark.parametrize(
    ("make", "fix"),
    [
        (lambda: layers.Dense(2, name="bad"), "use QDense"),
        (lambda: qkeras.QDense(2, name="bad"), "set kernel_quantizer="),
        (lambda: qkeras.QDense(2, "tanh", name="bad", **WEIGHTS), "quantized_tanh"),
        (lambda: qkeras.QActivation("quantized_bits(8,2,alpha='auto')", name="bad"), "alpha=1"),
        (lambda: qkeras.QActivation("quantized_tanh(6,use_real_tanh=True)", name="bad"), "drop"),
        (lambda: layers.LeakyReLU(0.3, name="bad"), "use 0.5, 0.25"),
        (lambda: layers.MaxPooling1D(name="bad"), "use only"),
        (
            lambda: qkeras.QConv1D(2, 3, padding="same", name="bad", **WEIGHTS),
            r"ZeroPadding1D\(\(2, 0",
        ),
        (
            lambda: qkeras.QLSTM(2, name="bad", **CELL | {"state_quantizer": None}),
            "state_quantizer",
        ),
        (lambda: qkeras.QLSTM(2, name="bad", go_backwards=True, **CELL), "go_backwards"),
        (lambda: qkeras.QActivation("quantized_bits(30,2,alpha=1)", name="bad"), "fewer bits"),
    ],
)
def test_what_cannot_be_exact_is_refused(make, fix):
    layer = make()
    model = keras.Sequential([keras.Input((8, 2)), qkeras.QActivation(BITS), layer])
    with pytest.raises(InputError, match=f"the layer '{layer.name}'.*{fix}"):
        fpgafc.import_model(model)


def test_the_input_must_be_quantized():
    model = keras.Sequential([keras.Input((2,)), qkeras.QDense(2, name="first", **WEIGHTS)])
    with pytest.raises(InputError, match=r"'first'.*unquantized input"):
        fpgafc.import_model(model)


@pytest.mark.parametrize(
    "edit",
    [
        lambda layer: layer.update(class_name="Lambda"),
        lambda layer: layer.update(module="os"),
        lambda layer: layer["config"].update(activation="set_internal_sigmoid('real')"),
        lambda layer: layer["config"].update(
            activation={"module": "builtins", "class_name": "function", "config": "print"}
        ),
    ],
)
def test_a_file_that_names_other_code_is_not_loaded(edit, cli, monkeypatch):
    keras.Sequential([keras.Input((2,)), qkeras.QActivation(BITS, name="odd")]).save("good.keras")
    with zipfile.ZipFile("good.keras") as old, zipfile.ZipFile("bad.keras", "w") as new:
        config = json.loads(old.read("config.json"))
        edit(config["config"]["layers"][1])
        for name in old.namelist():
            new.writestr(name, json.dumps(config) if name == "config.json" else old.read(name))
    monkeypatch.setattr(keras.models, "load_model", lambda *_, **__: pytest.fail("it was loaded"))
    assert "the layer 'odd' uses" in cli("import", "bad.keras", "--out", "m", fails=True)
