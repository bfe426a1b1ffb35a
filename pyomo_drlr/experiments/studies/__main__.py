"""``python -m pyomo_drlr.experiments.studies ARGS`` is ``pyomo-drlr study ARGS``."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "study")
    runpy.run_module("pyomo_drlr", run_name="__main__")
