"""Run every benchmark, one after another, and print the tables that the docs quote."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from common import argument_parser

NOT_BENCHMARKS = {"bayes_nets", "common", "plots", "run_all"}
BY_HAND = {"scoring"}  # it needs a checkout of an earlier version
NEEDS = {"black_boxes": ("torch", "PyTorch"), "spark": ("pyspark", "Java and pyspark")}


def main() -> None:
    folder = Path(__file__).parent
    names = sorted({path.stem for path in folder.glob("*.py")} - NOT_BENCHMARKS - BY_HAND)
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    arguments = parser.parse_args()
    failed = []
    for name in arguments.only:
        print(f"## {name}\n", flush=True)
        if name in NEEDS and not find_spec(NEEDS[name][0]):
            print(f"Skipped: it needs {NEEDS[name][1]}.\n", flush=True)
        elif subprocess.run([sys.executable, folder / f"{name}.py", arguments.data]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
