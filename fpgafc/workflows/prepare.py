"""`prepare`: filters and health indicators, as a new table."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fpgafc.data import filters
from fpgafc.data.indicators import PolarizationCurve, find_signal, high_frequency_resistance
from fpgafc.data.log import PAPER_PROTOCOL, Data, Log
from fpgafc.data.quality import signal_columns
from fpgafc.data.read import paths_of, read_log
from fpgafc.data.write import write_csv
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output
from fpgafc.runtime.units import parse_duration

POWER, RVLR = "Power (W)", "RVLR (%)"


def prepare(
    data: Data,
    *,
    power: bool = False,
    rvlr: bool = False,
    voltage: str | None = None,
    current: str | None = None,
    polarization: Data | None = None,
    initial_hours: float = 24,
    columns: Sequence[str] | None = None,
    sample: str | None = None,
    cgan: Sequence[str] | None = None,
    srsc: bool = False,
    moving_mean: int | None = None,
    savitzky_golay: int | None = None,
    wavelet: bool = False,
    gaussian: float | None = None,
    protocol: str = "causal",
    seed: int = 0,
    out: PathLike | None = None,
) -> pd.DataFrame:
    """Add the indicators, then apply the filters to `columns`, in the order of the arguments."""
    paper = protocol == "paper"
    if protocol not in ("causal", "paper") or ((wavelet or cgan) and not paper):
        raise InputError(
            "the protocol is causal or paper. The wavelet and the CGAN let the future into each "
            "row, so they need --protocol paper, whose table is for plots and not for training"
        )
    if out is not None:
        check_output(out, paths_of(data) + ([] if polarization is None else paths_of(polarization)))
    log = read_log(data)
    for name, wanted in ((POWER, power), (RVLR, rvlr)):
        if wanted:
            log = with_indicator(log, name, voltage, current, polarization, initial_hours)
    if sample:
        log = log.take(filters.interval_rows(log.ordered_hours(), parse_duration(sample)))
    table = log.table.reset_index(drop=True)
    signals = signal_columns(log)
    chosen = [log.resolve(name) for name in columns] if columns else signals
    for name in dict.fromkeys([*signals, *chosen]):
        table[name] = values = log.numbers(name)
        if name not in chosen or np.isnan(values).all():
            continue
        if cgan and name not in map(log.resolve, cgan):
            from fpgafc.models.cgan import cgan_reconstruct

            conditions = np.column_stack([log.matrix(cgan), np.arange(len(log))])
            values = cgan_reconstruct(values, conditions, seed=seed)
        values = filters.srsc(values, centred=paper, seed=seed) if srsc else values
        if moving_mean is not None:
            values = filters.moving_mean(values, moving_mean, centred=paper)
        if savitzky_golay is not None:
            values = filters.savitzky_golay(values, savitzky_golay, centred=paper)
        values = filters.wavelet_denoise(values) if wavelet else values
        if gaussian is not None:
            values = filters.gaussian_augment(values, gaussian, seed=seed + chosen.index(name))
        table[name] = values
    if log.time_column and log.holds_numbers(log.time_column):
        table[log.time_column] = log.numbers(log.time_column)
        table = table.rename(columns={log.time_column: log.time_label})
    if paper:
        table["Protocol"] = PAPER_PROTOCOL
    if out is not None:
        write_csv(table, out)
    return table


def with_indicator(
    log: Log,
    name: str,
    voltage: str | None = None,
    current: str | None = None,
    polarization: Data | None = None,
    initial_hours: float = 24,
) -> Log:
    """The log with the column POWER or RVLR. The new stack's curve is that of its first hours."""
    volts, amps = (
        log.numbers(find_signal(log, "voltage", voltage)),
        log.numbers(find_signal(log, "current", current)),
    )
    if name in log.columns:
        raise InputError(f"the log has a column {name!r} already")
    if name == POWER:
        return log.with_column(name, volts * amps)
    if polarization is None:
        hours = log.hours()
        early = hours - np.nanmin(hours) <= initial_hours
        curve = PolarizationCurve.fit(amps[early], volts[early])
    else:
        measured = read_log(polarization)
        curve = PolarizationCurve.fit(
            *(measured.numbers(find_signal(measured, role)) for role in ("current", "voltage"))
        )
    loss = curve.loss_percent(amps, volts)
    if np.isnan(loss).all():
        raise InputError("the polarization curve does not cover this log's currents")
    return log.with_column(name, loss)


def hfr_from_spectra(files: Sequence[PathLike], *, out: PathLike | None = None) -> pd.DataFrame:
    """A row for each spectrum. A file name that ends like _T185 gives its hour."""
    if out is not None:
        check_output(out, files)
    rows = []
    for path in paths_of(files):
        hour, spectrum = re.search(r"(?<![A-Za-z])T(\d+)$", path.stem), read_log(path)
        try:
            resistance = high_frequency_resistance(spectrum)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        rows.append((path.name, float(hour[1]) if hour else np.nan, resistance))
    table = pd.DataFrame(rows, columns=["File", "Time (h)", "HFR (mOhm)"])
    table = table.sort_values("Time (h)", kind="stable", ignore_index=True)
    if out is not None:
        write_csv(table, out)
    return table
