"""Writes that leave either the old content or the new, never a part."""

from __future__ import annotations

import os
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Sequence, Union

from fpgafc.runtime.errors import InputError

PathLike = Union[str, "os.PathLike[str]"]


def check_output(path: PathLike, inputs: Sequence[PathLike] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also an input, and would be lost; choose another output name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends without an error."""
    check_output(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a pipe or a device, such as /dev/stdout, must stay what it is
        return
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
