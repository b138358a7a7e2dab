"""`import`: a user's own QKeras model, frozen exactly or not at all."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fpgafc.models.keras_file import load_keras_file
from fpgafc.runtime.files import PathLike, check_output
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.modelfile import save_model


def import_model(
    source: Any, *, features: Sequence[str] | None = None, out: PathLike | None = None
) -> FrozenModel:
    """`source` is a Keras model or its file. `features` names the columns that are its inputs."""
    is_file = isinstance(source, str | os.PathLike)
    if out is not None:
        check_output(out, [source] if is_file else [])
    network = load_keras_file(Path(source)) if is_file else source
    from fpgafc.models.importing import freeze_keras  # TensorFlow, once the file has passed

    model = freeze_keras(network, features)
    if out is not None:
        save_model(model, out)
    return model
