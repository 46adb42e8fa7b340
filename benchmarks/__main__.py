"""Time odexp beside each peer, on the real photographs under ODEXP_DATA."""

import argparse
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.harness import Measurement
from odexp.core.errors import OdexpError

BENCHMARKS = {
    "tree_training": "benchmarks.tree_training:run_scikit_learn",
    "tree_training_lightgbm": "benchmarks.tree_training:run_lightgbm",
    "edge_map": "benchmarks.edge_map:run",
    "hough": "benchmarks.hough:run",
    "dictionary": "benchmarks.dictionary:run",
    "grid_reuse": "benchmarks.grid_reuse:run",
    "forest_detector": "benchmarks.forest_detector:run",
    "predict_drions": "benchmarks.predict:run_drions",
    "predict_idrid": "benchmarks.predict:run_idrid",
}


def describe(name: str, result: Measurement) -> str:
    times = f"odexp {result.seconds:.3g} s, {result.peer} {result.peer_seconds:.3g} s"
    return "\n    ".join(filter(None, [f"{name}: {result.ratio:.1f}x ({times})", result.work, result.note]))


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--json", action="store_true", help="print one object of name to ratio; the rest is on stderr")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}")

    data_root = Path(os.environ.get("ODEXP_DATA") or "data").resolve()
    names, ratios = dict.fromkeys(options.names or BENCHMARKS), {}
    with redirect_stdout(sys.stderr if options.json else sys.stdout):
        for name in names:
            try:
                result = resolve_name(BENCHMARKS[name])(data_root)
            except OdexpError as error:
                print(f"{name}: not measured: {error}", file=sys.stderr)
            else:
                ratios[name] = round(result.ratio, 2)
                print(describe(name, result), flush=True)
    if options.json:
        print(json.dumps(ratios))
    return int(len(ratios) < len(names))


if __name__ == "__main__":
    sys.exit(main())
