"""What a user can choose about each kind of model. Reading this does not import TensorFlow."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from fpgafc.runtime.errors import InputError

_FORECAST_PRICE = "millionths of the squared error that a LUT must save; more is smaller"
_BY_PRICE = "(default: each as the price decides)"
_SPARSITY = (
    "least share of the hidden layers' weights that is pruned (default: as the price decides)"
)


def option(
    default: Any, help: str, low: float = 0, high: float = 1, kind: type | None = None
) -> Any:
    """A setting with its meaning and its range. The command line's options are made from these."""
    kind = kind or (int if isinstance(default, tuple) else type(default))
    return field(default=default, metadata={"help": help, "range": (low, high), "kind": kind})


def choice(help: str, *choices: str) -> Any:
    """A setting that is one of these words. The first is the default."""
    return field(default=choices[0], metadata={"help": help, "choices": choices, "kind": str})


@dataclass(frozen=True)
class Settings:
    seed: int = option(0, "the same seed gives the same model", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, kind = getattr(self, setting.name), setting.metadata["kind"]
            if value is None and setting.default is None:
                continue
            if kind is str:
                if value not in (choices := setting.metadata["choices"]):
                    raise InputError(
                        f"{setting.name} is one of {', '.join(choices)}, not {value!r}"
                    )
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
    epochs: int = option(40, "epochs of the float training", 1, 10_000)
    pretrain: bool = option(False, "first train each hidden layer as an auto-encoder")
    lut_price: float = option(
        8.0, "millionths of cross-entropy that a LUT must save; more is smaller", 0, 100_000
    )
    attempts: int = option(3, "times that it is shrunk; the best result is kept", 1, 100)
    distillation: float = option(1.0, "share of the float network's opinion in the target", 0, 1)
    input_bits: int | None = option(None, f"bits of every input {_BY_PRICE}", 2, 12, int)
    weight_bits: int | None = option(
        None, f"most bits of a weight; the last layer has one more {_BY_PRICE}", 2, 8, int
    )
    activation_bits: int | None = option(None, f"bits of every hidden unit {_BY_PRICE}", 2, 8, int)
    sparsity: float | None = option(None, _SPARSITY, 0, 0.95, float)
    target_activation: float = option(
        0.2, "mean activation that the KL penalty asks for", 0.01, 0.9
    )
    kl_weight: float = option(0.001, "weight of the KL penalty in the loss", 0, 10)


@dataclass(frozen=True)
class ForecastSettings(Settings):
    units: int = option(14, "units in each recurrent layer", 1, 64)
    epochs: int = option(
        30, "epochs of each float network; the quantized one has three times as many", 1, 1000
    )
    lut_price: float = option(80.0, _FORECAST_PRICE, 0, 100_000)
    distillation: float = option(0.5, "share of the teacher's forecast in the target", 0, 1)
    input_bits: int = option(10, "bits of each input", 4, 12)
    weight_bits: int = option(7, "most bits of a weight; the output layer has more", 2, 7)
    activation_bits: int = option(7, "bits of an activation or a state", 4, 8)
    sparsity: float | None = option(None, _SPARSITY, 0, 0.95, float)


@dataclass(frozen=True)
class TcnGruSettings(ForecastSettings):
    units: int = option(6, "units in each of the two GRU layers", 1, 64)
    lut_price: float = option(160.0, _FORECAST_PRICE, 0, 100_000)
    channels: int = option(6, "channels in each of the three residual blocks", 1, 32)


@dataclass(frozen=True)
class WindowSettings(Settings):
    window: int = option(32, "steps that a forecast is made from", 4, 128)
    epochs: int = option(30, "epochs of 50 batches; the best on validation rows is kept", 1, 1000)


@dataclass(frozen=True)
class RecurrentSettings(WindowSettings):
    units: int = option(32, "units in each layer", 1, 256)
    dropout: float = option(0.1, "share of the last layer's inputs dropped in training", 0, 0.9)


@dataclass(frozen=True)
class CnnLstmSettings(RecurrentSettings):
    pass


@dataclass(frozen=True)
class TransformerSettings(WindowSettings):
    width: int = option(32, "values that stand for each step", 4, 128)
    heads: int = option(4, "attention heads; twice this must divide the width", 1, 16)
    layers: int = option(1, "layers in the encoder and in the decoder", 1, 4)
    dropout: float = option(0.05, "share of the channels dropped in training", 0, 0.9)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % (2 * self.heads):
            raise InputError(
                f"with {self.heads} heads, the width is a multiple of {2 * self.heads}"
            )


@dataclass(frozen=True)
class InformerSettings(TransformerSettings):
    layers: int = option(2, "layers in the encoder; each halves the steps for the next", 1, 4)


@dataclass(frozen=True)
class BlDaSettings(TransformerSettings):
    variant: str = choice(
        "the whole model, or one of the paper's ablations",
        *("bl-datransformer", "datransformer", "bl-transformer", "l-transformer", "transformer"),
    )
    scheme: int | None = option(None, "take the paper's input scheme S1 to S8", 1, 8, int)


@dataclass(frozen=True)
class TabNetSettings(WindowSettings):
    width: int = option(12, "values in each step's decision, and in its attention", 2, 64)
    steps: int = option(3, "decision steps", 1, 10)
    relaxation: float = option(1.3, "at 1, a feature is used in one step only (gamma)", 1, 3)
    sparsity_weight: float = option(0.003, "weight of the masks' entropy in the loss", 0, 1)
    pretrain_epochs: int = option(4, "epochs of filling in hidden features first", 0, 1000)


@dataclass(frozen=True)
class RedlSettings(WindowSettings):
    epochs: int = option(15, "epochs of 50 batches in each round", 1, 1000)
    units: int = option(16, "units in each round's LSTM", 4, 128)
    components: int = option(8, "principal components that a round hands on", 1, 64)
    rounds: int = option(8, "the most rounds; they stop when they no longer help", 1, 20)


# Each kind's settings, and what it does.
KINDS: dict[str, tuple[type[Settings], str]] = {
    "dsae": (DsaeSettings, "classify in the FPGA, with a deep sparse auto-encoder network"),
    "tcn-gru": (TcnGruSettings, "forecast in the FPGA, with causal convolutions and two GRUs"),
    "lstm": (ForecastSettings, "forecast in the FPGA, with one LSTM layer"),
    "bl-datransformer": (BlDaSettings, "forecast on the ARM, with a dual-attention Transformer"),
    "transformer": (TransformerSettings, "forecast on the ARM, with a plain Transformer"),
    "informer": (InformerSettings, "forecast on the ARM, with ProbSparse attention"),
    "tabnet": (TabNetSettings, "forecast on the ARM, and tell which inputs each forecast used"),
    "redl": (RedlSettings, "forecast on the ARM, with rounds of LSTMs that build on each other"),
    "rnn": (RecurrentSettings, "forecast on the ARM, with a plain recurrent layer"),
    "cnn-lstm": (CnnLstmSettings, "forecast on the ARM, with a convolution and an LSTM"),
}
FORECASTERS = [kind for kind in KINDS if kind != "dsae"]


def setting_names(kind: str) -> list[str]:
    if kind not in KINDS:
        raise InputError(f"the kind of model must be one of {', '.join(KINDS)}, not {kind!r}")
    return [setting.name for setting in fields(KINDS[kind][0])]


def settings_for(kind: str, options: dict[str, Any]) -> Any:
    known = setting_names(kind)
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"{kind} has no setting {unknown[0]!r}; it has {', '.join(known)}")
    return KINDS[kind][0](**options)
