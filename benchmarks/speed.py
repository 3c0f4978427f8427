"""Propagation, loading and start-up, each against a yardstick timed in the same run."""

import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import poisson_binom

import mofn
from mofn.grammar.linking import parse_file

from common import argument_parser, best_time, print_table

INPUTS = 784
FLU = Path(__file__).parent.parent / "examples" / "flu.rules"


def random_rules(rules: int, literals: int, confidence: str = "0.5: ") -> str:
    rng = np.random.default_rng(0)
    lines = ["input " + ", ".join(f"x{i}" for i in range(INPUTS))]
    for rule in range(rules):
        atoms = rng.choice(INPUTS, literals, replace=False)
        members = ", ".join(f"{rng.choice(['', '~'])}x{atom}" for atom in atoms)
        lines.append(f"{confidence}h{rule} <-> {literals // 2} of {{{members}}}")
    return "\n".join(lines)


def complete_rows(images: np.ndarray) -> tuple[str, str, float, float]:
    kb, rows = mofn.loads(random_rules(500, 30)), images.astype(np.float32)
    weights = np.random.default_rng(0).normal(0, 0.1, (INPUTS, 500)).astype(np.float32)
    bias = weights[0].copy()
    return (
        f"`infer_table`, {len(rows):,} complete rows",
        "NumPy float32 forward pass, 784 x 500",
        best_time(lambda: mofn.infer_table(kb, rows), 5),
        best_time(lambda: 1 / (1 + np.exp(-(rows @ weights + bias))), 5),
    )


def fractional_rows() -> tuple[str, str, float, float]:
    kb = mofn.loads(random_rules(500, 30, confidence=""))
    rows = np.random.default_rng(0).random((500, INPUTS))
    column = {atom: index for index, atom in enumerate(kb.inputs)}
    bodies = [np.array([(column[a], s) for a, s in rule.normal.members]).T for rule in kb.rules]

    def with_scipy() -> np.ndarray:
        chances = (np.where(signs, rows[:, atoms], 1 - rows[:, atoms]) for atoms, signs in bodies)
        return np.transpose([poisson_binom.sf(14, p) for p in chances])

    np.testing.assert_allclose(mofn.infer_table(kb, rows), with_scipy(), atol=1e-12)
    return (
        f"`layered`, {len(rows)} rows of fractions",
        "`scipy.stats.poisson_binom.sf`, hard rules",
        best_time(lambda: mofn.infer_table(kb, rows)),
        best_time(with_scipy),
    )


def half_hidden(data: Path) -> Iterator[tuple[str, str, float, float]]:
    rng = np.random.default_rng(0)

    def compare(name: str, kb: mofn.KnowledgeBase, rows: object) -> tuple[str, str, float, float]:
        plain = mofn.KnowledgeBase([s for s in kb.statements if not isinstance(s, mofn.Profile)])
        return (
            f"{len(rows):,} half-hidden rows, {len(kb.profiles)} profiles, {name}",
            "the same base without profiles",
            best_time(lambda: mofn.infer_table(kb, rows), 5),
            best_time(lambda: mofn.infer_table(plain, rows), 5),
        )

    for name, literals in [("adult", 20), ("vehicle", 32)]:
        table = pd.read_csv(data / "real" / name / "train.csv", na_values="?")
        options = {"max_literals": literals, "profiles": 16, "holdout": 0, "gaps": "unknown"}
        kb = mofn.learn(table, table.columns[-1], **options)
        rows = table.sample(20_000, replace=True, random_state=0, ignore_index=True)
        yield compare(name, kb, rows.mask(rng.random(rows.shape) < 0.5))
    for literals in (30, 10):
        kb = mofn.loads(random_rules(500, literals))
        priors = rng.uniform(0.1, 0.9, (16, INPUTS)).round(2).tolist()
        profiles = (mofn.Profile(1 / 16, dict(zip(kb.inputs, p, strict=True))) for p in priors)
        rows = rng.choice([0, 1, np.nan, np.nan], (2000, INPUTS))
        name = f"rules of {literals} literals"
        yield compare(name, mofn.KnowledgeBase([*kb.statements, *profiles]), rows)


def loading() -> tuple[str, str, float, float]:
    text = mofn.dumps(mofn.loads(random_rules(1000, 300)))
    return (
        "loading 1,000 rules of 300 literals",
        "the token-by-token grammar",
        best_time(lambda: mofn.loads(text)),
        best_time(lambda: parse_file(text, "<text>", fast=False), 2),
    )


def start_up() -> tuple[str, str, float, float]:
    def process(*command: object) -> float:
        return best_time(lambda: subprocess.run(command, check=True, capture_output=True), 9)

    return (
        "`mofn infer flu.rules fever=yes`, whole process",
        '`python -c "import numpy, lark, networkx"`',
        process(Path(sys.executable).with_name("mofn"), "infer", FLU, "fever=yes"),
        process(sys.executable, "-c", "import numpy, lark, networkx"),
    )


def one_query() -> Iterator[tuple[str, str, float, float]]:
    import pyagrum
    from problog import get_evaluatable
    from problog.program import PrologString

    from bayes_nets import as_bayes_net

    kb = mofn.load(FLU)
    net = as_bayes_net(kb)
    program = mofn.export(kb, "problog") + "\nevidence(cough).\nquery(flu).\n"
    engine = pyagrum.LazyPropagation(net)

    def with_pyagrum() -> float:
        engine.eraseAllEvidence()
        engine.setEvidence({"cough": 1})
        return engine.posterior("flu")[1]

    def with_problog() -> float:
        return next(iter(get_evaluatable().create_from(PrologString(program)).evaluate().values()))

    for method, peer, work in [
        ("layered", "pyAgrum, engine kept", with_pyagrum),
        ("exact", "pyAgrum, engine kept", with_pyagrum),
        ("exact", "ProbLog, program compiled anew", with_problog),
    ]:
        np.testing.assert_allclose(mofn.infer(kb, {"cough": True}, "exact")["flu"], work())
        ours = best_time(lambda method=method: mofn.infer(kb, {"cough": True}, method), 50)
        yield f"one `infer` on flu.rules, `{method}`", peer, ours, best_time(work, 20)


def one_row(data: Path) -> tuple[str, str, float, float]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    table = pd.read_csv(data / "real" / "adult" / "train.csv", na_values="?")
    kb, inputs = mofn.learn(table, "income"), table.drop(columns="income")
    codes = inputs.apply(lambda cells: cells if cells.dtype.kind in "if" else cells.factorize()[0])
    peer = HistGradientBoostingClassifier(random_state=0).fit(codes.to_numpy(), table["income"])
    row, numbers = inputs.iloc[0].to_dict(), codes.to_numpy()[:1]
    return (
        "one `infer` on a complete row of adult",
        "`HistGradientBoostingClassifier.predict_proba`, on an array",
        best_time(lambda: mofn.infer(kb, row), 200),
        best_time(lambda: peer.predict_proba(numbers), 200),
    )


def growth(images: np.ndarray) -> Iterator[list[str]]:
    """Loading a base and scoring rows, at ten times the size."""

    def job(rules: int = 200, literals: int = 20, rows: int = 5000) -> Callable[[], object]:
        text = random_rules(rules, literals)
        return lambda: mofn.infer_table(mofn.loads(text), images[:rows])

    def cost(work: Callable[[], object]) -> np.ndarray:
        seconds = best_time(work)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([seconds, peak])

    small = cost(job())
    for name, size in [("rules", 2000), ("literals", 200), ("rows", 50_000)]:
        yield [f"{size:,} {name}", *(f"{x:.1f}" for x in cost(job(**{name: size})) / small)]


def main() -> None:
    data = argument_parser(__doc__).parse_args().data
    images = np.load(data / "mnist.npz")["X"][:60_000] > 127
    results = [complete_rows(images), fractional_rows(), *half_hidden(data)]
    results += [loading(), start_up(), *one_query(), one_row(data)]
    print_table(
        ["work", "yardstick", "mofn (ms)", "yardstick (ms)", "mofn / yardstick"],
        (
            [work, peer, f"{ours * 1e3:,.2f}", f"{theirs * 1e3:,.2f}", f"{ours / theirs:.2g}"]
            for work, peer, ours, theirs in results
        ),
    )
    print_table(
        ["from 200 rules, 20 literals, 5,000 rows to", "x time", "x memory"], growth(images)
    )


if __name__ == "__main__":
    main()
