"""What a user can choose about each kind of model. Reading this does not import TensorFlow."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from fpgafc.runtime.errors import InputError


def option(
    default: Any, help: str, low: float = 0, high: float = 1, kind: type | None = None
) -> Any:
    """A setting with its meaning and its range. The command line's options are made from these."""
    kind = kind or (int if isinstance(default, tuple) else type(default))
    return field(default=default, metadata={"help": help, "range": (low, high), "kind": kind})


@dataclass(frozen=True)
class Settings:
    seed: int = option(0, "the same seed gives the same model", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, kind = getattr(self, setting.name), setting.metadata["kind"]
            if value is None and setting.default is None:
                continue
            (low, high), several = setting.metadata["range"], isinstance(setting.default, tuple)
            items = list(value) if several and not isinstance(value, Real) else [value]
            number = Real if kind is float else Integral
            if not items or not all(isinstance(v, number) and low <= v <= high for v in items):
                noun = "a number" if kind is float else "a whole number"
                raise InputError(f"{setting.name} takes {noun} from {low} to {high}, not {value!r}")
            plain = tuple(map(kind, items))
            object.__setattr__(self, setting.name, plain if several else plain[0])


@dataclass(frozen=True)
class DsaeSettings(Settings):
    hidden: tuple[int, ...] = option((32, 16), "units in each hidden layer", 1, 256)
    epochs: int = option(40, "epochs of the float and again of the quantized training", 1, 10_000)
    pretrain: bool = option(False, "first train each hidden layer as an auto-encoder")
    input_bits: int | None = option(
        None, "bits of every input (default: shared out by need, to fill whole beats)", 2, 12, int
    )
    weight_bits: int = option(5, "bits of a weight; the last layer has one more", 2, 8)
    activation_bits: int = option(6, "bits of a hidden activation", 2, 8)
    sparsity: float = option(0.55, "share of the hidden layers' weights that is pruned", 0, 0.95)
    target_activation: float = option(
        0.2, "mean activation that the KL penalty asks for", 0.01, 0.9
    )
    kl_weight: float = option(0.001, "weight of the KL penalty in the loss", 0, 10)


@dataclass(frozen=True)
class ForecastSettings(Settings):
    units: int = option(16, "units in each recurrent layer", 1, 64)
    epochs: int = option(
        30, "epochs of each float network; the quantized one has twice as many", 1, 1000
    )
    input_bits: int = option(10, "bits of each input", 4, 12)
    weight_bits: int = option(5, "bits of a weight; the output layer has more", 2, 7)
    activation_bits: int = option(8, "bits of an activation or a state", 4, 8)
    sparsity: float = option(0.5, "share of the hidden layers' weights that is pruned", 0, 0.95)


@dataclass(frozen=True)
class TcnGruSettings(ForecastSettings):
    units: int = option(8, "units in each of the two GRU layers", 1, 64)
    channels: int = option(6, "channels in each of the three residual blocks", 1, 32)


KINDS = {"dsae": DsaeSettings, "tcn-gru": TcnGruSettings, "lstm": ForecastSettings}


def settings_for(kind: str, options: dict[str, Any]) -> Any:
    if kind not in KINDS:
        raise InputError(f"the kind of model must be one of {', '.join(KINDS)}, not {kind!r}")
    known = [setting.name for setting in fields(KINDS[kind])]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"{kind} has no setting {unknown[0]!r}; it has {', '.join(known)}")
    return KINDS[kind](**options)
