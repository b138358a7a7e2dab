"""Run one command: results on stdout, and progress and errors on stderr."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, is_dataclass

from fpgafc.cli.parser import make_parser
from fpgafc.runtime.errors import FpgafcError


def main(arguments: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(arguments)
    from fpgafc.cli import commands  # after parsing, so that --help is quick

    logger, progress = logging.getLogger("fpgafc"), logging.StreamHandler(sys.stderr)
    logger.addHandler(progress)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with redirect_stdout(sys.stderr):  # whatever a library prints must not spoil the JSON
            result, text = getattr(commands, options.command)(options)
    except (FpgafcError, OSError) as error:
        print(f"fpgafc: error: {error}", file=sys.stderr)
        if options.json:
            partial = getattr(error, "result", None)
            known = (
                asdict(partial) if is_dataclass(partial) and not isinstance(partial, type) else {}
            )
            print(json.dumps({"error": str(error), **known}))
        return 1
    except ImportError as error:  # as on the board, which has the runtime alone
        print(
            f"fpgafc: error: this command needs a full install, on a PC ({error})", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        print("fpgafc: interrupted", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(progress)
        logger.propagate = True
    encoding = sys.stdout.encoding or "utf-8"
    print(json.dumps(result) if options.json else text.encode(encoding, "replace").decode(encoding))
    return 0
