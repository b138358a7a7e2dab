"""Results as text for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fpgafc.report import labels


def table(rows: Sequence[Sequence[object]]) -> str:
    """The first column is set to the left and the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )


def training(result: dict[str, Any]) -> str:
    rows = "simulated rows" if result["simulated"] else "rows"
    trained = f"Trained on {result['train_rows']:,} {rows}"
    if not result["scores"]:
        return f"{trained}. None were held out, so there are no scores."
    return f"{trained}, and scored on {result['test_rows']:,} held out\n\n{scores(result)}"


def simulation(result: dict[str, Any]) -> str:
    written = f"Wrote {result['rows']:,} simulated rows to {result['out']}"
    ends = result.get("end_of_life_hours", {})
    rows = [
        [f"{drop} %", "not reached" if end is None else f"{end:g} h"] for drop, end in ends.items()
    ]
    return f"{written}\n\n{table([['Drop', 'True end of life'], *rows])}" if rows else written


def scores(result: dict[str, Any]) -> str:
    if "horizons" in result:
        rows = [
            [labels.PREDICTORS[name], *(f"{error:.4g}" for error in own["rmse"])]
            for name, own in result["scores"].items()
        ]
        if covered := result["scores"]["model"].get("coverage"):
            rows.append(["Inside the 90 % interval", *(f"{share:.0%}" for share in covered)])
        return table([[f"RMSE of {result['target']}", *result["horizons"]], *rows])
    metrics = [
        [labels.PREDICTORS[name], *(f"{own[key]:.4f}" for key in labels.CLASS_METRICS)]
        for name, own in result["scores"].items()
    ]
    counts = zip(result["classes"], result["scores"]["model"]["confusion"])
    confusion = [
        ["Actual \\ predicted", *result["classes"]],
        *([name, *row] for name, row in counts),
    ]
    return f"{table([['', *labels.CLASS_METRICS.values()], *metrics])}\n\n{table(confusion)}"


def compression(result: dict[str, Any]) -> str:
    outcome = (
        "Before, it was about {estimated_lut_before:,} LUTs. Of {count} trials, the smallest "
        "within {tolerance:g} {unit} lost {loss:.2f} on the validation rows."
        if result["shrunk"]
        else "None of {count} trials gave a smaller one within {tolerance:g} {unit}, so the model "
        "is kept as it was."
    )
    size = "The core takes {resources[lut]:,} LUTs and {resources[dsp]} DSPs ({resources[origin]})."
    lines = [size, outcome, "", "Plot: {plot}", "Saved {out}"]
    return "\n".join(lines).format(count=len(result["trials"]), **result)


def comparison(result: dict[str, Any]) -> str:
    notes = result["procedures"] + ["The data is simulated."] * result["simulated"]
    places = f"Table:  {result['csv']}\nReport: {result['report']}"
    return "\n\n".join([*notes, table(labels.comparison_cells(result["table"])), places])


def verification(result: dict[str, Any]) -> str:
    stages = [[labels.STAGES[stage], wrong] for stage, wrong in result["mismatches"].items()]
    heading = [f"Against Keras, on {result['vectors']:,} vectors", "Mismatches"]
    if "tolerance" in result:
        errors = [f"{error:.1e}" for error in result["largest_error"].values()]
        rows = [[*stage, error] for stage, error in zip(stages, errors)]
        allowed = f"Errors are shares of the largest forecast; {result['tolerance']:g} is allowed"
        return "\n\n".join([table([[*heading, "Largest error"], *rows]), allowed])
    single = result["single_stream_cycles_per_sample"]
    streams = f" with 64 streams in turn, {single:.1f} with one" if single else ""
    return (
        f"{table([heading, *stages])}\n\n"
        f"{result['cycles_per_sample']:.3f} cycles per sample{streams}, and "
        f"{result['latency_cycles']} cycles of latency in the core ({result['origin']})"
    )


def _resources(result: dict[str, Any]) -> str:
    if result["engine"] == "arm":
        line = "{weights:,} weights, and {multiplications:,} multiplications a forecast, on the ARM"
        return line.format(**result["resources"])
    columns = ("resources", "resources_with_shell", "budget")
    rows = [
        [title, *(f"{result[column][key]:,.10g}" for column in columns)]
        for key, title in labels.RESOURCES.items()
    ]
    origin = "{origin}, {engine} engine".format(**result["resources"])
    return table([[origin, "Core", "With shell", result["part"]], *rows])


def not_run(result: dict[str, Any]) -> list[str]:
    return ["\n  ".join(["Not run:", *result["not_run"]])] if result.get("not_run") else []


def build(result: dict[str, Any]) -> str:
    places = {
        "HLS project": "hls_project",
        "Overlay": "overlay",
        "Report": "report",
        "Bitstream": "bitstream",
    }
    return "\n\n".join(
        [
            verification(result),
            _resources(result),
            *_implemented(result.get("vivado")),
            *not_run(result),
            "\n".join(
                f"{title + ':':13}{result[key]}" for title, key in places.items() if result.get(key)
            ),
        ]
    )


def _implemented(vivado: dict[str, Any] | None) -> list[str]:
    line = (
        "Vivado: timing is met at {clock_mhz:g} MHz, with {lut:,.0f} LUTs and {dsp:.0f} DSPs in all"
    )
    return [line.format(**vivado)] if vivado else []


def speeds(result: dict[str, Any]) -> str:
    rows = [
        [
            on,
            own["core_latency_cycles"] or "",
            f"{own['call_latency_us']:,.1f}",
            f"{own['samples_per_second']:,.0f}",
            own["origin"],
        ]
        for on, own in result["targets"].items()
    ]
    heading = ["Target", "Core latency, cycles", "Call latency, us", "Samples a second", "Origin"]
    return "\n".join([table([heading, *rows]), *(f"Not run: {why}" for why in result["not_run"])])


def tools(result: dict[str, Any]) -> str:
    return "\n".join(
        f"{name:14}{own['found']}"
        if own["found"]
        else f"{name:14}not found; it would add {own['adds']}"
        for name, own in result.items()
    )


def _number(value: float | None, form: str = ".5g", absent: str = "") -> str:
    return absent if value is None else format(value, form)


def inspection(result: dict[str, Any]) -> str:
    time, related = result["time"], ["pearson", "spearman", "kendall"] * bool(result["target"])
    sampling = time.get("problem") or (
        "{hours:.5g} h by {column!r}, a row every {step_seconds:.4g} s; "
        "{gaps} gaps, {backward_steps} steps backwards"
    ).format(**time)
    rows = [
        [
            name,
            *(_number(own[key]) for key in ("min", "mean", "max")),
            own["missing"] or "",
            own["spikes"] or "",
            own["stuck"]["rows"] if own["stuck"] else "",
            *(_number(own[key], ".2f") for key in related),
        ]
        for name, own in result["signals"].items()
    ]
    heading = [
        "",
        "Least",
        "Mean",
        "Most",
        "Missing",
        "Spikes",
        "Stuck rows",
        *map(str.title, related),
    ]
    lines = [f"{result['rows']:,} rows, {len(result['columns'])} columns. Time: {sampling}", ""]
    lines.append(table([heading, *rows]))
    if others := [name for name in result["columns"] if name not in result["signals"]]:
        lines += ["", f"Time and text: {', '.join(others)}"]
    if result["suspect"]:
        lines += ["", f"Suspect: {result['suspect']['advice']}"]
    return "\n".join(lines)


def life(result: dict[str, Any]) -> str:
    keys = ("rul_hours", "rul_low", "rul_high")
    rows = [
        [
            f"{drop:g} %",
            *(_number(result[key][k], ",.0f", "not reached") for key in keys),
            len(result["earlier_dips"][k]) or "",
        ]
        for k, drop in enumerate(result["drop"])
    ]
    lines = [
        "{target} at {at_hours:,.0f} h, from an initial {initial:.5g}".format(**result)
        + ", simulated" * result["simulated"],
        "",
        table([["Drop", "Hours left", "90 % from", "to", "Earlier dips"], *rows]),
        "",
        (
            "Lost so far: {irreversible_percent:.2f} % for good, "
            "and {reversible_percent:.2f} % until the next stop"
        ).format(**result),
    ]
    rate = result["microvolts_per_hour_per_cell"]
    if rate is not None or not result["cells"]:
        lines.append(
            "Give --cells for the rate of each"
            if rate is None
            else f"Rate: {rate:.1f} uV/h per cell"
        )
    if result["weakest_cell"]:
        lines.append(
            "Weakest cell: {column}, {below_mean:.3g} under the mean".format(
                **result["weakest_cell"]
            )
        )
    if scores := result.get("backtest"):
        rows = [
            [
                key.replace("_", " "),
                *(_number(scores[name].get(key), ".3g") for name in ("model", "line")),
            ]
            for key in scores["model"]
        ]
        lines += [
            "",
            table([[f"Back-test, {scores['cases']} cases", "Model", "Straight line"], *rows]),
        ]
    return "\n".join(lines)
