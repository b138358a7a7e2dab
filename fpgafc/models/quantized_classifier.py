"""A shrunk classifier as a QKeras network, which is what every target is then held to."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, qkeras
from fpgafc.models.quantizers import signed_quantizer
from fpgafc.models.shrinking import Shrunk
from fpgafc.runtime.graph import Format

_BIAS_FRAC, _SCORE_BITS, _SCORE_FRACS = 6, 10, range(3, 7)


def quantized_network(shrunk: Shrunk, largest_score: float) -> Any:
    """It takes input codes. The scores are narrow, so that several results share a beat."""
    source = keras.Input((len(shrunk.bits[0]),))
    x = qkeras.QActivation(signed_quantizer(Format.of_bits(int(shrunk.bits[0].max()), 0)))(source)
    order = np.arange(source.shape[1])
    layers = zip(shrunk.network.layers, shrunk.fracs, [*shrunk.bits[1:], None], strict=True)
    for layer, frac, bits in layers:
        x = _dense(x, layer[order], layer[-1], frac)
        if bits is None:
            break
        # A QKeras activation has one width, so the units are picked out by their bits.
        groups = [
            qkeras.QActivation(qkeras.quantized_relu(width, width))(
                _dense(x, np.eye(len(bits))[:, bits == width], None, 0)
            )
            for width in np.unique(bits).tolist()
        ]
        x = keras.layers.Concatenate()(groups) if len(groups) > 1 else groups[0]
        order = np.argsort(bits, kind="stable")
    whole = math.ceil(math.log2(largest_score + 1)) + 1
    frac = int(np.clip(_SCORE_BITS - whole, _SCORE_FRACS[0], _SCORE_FRACS[-1]))
    scores = signed_quantizer(Format.of_bits(max(whole + frac, _SCORE_BITS), frac))
    return keras.Model(source, qkeras.QActivation(scores)(x))


def _dense(x: Any, kernel: np.ndarray, bias: np.ndarray | None, frac: int) -> Any:
    layer = qkeras.QDense(
        kernel.shape[1],
        use_bias=bias is not None,
        kernel_quantizer=signed_quantizer(Format.of_bits(17, frac)),
        bias_quantizer=signed_quantizer(Format.of_bits(21, min(frac, _BIAS_FRAC))),
    )
    y = layer(x)
    layer.set_weights([kernel] if bias is None else [kernel, bias])
    return y
