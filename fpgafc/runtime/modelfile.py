"""The `.fpgafc` file: one zip of JSON and arrays, with nothing executable in it."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from fpgafc.runtime.errors import ModelFileError
from fpgafc.runtime.files import PathLike, replacing
from fpgafc.runtime.graph import Graph, StepGraph
from fpgafc.runtime.model import Classes, Forecast, FrozenModel, KnownAnswers, Outputs
from fpgafc.runtime.scaling import Scaler
from fpgafc.runtime.window_graph import WindowGraph

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 256 << 20
_TASKS = {"classes": Classes, "forecast": Forecast, "outputs": Outputs}


def save_model(model: FrozenModel, path: PathLike) -> None:
    """The same model always gives the same bytes."""
    document = {
        # Format 2 only adds the window graph, so a release that reads 1 still opens the others.
        "format_version": 1 if model.on_fpga else FORMAT_VERSION,
        "kind": model.kind,
        "features": model.features,
        "target": model.target,
        "task": {"type": type(model.task).__name__.lower(), **asdict(model.task)},
        "scaler": {key: values.tolist() for key, values in asdict(model.scaler).items()},
        "training": model.training,
        "scores": model.scores,
    }
    members = {
        "model.json": json.dumps(document, indent=1, allow_nan=False).encode(),
        "graph.json": json.dumps(model.graph.to_json()).encode(),
    }
    arrays = {f"known_{name}": array for name, array in asdict(model.known).items()}
    if isinstance(model.graph, WindowGraph):
        arrays["weights"] = model.graph.weights
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.asfortranarray(array), allow_pickle=False)  # columns deflate better
        members[f"{name}.npy"] = buffer.getvalue()
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model(path: PathLike) -> FrozenModel:
    if not Path(path).is_file():
        raise ModelFileError(f"there is no model file {path}; `fpgafc train` makes one")
    with Path(path).open("rb") as file:
        try:
            return _read(zipfile.ZipFile(file), path)
        except ModelFileError:
            raise
        except Exception as error:  # zip, zlib, JSON and numpy each have several of their own
            raise ModelFileError(
                f"{path} is cut short, damaged, or not a model file ({error}); "
                "copy it again, or train the model again"
            ) from error


def _read(archive: zipfile.ZipFile, path: PathLike) -> FrozenModel:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ModelFileError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
    document = json.loads(archive.read("model.json"))
    if document["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} was saved by a newer fpgafc (format {document['format_version']}; this "
            f"release reads up to {FORMAT_VERSION}). Upgrade fpgafc to open it"
        )
    task = dict(document["task"])
    arrays = (_read_array(archive, f"known_{name}") for name in ("inputs", "outputs", "fresh"))
    return FrozenModel(
        kind=document["kind"],
        features=document["features"],
        target=document["target"],
        task=_TASKS[task.pop("type")](**task),
        scaler=Scaler(**document["scaler"]),
        graph=_read_graph(archive),
        known=KnownAnswers(*map(np.ascontiguousarray, arrays)),
        training=document["training"],
        scores=document["scores"],
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


def _read_graph(archive: zipfile.ZipFile) -> Graph:
    document = json.loads(archive.read("graph.json"))
    if "operations" not in document:
        return StepGraph.from_json(document)
    return WindowGraph(document["operations"], _read_array(archive, "weights"), document["outputs"])
