"""The monitor's append-only log, a line of JSON for each row, and its checkpoints."""

from __future__ import annotations

import fcntl
import json
import os
import time
from pathlib import Path
from typing import Any, Callable, Iterator

from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import check_output, replacing

_CHECKPOINT_SECONDS = 10


class Journal:
    """A checkpoint only saves time: the rows after it, or all of them, can be replayed."""

    def __init__(self, path: Path) -> None:
        check_output(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._checkpoint_path = path.with_name(path.name + ".state")
        self._file, self._saved_at = path.open("a+b"), time.monotonic()
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._file.seek(0)
            if not b'{"row"'.startswith(self._file.read(6).rstrip(b"\0\n")):
                raise InputError(f"{path} is not a monitor's log; choose another name")
        except BaseException as error:
            self._file.close()
            if isinstance(error, BlockingIOError):
                raise InputError(f"another monitor is writing to {path}") from None
            raise

    def recover(self) -> tuple[dict[str, Any] | None, Iterator[dict[str, Any]]]:
        """The latest checkpoint, if it is sound, and the whole records that follow it."""
        try:
            saved = json.loads(self._checkpoint_path.read_bytes())
            state, offset = saved["state"], saved["log_bytes"]
        except (OSError, ValueError, LookupError, TypeError):
            state, offset = None, 0
        if offset > os.fstat(self._file.fileno()).st_size:  # the log was moved away
            offset = os.fstat(self._file.fileno()).st_size
            self.save(state)
        return state, self._records(offset)

    def append(self, record: dict[str, Any], state: Callable[[], dict[str, Any]]) -> None:
        self._file.write(json.dumps(record, allow_nan=False).encode() + b"\n")
        self._file.flush()
        if record["alarms"] or time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
            self.save(state())

    def save(self, state: dict[str, Any] | None) -> None:
        os.fsync(self._file.fileno())
        size = os.fstat(self._file.fileno()).st_size
        with replacing(self._checkpoint_path) as scratch:
            scratch.write_text(json.dumps({"log_bytes": size, "state": state}))
        self._saved_at = time.monotonic()

    def close(self) -> None:
        self._file.close()

    def _records(self, offset: int) -> Iterator[dict[str, Any]]:
        self._file.seek(offset)
        line = b"\n"
        for line in self._file:
            try:
                yield json.loads(line)
            except ValueError:
                continue  # torn by a power loss
        if not line.endswith(b"\n"):
            self._file.write(b"\n")
