"""`infer --rows` and `decide` on long files of the adult data: time and memory beside pandas'.

Each figure is that of a whole process, the best of three. pandas only reads the file, into memory.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import argument_parser, print_table

# A child inherits its parent's peak memory, so the parent leaves even this to another process.
WRITE = """
import csv, sys, numpy as np, pandas as pd
original, path, count, kind = sys.argv[1:]
random, rows = np.random.default_rng(0), pd.read_csv(original, dtype=str, keep_default_na=False)
if kind == "shuffled":
    rows = pd.DataFrame({name: random.choice(column, int(count)) for name, column in rows.items()})
else:
    rows = rows.sample(int(count), replace=True, random_state=random)
rows.to_csv(path, index=False, quoting=csv.QUOTE_ALL if kind == "quoted" else csv.QUOTE_MINIMAL)
"""


def usage(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of a Python process."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {arguments}")
    megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return used.ru_utime + used.ru_stime, used.ru_maxrss / megabyte


def runs(original: Path, folder: Path, count: int) -> Iterator[list[str]]:
    rules, path = folder / "adult.rules", folder / "rows.csv"
    usage("-m", "mofn", "learn", original, "--target", "income", "--max-literals", 20, "-o", rules)
    ours = [["-m", "mofn", name, rules, "--rows", path] for name in ("infer", "decide")]
    theirs = ["-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path]
    files = [("resampled", count), ("resampled", 4 * count), ("shuffled", count), ("quoted", count)]
    for kind, rows in files:
        usage("-c", WRITE, original, path, rows, kind)
        tries = [[usage(*command) for command in (*ours, theirs)] for _ in range(3)]
        *used, (reading, held) = map(min, zip(*tries, strict=True))
        cells = (f"{seconds / reading:.1f} times, {memory:.0f} MB" for seconds, memory in used)
        yield [f"{rows:,}, {kind}", *cells, f"{held:.0f} MB"]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of most files")
    arguments = parser.parse_args()
    original = arguments.data / "real" / "adult" / "train.csv"
    header = ["rows", "`infer --rows`", "`decide`", "`read_csv`"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, runs(original, Path(folder), arguments.rows))


if __name__ == "__main__":
    main()
