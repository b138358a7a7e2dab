"""`predict`: one output row for each row of a log."""

from __future__ import annotations

import logging

import numpy as np
import pandas as pd

from fpgafc.data.log import Data
from fpgafc.data.read import paths_of, read_log
from fpgafc.data.write import write_csv
from fpgafc.runtime.files import PathLike, check_output
from fpgafc.runtime.model import Classes, Forecast, FrozenModel
from fpgafc.workflows.load import ModelSource, as_model, load

logger = logging.getLogger(__name__)


def predict(
    model: ModelSource, data: Data, *, on: str = "cpu", out: PathLike | None = None
) -> pd.DataFrame:
    """The log's time if it has one, the model's answers, and whether an input `saturated`."""
    if out is not None:
        check_output(out, paths_of(data) + ([] if isinstance(model, FrozenModel) else [model]))
    frozen, log = as_model(model), read_log(data)
    values = log.matrix(frozen.features)
    if isinstance(frozen.task, Forecast):
        log = log.with_time_of(frozen.task.time_column)
        hours = log.ordered_hours()
    with load(model, on) as predictor:
        if isinstance(frozen.task, Forecast):
            columns = predictor.predict(values, hours)
        elif isinstance(frozen.task, Classes):
            columns = predictor.diagnose(values).columns()
        else:
            outputs, saturated = predictor.run(values)
            columns = {
                **dict(zip(frozen.output_names, outputs.T, strict=True)),
                "saturated": saturated,
            }
            if frozen.task.softmax:
                best = pd.Series(outputs.argmax(axis=1), dtype="Int64").mask(
                    np.isnan(outputs[:, 0])
                )
                columns = {"prediction": best, **columns}
    table = pd.DataFrame(columns)
    if log.time_column is not None:
        table.insert(0, log.time_column, log.cells(log.time_column).to_numpy())
    if isinstance(data, pd.DataFrame):
        table.index = data.index
    if flagged := int(table["saturated"].sum()):
        logger.warning(
            "%d of %d rows have an input outside the trained range; see the column 'saturated'",
            flagged,
            len(table),
        )
    if out is not None:
        write_csv(table, out)
    return table
