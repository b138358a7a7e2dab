"""Opening a user's Keras file without running anything that it names beyond known layers."""

from __future__ import annotations

import json
import re
import zipfile
from pathlib import Path
from typing import Any

import h5py

from fpgafc.runtime.errors import InputError
from fpgafc.runtime.modelfile import MAX_UNPACKED_BYTES

_LAYERS = """Functional Sequential Model InputLayer QDense QActivation QConv1D QGRU QLSTM
QGRUCell QLSTMCell BatchNormalization Add Subtract Multiply Concatenate Dropout SpatialDropout1D
GaussianNoise GaussianDropout Identity Activation ReLU LeakyReLU Softmax Rescaling ZeroPadding1D
Dense Conv1D GRU LSTM"""  # the last four only so that they can be refused with their own advice
_HELPERS = """__keras_tensor__ __tuple__ __numpy__ __tensor__ DTypePolicy FloatDTypePolicy Zeros
Ones Constant Orthogonal OrthogonalInitializer GlorotUniform GlorotNormal HeNormal HeUniform
LecunNormal LecunUniform RandomNormal RandomUniform TruncatedNormal VarianceScaling QInitializer
Clip L1 L2 L1L2 MaxNorm MinMaxNorm NonNeg UnitNorm"""
_KNOWN_CLASSES = frozenset(_LAYERS.split() + _HELPERS.split())
_QUANTIZER = r"(?:quantized_(?:bits|linear|relu|tanh|sigmoid|po2|relu_po2)|binary|ternary)"
_FUNCTION = re.compile(
    rf"{_QUANTIZER}(\([\w\s,.='\"-]*\))?|linear|relu|softmax|tanh|(hard_)?sigmoid"
)
_MODULE = re.compile(r"q?keras(\.\w+)*|builtins")


def load_keras_file(path: Path) -> Any:
    """Reads `.keras`, and the `.h5` of older Keras."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        _check(_read_config(path), "the model")
        from fpgafc.models.framework import load_qmodel

        return load_qmodel(path, compile=False)
    except InputError:
        raise
    except Exception as error:  # zip, HDF5 and Keras each have many of their own
        cause = str(error).strip().splitlines() or [type(error).__name__]
        raise InputError(
            f"{path} is not a whole Keras model ({cause[-1][:300]}); "
            'save it with model.save("NAME.keras")'
        ) from error


def _read_config(path: Path) -> Any:
    """By the same rule as Keras: a zip is the new format, whatever its name."""
    if zipfile.is_zipfile(path):
        if path.suffix != ".keras":
            raise InputError(f"{path} is a zip, and must be named NAME.keras")
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
            if any(name.endswith(".npz") for name in archive.namelist()):
                raise InputError(f"{path} keeps its weights as .npz, which can hold code")
            config = json.loads(archive.read("config.json"))
            return {**config, "compile_config": None}  # it is not loaded
    with h5py.File(path, "r") as file:
        return json.loads(file.attrs["model_config"])


def _check(config: Any, layer: str) -> None:
    if isinstance(config, list):
        for item in config:
            _check(item, layer)
    if not isinstance(config, dict):
        return
    inner, kind = config.get("config"), config.get("class_name")
    if isinstance(inner, dict) and isinstance(inner.get("name"), str):
        layer = f"the layer {inner['name']!r}"
    if kind is not None:
        named = inner if kind == "function" else str(kind).removeprefix("qkeras>")
        registered = str(config.get("registered_name") or named).rpartition(">")[2]
        known = isinstance(named, str) and (named in _KNOWN_CLASSES or _FUNCTION.fullmatch(named))
        own = registered in (named, kind, "Functional") and _MODULE.fullmatch(
            config.get("module") or "keras"
        )
        if not (known and own) or (kind != "function" and config.get("module") == "builtins"):
            _refuse(layer, named)
    for key, value in config.items():
        # QKeras looks such a string up among its own functions, and calls what it finds.
        if (
            isinstance(value, str)
            and key.endswith(("activation", "quantizer"))
            and not _FUNCTION.fullmatch(value)
        ):
            _refuse(layer, value)
        _check(value, layer)


def _refuse(layer: str, what: object) -> None:
    raise InputError(
        f"{layer} uses {str(what)[:80]!r}, which fpgafc does not load, since it cannot be made "
        "exact or could run code. Replace it with one of the layers in docs/import.md"
    )
