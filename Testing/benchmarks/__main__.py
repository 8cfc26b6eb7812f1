"""`make benchmark`, or `make benchmark ONLY=peers`. Each part runs in a process of its own."""

import importlib
import subprocess
import sys

PARTS = ("peers", "sizes", "command", "panel", "motion", "adaptation")

if len(sys.argv) == 2:
    importlib.import_module(f"{__package__}.{sys.argv[1]}").run()
else:
    for part in sys.argv[1:] or PARTS:
        subprocess.run([sys.executable, "-m", __package__, part], check=True)
