"""Filling in the Verilog, C++ and Tcl templates. Only numbers and our own names go in."""

from __future__ import annotations

import jinja2

CORE_MODULE = "fpgafc_core"
SHELL_MODULE = "fpgafc_shell"

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("fpgafc", "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, **values: object) -> str:
    """`template` is a path inside the package."""
    return _ENVIRONMENT.get_template(template).render(
        core=CORE_MODULE, shell=SHELL_MODULE, **values
    )
