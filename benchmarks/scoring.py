"""`score` on 100,000 rows of adult, with its intervals, against an earlier version without any.

git worktree add /tmp/before caaddb6
python benchmarks/scoring.py DATA /tmp/before/src
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import argument_parser, print_table

LEARN = "import sys, mofn; mofn.save(mofn.learn(sys.argv[1], 'last'), sys.argv[2])"
SCORE = """
import sys, time, timeit, mofn
rows = mofn.read_table(sys.argv[1]).sample(100_000, replace=True, random_state=0)
kb = mofn.load(sys.argv[2])
print(min(timeit.repeat(lambda: mofn.score(kb, rows), timer=time.process_time, repeat=3, number=1)))
"""


def run(code: str, *arguments: Path, source: Path | None = None) -> str:
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    command = [sys.executable, "-W", "ignore", "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, env=environment, text=True)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("before", type=Path, help="the src folder of the earlier version")
    options, lines = parser.parse_args(), []
    adult = options.data / "real" / "adult"
    with tempfile.TemporaryDirectory() as folder:
        run(LEARN, adult / "train.csv", rules := Path(folder, "adult.rules"), source=options.before)
        for name in ("test.csv", "test-half.csv"):
            now, then = (
                float(run(SCORE, adult / name, rules, source=s)) for s in (None, options.before)
            )
            lines.append([name, f"{now:.2f}", f"{then:.2f}", f"{now / then:.2f}"])
    print_table(["rows from", "CPU seconds", "before", "ratio"], lines)


if __name__ == "__main__":
    main()
