"""A file as people save it reads as the clean one does, or its ambiguity is named."""

import numpy as np
import pandas as pd
import pytest

import fpgafc
from fpgafc.runtime.errors import InputError

HEAD = "Time (h),U (V),T (°C),State"
BODY = ["0,3.317,1255.5,dry", "0.5,3.25,-0.25,Überflutet", "1,3.3,60,dry", "1.5,,61,None"]
CLEAN = "\n".join([HEAD, *BODY, ""])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "pipes": CLEAN.replace(",", " | "),
    "decimal commas": GERMAN,
    "grouped": GERMAN.replace("1255,5", "1.255,5"),
    "quoted commas": '"' + GERMAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "thousands": CLEAN.replace("1255.5", '"1,255.5"'),
    "title": 'Stack 7, "run\n\nCells,5\nDate,2024-01-31,,\n' + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "units below": "\n".join(["Time,U,T,State", "h,[V],°C,", *BODY]),
    "units above": "\n".join(["h,V,°C,-", "Time,U,T,State", *BODY]),
    "no units": "\n".join([HEAD, ",-,-,", *BODY]),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "repeated header": "\n".join([HEAD, *BODY[:2], HEAD, *BODY[2:]]),
    "remarks": "\n".join([HEAD, "End Comments", *BODY[:2], "# restarted", *BODY[2:], "End of log"]),
    "gap spelt out": CLEAN.replace(",,", ",#N/A,"),
    "case": CLEAN.replace(HEAD, HEAD.upper()).replace("60,dry", "60, DRY "),
}


def write(folder, content, name="log.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("form", SAVED)
def test_forms_of_one_file(form, tmp_path):
    log = fpgafc.read_log(write(tmp_path, SAVED[form]))
    assert [name.lower() for name in log.columns] == HEAD.lower().split(",")
    np.testing.assert_allclose(log.hours(), [0, 0.5, 1, 1.5])
    np.testing.assert_allclose(log.numbers("u"), [3.317, 3.25, 3.3, np.nan])
    np.testing.assert_allclose(log.numbers("T [C]"), [1255.5, -0.25, 60, 61])
    assert log.labels("state").tolist() == ["dry", "Überflutet", "dry", "None"]


@pytest.mark.parametrize(
    "stamps",
    [
        ("2024-02-01T23:30:00", "2024-02-02T00:00:00"),
        ("2024-03-31 01:45+01:00", "2024-03-31 03:15+02:00"),
        ("01.02.2024 23:30", "02.02.2024 00:00"),
        ("01/02/2024 23:30", "02/02/2024 00:00"),
        ("2/1/24 11:30 PM", "2/2/24 12:00 AM"),
        ("23:45:00", "00:15:00"),
    ],
)
def test_spellings_of_half_an_hour(stamps, tmp_path):
    log = fpgafc.read_log(write(tmp_path, "Timestamp,U\n{},3.3\n{},3.2\n".format(*stamps)))
    assert np.diff(log.hours()) == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        (b"PK\x03\x04\0\0\x08\0\x81\x8d", "not a text file"),
        ("1,2\n3,4\n", "no row of column names"),
        ("Time (h),U\n0,3,3\n1,3,2\n", "line 2 has more cells"),
        ("Time (h);U\n0;3,317\n1;3,318\n", "line 2.*decimals or thousands"),
        ("Time (h),U,U\n0,1,2\n", "could be any of"),
        ("Time,U\n0,3.3\n1,3.2\n", "unit of the time column"),
        ("Date,U\n01/02/2024,3.3\n02/02/2024,3.2\n", "day or the month first"),
    ],
)
def test_what_is_unclear_is_named(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        log = fpgafc.read_log(write(tmp_path, content))
        log.numbers("U"), log.hours()


def test_options_settle_what_is_unclear(tmp_path):
    log = fpgafc.read_log(
        write(tmp_path, "Time;U\n0;3,317\n30;3,318\n"), decimal=",", time="time (min)"
    )
    assert log.numbers("U").tolist() == [3.317, 3.318] and log.hours().tolist() == [0, 0.5]


def test_parts_join_in_time_order_and_ranges_cut_them(tmp_path):
    early = write(tmp_path, CLEAN, "b.csv")
    late = write(tmp_path, "state;time (h);u (v);t (°c)\ndry;2;3,125;5,5\n", "a.csv")
    log = fpgafc.read_log([late, early], hours=(0.5, None))
    np.testing.assert_allclose(log.numbers("U"), [3.25, 3.3, np.nan, 3.125])
    assert log.where(3) == f"{late}, line 2"
    assert fpgafc.read_log(early, rows=(1, 3)).hours().tolist() == [0.5, 1]
    with pytest.raises(InputError, match="given twice"):
        fpgafc.read_log([early, early])


def test_workbooks_and_parquet(tmp_path):
    table = fpgafc.read_log(write(tmp_path, CLEAN)).table.reset_index(drop=True)
    table.to_parquet(tmp_path / "a.parquet")
    table.to_excel(tmp_path / "titled.xlsx", index=False, startrow=2, startcol=1)
    pd.DataFrame(GERMAN.splitlines()).to_excel(tmp_path / "pasted.xlsx", header=False, index=False)
    write(tmp_path, CLEAN, "text.xls")
    for name in ("a.parquet", "titled.xlsx", "pasted.xlsx", "text.xls"):
        found = fpgafc.read_log(tmp_path / name).table.reset_index(drop=True)
        pd.testing.assert_frame_equal(found, table, check_dtype=False)
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for sheet in ("run 1", "run 2"):
            table.to_excel(book, sheet_name=sheet)
    for name, message in (
        ("two.xlsx", "run 1, run 2"),
        ("cut.xlsx", "whole"),
        ("cut.parquet", "whole"),
    ):
        path = tmp_path / name if name == "two.xlsx" else write(tmp_path, "PK", name)
        with pytest.raises(InputError, match=message):
            fpgafc.read_log(path)


def test_what_comes_late_in_a_long_file(tmp_path):
    rows = "".join(f"{k};3,{k % 1000:03}5;ok\n" for k in range(300_000))
    log = fpgafc.read_log(write(tmp_path, f"n;U;State\n{rows}0;n/a;Überflutet\n".encode("cp1252")))
    np.testing.assert_allclose(log.numbers("U")[[123, -2, -1]], [3.1235, 3.9995, np.nan])
    assert log.labels("State")[-1] == "Überflutet"


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(InputError, match="larger than 1 GB"):
        fpgafc.read_log(tmp_path / "huge.csv")


@pytest.mark.parametrize(
    ("name", "shape", "column"),
    [
        ("exports/greenlight.csv", (378, 359), "Elapsed Time (s)"),
        ("exports/scribner.txt", (1604, 30), "I (mA/cm²)"),
        ("phm2014/FC1_Ageing_part3.csv", (12792, 25), "TinH2 (°C)"),
        ("phm2014/eis/FC2_EIS70A_postpola_T035.xlsx", (78, 3), "i/oHM"),
        ("phm2014/polarization/FC1_Pola_T000.xlsx", (5023, 8), "Ustack (V)"),
    ],
)
def test_real_exports(name, shape, column, shared):
    log = fpgafc.read_log(shared / "data" / name)
    assert log.table.shape == shape and column in log.columns
    assert not np.isnan(log.numbers(column)).any()
