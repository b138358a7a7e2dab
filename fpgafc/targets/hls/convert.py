"""From the step graph to hls4ml's stock layers, with every precision set and none inferred."""

from __future__ import annotations

import contextlib
import io
import threading
from pathlib import Path
from typing import Any
from unittest import mock

import hls4ml
import yaml  # type: ignore[import-untyped]

from fpgafc.runtime.graph import Format, Node, StepGraph
from fpgafc.targets.synthesis import PART

NETWORK = "step"

# hls4ml deletes a linear activation whose type equals its input's. A copy's rounding mode is used
# nowhere else, so it keeps the layer alive, and it has nothing to round.
_COPY_MODES = ",AP_RND,AP_WRAP"
_HLS4ML_LOCK = threading.Lock()  # its backends and writers are shared objects


def write_network(graph: StepGraph, folder: Path, backend: str, clock_mhz: float) -> list[str]:
    """Write hls4ml's project. Return the C++ types of its function's arguments, in order."""
    # Each output port needs a layer of its own.
    outputs = [Node("copy", (node,), node.size, node.format) for node in graph.results]
    args = {node: _safe_args(node) for node in graph.nodes + outputs}
    nodes = dict.fromkeys(each for node in args for each in (*args[node], node))
    names = {node: f"{node.op}_{index}" for index, node in enumerate(nodes)}
    layers, settings = [], {}
    for node, name in names.items():
        layer, precisions = _layer(node)
        layers.append(
            {**layer, "name": name, "inputs": [names[arg] for arg in args.get(node, node.args)]}
        )
        settings[name] = {"Precision": precisions} | (
            {"Strategy": "distributed_arithmetic"} if node.op == "dense" else {}
        )
    ports = [names[node] for node in graph.sources], [names[node] for node in outputs]
    with _HLS4ML_LOCK, contextlib.redirect_stdout(io.StringIO()):
        config = hls4ml.utils.config.create_config(
            str(folder),
            NETWORK,
            backend,
            part=PART,
            clock_period=round(1000 / clock_mhz, 3),
            io_type="io_parallel",
            write_weights_txt=False,
        )
        config["HLSConfig"] = {
            "Model": {"Precision": "ap_fixed<16,6>", "ReuseFactor": 1, "Strategy": "Latency"},
            "LayerName": settings,
        }
        model = hls4ml.model.ModelGraph.from_layer_list(config, layers, *ports)
        # The stock method imports Keras, and with it TensorFlow, only to teach YAML about it.
        with mock.patch.object(model.config.backend.writer, "write_yml"):
            model.write()
    portable = {**config, "OutputDir": ".", "Stamp": None}
    (folder / "hls4ml_config.yml").write_text(yaml.safe_dump(portable))
    variables = model.get_input_variables() + model.get_output_variables()
    return [variable.type.name for variable in variables]


def _safe_args(node: Node) -> tuple[Node, ...]:
    """ap_fixed aborts when rounding drops every bit that a value has, so that value is widened."""
    if node.op == "quantize":
        (x,) = node.args
        if (drop := x.format.frac - node.format.frac) >= x.format.width:
            return (Node("copy", (x,), x.size, Format.of_bits(drop + 2, x.format.frac)),)
    return node.args


def _type(format: Format, modes: str = "") -> str:
    kind = "ap_fixed" if format.signed else "ap_ufixed"
    return f"{kind}<{format.width},{format.width - format.frac}{modes}>"


def _layer(node: Node) -> tuple[dict[str, Any], dict[str, str]]:
    types = {"result": _type(node.format)}
    if node.op == "source":
        return {"class_name": "InputLayer", "input_shape": [node.size]}, types
    if node.op == "dense":
        (x,) = node.args
        layer = {"class_name": "Dense", "n_in": x.size, "n_out": node.size}
        for key, codes, frac in (
            ("weight", node.attrs["weights"], node.format.frac - x.format.frac),
            ("bias", node.attrs["bias"], node.format.frac),
        ):
            layer[f"{key}_data"] = codes * 2.0**-frac
            types[key] = _type(Format(frac, int(codes.min()), int(codes.max())))
        return layer, types | {"accum": types["result"]}
    if node.op == "relu":
        return {"class_name": "Activation", "activation": "relu"}, types
    if node.op == "leaky_relu":
        shift = node.attrs["shift"]
        layer = {"class_name": "LeakyReLU", "activation": "LeakyReLU", "activ_param": 2.0**-shift}
        return layer, types | {"param": _type(Format(shift, 0, 1))}
    if node.op == "concatenate":
        return {"class_name": "Concatenate", "op": "concatenate1d", "axis": -1}, types
    if node.op in ("quantize", "copy"):
        saturation = "AP_SAT_SYM" if node.format.lo == -node.format.hi else "AP_SAT"
        modes = f",AP_RND_CONV,{saturation}" if node.op == "quantize" else _COPY_MODES
        layer = {"class_name": "Activation", "activation": "linear"}
        return layer, {"result": _type(node.format, modes)}
    return {"class_name": "Merge", "op": node.op}, types
