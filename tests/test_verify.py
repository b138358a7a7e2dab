"""The bit-accuracy regression suite, and proof that it can fail."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import REFERENCE_MODELS, ROOT
from graphs import with_one_weight_changed

import fpgafc
from fpgafc.runtime.compiled import CompiledEngine
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.errors import VerificationError
from fpgafc.runtime.wire import WireFormat
from fpgafc.targets.hls.project import BACKENDS, write_project
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files

STAGES = {"cpu", "cpu_compiled", "hls", "hls_vivado", "rtl", "rtl_stalled"}


@pytest.mark.parametrize("path", REFERENCE_MODELS, ids=lambda path: path.stem)
def test_reference_models_are_bit_exact(path, cli):
    result = cli("verify", path)
    assert result["mismatches"] == dict.fromkeys(STAGES, 0)
    assert result["vectors"] >= 10_000
    assert result["cycles_per_sample"] <= 1.05
    assert (result["single_stream_cycles_per_sample"] or 0) <= 32


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/released/*/*")), ids=lambda path: path.stem
)
def test_the_files_of_earlier_releases_open_whole(path, tmp_path):
    model = fpgafc.read_model(path)
    found = fpgafc.load(path).engine.run(model.known_codes(), 0, model.known.fresh)
    np.testing.assert_array_equal(found, model.known.outputs)
    fpgafc.save_model(model, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    assert WireFormat(model.graph).identity == 0xFC5E0001  # so their bitstreams still load


def test_the_vectors_hold_extremes_and_exact_ties(dsae):
    scaled, (lo, hi) = dsae.scaler.scale(dsae.known.inputs), dsae.graph.x.bounds
    inside = (scaled > lo) & (scaled < hi)
    assert ((np.where(inside, scaled, 0) % 1 == 0.5).sum(axis=0) > 20).all()
    assert (scaled < lo - 1).any(axis=0).all() and (scaled > hi + 1).any(axis=0).all()
    assert np.abs(dsae.known.inputs).max() == np.finfo(np.float32).max


def failing_stages(model, **sources):
    with pytest.raises(VerificationError, match="not bit-exact") as caught:
        fpgafc.verify(model, **sources)
    return {stage for stage, count in caught.value.result.mismatches.items() if count}


def test_one_weight_changed_in_keras_fails_every_stage(dsae):
    other = CpuEngine(with_one_weight_changed(dsae.graph)).run(dsae.known_codes())
    assert failing_stages(replace(dsae, known=replace(dsae.known, outputs=other))) == STAGES


@pytest.mark.parametrize("layer", [0, 2])
@pytest.mark.parametrize(
    ("engine", "stage"), [(CpuEngine, "cpu"), (CompiledEngine, "cpu_compiled")]
)
def test_one_weight_changed_on_the_processor(dsae, layer, engine, stage, monkeypatch):
    wrong = engine(with_one_weight_changed(dsae.graph, layer))
    monkeypatch.setattr(f"fpgafc.workflows.verify.{engine.__name__}", lambda graph: wrong)
    assert failing_stages(dsae) == {stage}


@pytest.mark.parametrize(("changed", "stage"), [("vitis", "hls"), ("vivado", "hls_vivado")])
def test_one_weight_changed_in_hls(dsae, changed, stage, tmp_path):
    for backend in BACKENDS:
        graph = with_one_weight_changed(dsae.graph, 1) if backend == changed else dsae.graph
        write_project(graph, tmp_path / backend, backend)
    assert failing_stages(dsae, hls_project=tmp_path) == {stage}


def test_one_weight_changed_in_rtl(dsae):
    core = generate_core(with_one_weight_changed(dsae.graph, 0)).verilog
    assert failing_stages(dsae, design=design_files(dsae.graph, core)) == {"rtl", "rtl_stalled"}
