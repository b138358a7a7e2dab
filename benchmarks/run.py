"""Every benchmark in one run, of about an hour and a half. Name some to run only those."""

import subprocess
import sys
from pathlib import Path

NAMES = ["dsae_peers", "dsae_accuracy", "forecast_accuracy", "hardware", "software_peers"]
NAMES += ["arm_instructions", "scaling", "commands", "remaining_life"]

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    for name in sys.argv[1:] or NAMES:
        subprocess.run([sys.executable, here / f"{name}.py"], cwd=here.parent, check=True)
