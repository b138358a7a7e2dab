"""The one place that imports TensorFlow, Keras and QKeras. That takes seconds."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")


@contextmanager
def _no_banners() -> Iterator[None]:
    """TensorFlow's C++ prints notices about GPUs before it reads any logging setting."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as sink:  # noqa: PTH123
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


with _no_banners():
    import keras
    import qkeras
    import tensorflow as tf
    from qkeras.utils import load_qmodel

    tf.function(lambda x: x + 1, jit_compile=True)(tf.zeros(1))  # XLA has a notice too

tf.get_logger().setLevel("ERROR")  # each new model is traced afresh, which TensorFlow warns of

__all__ = ["keras", "load_qmodel", "qkeras", "tf"]
