"""The rules of the code base, and the product as it is installed."""

import ast
import json
import os
import subprocess
import sys

import pytest
from conftest import ROOT

LAYERS = [
    "runtime",
    "data",
    "prognosis",
    "models",
    "targets",
    "sim",
    "vivado",
    "report",
    "workflows",
    "cli",
]


def python(*arguments, **options):
    options = {"cwd": ROOT, "timeout": 900, **options}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("command", ["ruff check .", "ruff format --check .", "mypy"])
def test_lint_and_types(command):
    python("-m", *command.split())


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield node.module.split(".")


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    assert {path.parent.name for path in ROOT.glob("fpgafc/*/__init__.py")} == set(LAYERS)
    for path in (ROOT / "fpgafc" / layer).rglob("*.py"):
        for top, *rest in imports_of(path):
            if top == "fpgafc" and rest:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), path
            elif layer == "runtime":
                assert top in {*sys.stdlib_module_names, "numpy", "pynq"}, path
            assert layer == "models" or top not in ("tensorflow", "keras", "qkeras"), path


def modules_loaded_by(code, **options):
    listing = "import sys; print(*{name.split('.')[0] for name in sys.modules})"
    return set(python("-c", f"{code}\n{listing}", **options).splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    loaded = modules_loaded_by(
        "from fpgafc.cli.main import make_parser; make_parser().format_help()"
    )
    assert not loaded & {"numpy", "pandas", "tensorflow"}


def test_the_board_needs_only_numpy(dsae_file):
    loaded = modules_loaded_by(f"import fpgafc; fpgafc.load({str(dsae_file)!r}).predict([1] * 10)")
    assert not loaded & {"pandas", "scipy", "sklearn", "jinja2", "platformdirs", "tensorflow"}


def test_nothing_after_training_imports_tensorflow(dsae_file, tmp_path):
    code = f"""import fpgafc
model, log = {str(dsae_file)!r}, fpgafc.simulate_bench(100)
fpgafc.build(model), fpgafc.evaluate(model, log), fpgafc.predict(model, log, on="hls")"""
    assert not modules_loaded_by(code, cwd=tmp_path) & {"tensorflow", "keras"}


def install(source, folder):
    python("-m", "pip", "install", "--no-deps", "--no-compile", "--target", folder, source)
    return {"cwd": folder.parent, "env": {**os.environ, "PYTHONPATH": str(folder)}}


def test_the_demo_runs_from_a_wheel_with_only_pips_tools(tmp_path):
    python("-m", "pip", "wheel", "--no-deps", "-w", tmp_path, ROOT)
    outside = install(next(tmp_path.glob("*.whl")), tmp_path / "site")
    outside["env"]["FPGAFC_SIMULATOR"] = "cxxrtl"
    assert str(tmp_path) in python("-c", "import fpgafc; print(fpgafc.__file__)", **outside)
    result = json.loads(python("-m", "fpgafc", "demo", "--json", **outside))
    accuracy = {name: scores["accuracy"] for name, scores in result["scores"].items()}
    assert 0.90 <= accuracy["float"] <= 0.95 and accuracy["logistic"] <= accuracy["float"] - 0.05
    assert accuracy["model"] >= accuracy["float"] - 0.005
    assert not any(result["mismatches"].values()) and (tmp_path / result["report"]).exists()
    assert result["cycles_per_sample"] <= 1.05 and result["latency_cycles"] <= 16
    assert result["resources"]["lut"] <= 1200 and result["resources"]["dsp"] == 0


def test_a_git_url_installs_every_committed_file(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    outside = install(f"git+{ROOT.as_uri()}", tmp_path / "site")
    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", "fpgafc"]
    committed = subprocess.check_output(listing, cwd=ROOT, text=True).split()
    assert [name for name in committed if not (tmp_path / "site" / name).exists()] == []
    assert "demo" in python("-m", "fpgafc", "--help", **outside)
