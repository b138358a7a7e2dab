import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fpgafc
from fpgafc.runtime.errors import InputError, ModelFileError


def test_every_target_writes_the_same_rows(cli, dsae_file, bench):
    bench.loc[3, "StaVol (V)"], bench.loc[4, "StaVol (V)"] = np.nan, 900
    bench.iloc[:, ::-1].rename(columns=str.upper).to_csv("log.csv", index=False)
    written = []
    for target in ("cpu", "hls", "rtl"):
        assert (
            cli("predict", dsae_file, "log.csv", "--on", target, "--out", "p.csv")["empty_rows"]
            == 1
        )
        written.append(pd.read_csv("p.csv", dtype=str))
    assert written[0].equals(written[1]) and written[0].equals(written[2])
    table = written[0]
    assert len(table) == len(bench) and table["saturated"][3:5].tolist() == ["False", "True"]
    assert table.index[table["prediction"].isna()].tolist() == [3]
    assert (
        table["prediction"] == np.digitize(bench["HFR (mOhm)"], [89, 91]).astype(str)
    ).mean() > 0.85


def test_rows_come_in_any_container(dsae, bench):
    classifier, table = fpgafc.load(dsae), bench[dsae.features]
    expected = classifier.predict(table.to_numpy())
    bare = {name.split(" (")[0].lower(): list(values) for name, values in table.items()}
    for rows in (
        bench,
        bare,
        table.to_dict("records"),
        table.to_numpy().tolist(),
        table.convert_dtypes(),
    ):
        np.testing.assert_array_equal(classifier.predict(rows), expected)
    for row in (table.iloc[7], dict(table.iloc[7]), table.to_numpy()[7]):
        assert classifier.predict(row).tolist() == [expected[7]]
    assert len(classifier.predict(table[:0])) == 0


def test_wrong_rows_are_refused(dsae, bench):
    classifier = fpgafc.load(dsae)
    with pytest.raises(InputError, match="each row needs 10 values"):
        classifier.predict(np.zeros((10, 3)))
    with pytest.raises(InputError, match="in another unit"):
        classifier.predict(bench.rename(columns={"Power (kW)": "Power (W)"}))
    with pytest.raises(InputError, match="only numbers"):
        classifier.predict(bench.assign(**{"Power (kW)": "high"}))


def test_labels_never_become_formulas(dsae, bench, tmp_path):
    model = replace(dsae, task=replace(dsae.task, labels=["=1+1", "@x", "-5"], bins=None))
    fpgafc.predict(model, bench, out=tmp_path / "p.csv")
    assert set(pd.read_csv(tmp_path / "p.csv")["prediction"]) == {"'=1+1", "'@x", "-5"}


def test_a_saved_model_opens_whole(dsae, tmp_path):
    fpgafc.save_model(dsae, tmp_path / "copy")
    copy = fpgafc.read_model(tmp_path / "copy")
    assert copy.graph.fingerprint == dsae.graph.fingerprint
    assert (copy.task, copy.scores, copy.training) == (dsae.task, dsae.scores, dsae.training)
    np.testing.assert_array_equal(copy.known_codes(), dsae.known_codes())


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_file_is_refused(seed, dsae_file, tmp_path):
    content = bytearray(dsae_file.read_bytes())
    place = len(content) * seed // 12 + 50
    content[place] ^= 0x10
    for damaged in (content, dsae_file.read_bytes()[:place]):
        (tmp_path / "m").write_bytes(damaged)
        with pytest.raises(ModelFileError, match="cut short, damaged"):
            fpgafc.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("member", "edit", "message"),
    [
        ("model.json", lambda d: d.update(format_version=99, task=None), "newer fpgafc"),
        ("model.json", lambda d: d["features"].pop(), "differ in size"),
        ("graph.json", lambda d: d["nodes"][1].update(frac="0>; system()"), "whole numbers"),
        ("graph.json", lambda d: d["nodes"][1].update(op="eval"), "damaged"),
    ],
)
def test_an_edited_file_is_refused(member, edit, message, dsae_file, cli):
    with zipfile.ZipFile(dsae_file) as old, zipfile.ZipFile("m.fpgafc", "w") as new:
        document = json.loads(old.read(member))
        edit(document)
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == member else old.read(name))
    assert message in cli("verify", "m.fpgafc", fails=True)
