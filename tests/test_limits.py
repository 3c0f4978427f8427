"""Past a limit, a command refuses at once: each runs under a cap on memory and on CPU time."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pytest

resource = pytest.importorskip("resource")

MEMORY, SECONDS = 3 * 2**29, 20
MIB = 2**20


def text(content):
    return lambda path: path.write_text(content)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(300 * MIB)


def endless_line(path):
    path.write_bytes(gzip.compress(b"a" * MIB, mtime=0) * 4096)


def zipped_weights(path):
    """A header that promises 80 GB of weights."""
    header = {"descr": "<f8", "fortran_order": False, "shape": (100_000, 100_000)}
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file,
        file.open("W0.npy", "w") as array,
    ):
        np.lib.format.write_array_header_1_0(array, header)
        array.write(bytes(MIB))


def zipped_sheet(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("xl/workbook.xml", "<workbook/>")
        with file.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.writelines([b" " * MIB] * 260)


def tangle(path):
    """Sixty rules that all share sixty inputs."""
    rng = np.random.default_rng(0)
    bodies = (", ".join(f"x{i}" for i in rng.choice(60, 30, replace=False)) for _ in range(60))
    rules = [f"h{i} <-> 15 of {{{body}}}" for i, body in enumerate(bodies)]
    path.write_text("\n".join([*rules, f"y <-> 30 of {{{', '.join(r[:3] for r in rules)}}}"]))


VALUES = ", ".join(f"v{i}" for i in range(10_001))
CASES = {
    "large.rules": (sparse, "infer"),
    "brackets.rules": (text("h <-> " + "(" * 1_000_000), "infer"),
    "thresholds.rules": (text("h <-> " + "1 of {a, " * 100 + "b" + "}" * 100), "infer"),
    "weight.rules": (text(f"h <-> 1 of {{{'9' * 30}*a}}"), "infer"),
    "confidence.rules": (text("1e16: h <-> a"), "infer"),
    "values.rules": (text(f"input colour in {{{VALUES}}}"), "infer"),
    "tangle.rules": (tangle, "infer --method exact"),
    "line.csv.gz": (endless_line, "learn --target last"),
    "sheet.xlsx": (zipped_sheet, "learn --target last"),
    "weights.npz": (zipped_weights, "extract"),
    "brackets.pl": (text("a :- " + "(" * 1_000_000), "import"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_is_refused_with_its_limit(name, tmp_path):
    write, command = CASES[name]
    write(tmp_path / name)
    ran = subprocess.run(
        [sys.executable, "-m", "mofn", *command.split(), name],
        cwd=tmp_path,
        preexec_fn=capped,
        capture_output=True,
        encoding="utf-8",
    )
    assert (ran.returncode, ran.stdout, ran.stderr[:6]) == (1, "", "Error:"), ran.stderr
    assert "limit" in ran.stderr or "64 levels" in ran.stderr
    assert len(ran.stderr) < 600
