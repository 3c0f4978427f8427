import os

# The suite runs in parallel processes, and its matrices are small.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import mofn
from mofn.cli.main import main
from mofn.engine.extraction import classifier

ROOT = Path(__file__).parent.parent


def pytest_itemcollected(item):
    if "data" in item.fixturenames:
        item.add_marker("slow")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    """The folder of real tables and networks, which may not be redistributed."""
    folder = Path(os.environ.get("MOFN_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real data sets; set MOFN_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def flu():
    return mofn.load(ROOT / "examples" / "flu.rules")


@pytest.fixture(params=["numpy", "numba"])
def kernel(request, monkeypatch):
    """Run a test on each path. MOFN_FAST_AFTER=0 or inf puts the whole suite on one."""
    if request.param == "numba":
        pytest.importorskip("numba")
    monkeypatch.setenv("MOFN_FAST_AFTER", "0" if request.param == "numba" else "inf")
    return request.param


@pytest.fixture
def linear_fit(monkeypatch):
    """A fit with few made-up rows and no hidden rules, for tests of what surrounds it."""
    for name in ("FROM_A_MODEL", "WITH_LABELS"):
        config = getattr(classifier, name)
        quick = replace(
            config,
            graded=False,
            forest_rows=0,
            trusts=config.trusts[-1:],
            made_up_rows=config.made_up_rows // 4,
        )
        monkeypatch.setattr(classifier, name, quick)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Run a mofn command line in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        return Outcome(exit_.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def keras(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    return pytest.importorskip("keras")
