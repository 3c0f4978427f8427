import random
import sqlite3

import pandas as pd
import pytest

import mofn
from mofn.kb.decisions import chosen

from databases import connect
from reference import random_base, states, worlds


def column(frame, name):
    return [None if pd.isna(cell) else cell for cell in frame[name]]


def raw(row):
    return {name: {"*": "unlisted", "?": None}.get(value, value) for name, value in row.items()}


def random_rows(kb, seed, unknown):
    rng = random.Random(seed)
    return [
        {v.name: rng.choice(states(v))[0] for v in kb.input_variables if rng.random() >= unknown}
        for _ in range(12)
    ]


def frame_of(kb, rows):
    frame = pd.DataFrame(map(raw, rows), columns=[v.name for v in kb.input_variables])
    return frame.astype({v.name: float for v in kb.input_variables if not hasattr(v, "values")})


@pytest.mark.parametrize("seed", range(25))
def test_the_hard_reading_agrees_with_brute_force(database, seed):
    kb = random_base(seed, awkward=True, gaps=seed % 4 > 1)
    rows, truths, _ = zip(*worlds(kb, hard=True), strict=True)
    result = database.select(kb, frame_of(kb, rows), typed=bool(seed % 2))
    assert list(result) == [*kb.outputs, *(output.name for output in kb.output_variables)]
    for key in kb.outputs:
        assert column(result, key) == [world[key] for world in truths]
    for output in kb.output_variables:
        winners = [[world[key] for key in output.atoms].index(True) for world in truths]
        assert column(result, output.name) == [output.values[winner] for winner in winners]


def as_given(output, value):
    return float(value) if output.numbers else value


@pytest.mark.parametrize("seed", range(12))
def test_format_3_read_hard_agrees_with_brute_force(database, seed):
    kb = random_base(seed, format3=True, ordered=seed % 3, decide=True, gaps=seed % 4 > 1)
    rows, truths, _ = zip(*worlds(kb, hard=True), strict=True)
    result = database.select(kb, frame_of(kb, rows), typed=bool(seed % 2))
    for key in kb.outputs:
        assert column(result, key) == [world[key] for world in truths]
    for output in kb.output_variables:
        winners = [output.values[[world[a] for a in output.atoms].index(True)] for world in truths]
        assert column(result, output.name) == [as_given(output, value) for value in winners]


@pytest.mark.parametrize("seed", range(12))
def test_format_3_confidences_and_decisions_are_the_engines(database, seed):
    kb = random_base(seed, format3=True, ordered=seed % 3, decide=True, profiles=seed % 4 == 0)
    rows = frame_of(kb, random_rows(kb, seed, unknown=0.3))
    result = database.select(kb, rows, confidences=True, typed=bool(seed % 2))
    expected = mofn.infer_table(kb, rows, method="mean-field")
    for key in kb.outputs:
        assert column(result, key) == pytest.approx(list(expected[key]), abs=1e-9)
    for output in (output for output in kb.output_variables if output.ordered or kb.decisions):
        chances = expected[list(output.atoms)].to_numpy().T
        values = [output.values[index] for index in chosen(kb, output.name, chances)]
        assert column(result, output.name) == [as_given(output, value) for value in values]


def test_a_threshold_decides_a_yes_no_head_in_both_readings(database):
    kb = mofn.loads("1: h <-> 3 of {a, b, c}\ndecide h at 0.15")  # 0.08, 0.18 and 0.38 below M
    rows = pd.DataFrame({"a": [0, 1], "b": [0, 0], "c": [0, 0]})
    assert column(database.select(kb, rows), "h") == [0, 1]
    assert column(database.query(kb, confidences=True), "h decision") == [0, 1]


def test_an_unknown_ordered_input_counts_once(database):
    kb = mofn.loads("input r in {poor < fair < good}\nh <-> 2 of {r>=fair, a, b}")
    rows = pd.DataFrame({"r": [None, None], "a": [0, 1], "b": [0, 0]})
    assert column(database.select(kb, rows), "h") == [0, None]


def test_with_nulls_an_answer_holds_whatever_they_stand_for(database):
    answered = 0
    for seed in range(25):
        kb = random_base(seed)
        rows = random_rows(kb, seed, unknown=0.3)
        result = database.select(kb, frame_of(kb, rows))
        for key in kb.outputs:
            for row, answer in zip(rows, column(result, key), strict=True):
                if answer is not None and len(row) < len(kb.input_variables):
                    answered += 1
                    assert {world[key] for _, world, _ in worlds(kb, row, hard=True)} == {answer}
    assert answered > 100


def test_an_answer_is_null_only_where_the_known_cells_leave_it_open(database):
    rows = pd.DataFrame({"a": [1, 1, 0], "b": [1, 0, 0], "c": [None] * 3})
    result = database.select(mofn.loads("h <-> 2 of {a, b, c}"), rows)
    assert column(result, "h") == [1, None, 0]


@pytest.mark.parametrize("seed", range(24))
def test_confidences_are_those_of_mean_field(database, seed):
    kb = random_base(seed, awkward=True, profiles=seed % 3 > 0, gaps=seed % 4 > 1)
    rows, typed = frame_of(kb, random_rows(kb, seed, unknown=0.4)), bool(seed % 2)
    if not typed:
        rows.loc[:3, [v.name for v in kb.input_variables if isinstance(v, mofn.YesNo)]] = 0.7
    result = database.select(kb, rows, confidences=True, typed=typed)
    expected = mofn.infer_table(kb, rows, method="mean-field")
    for key in kb.outputs:
        assert column(result, key) == pytest.approx(list(expected[key]), abs=1e-9)
    for output in kb.output_variables:
        won = [expected[f"{output.name}={v}"][at] for at, v in enumerate(result[output.name])]
        assert won == pytest.approx(list(expected[list(output.atoms)].max(axis=1)))


def test_evidence_on_an_unused_input_moves_the_profiles(database):
    kb = mofn.loads(
        "input a, b, c\nh <-> a\nprofile 0.3 {a: 0.9, b: 0.9, c: 0}\nprofile 0.7 {a: 0.2, b: 0}"
    )
    rows = pd.DataFrame({"a": [None, None, None, 1], "b": [None, 1, 1, 1], "c": [0, None, 1, 1]})
    found = column(database.select(kb, rows, confidences=True), "h")
    assert found[:2] == pytest.approx([(0.3 * 0.9 + 0.35 * 0.2) / 0.65, 0.9])
    assert found[2:] == [None, 1]  # no profile allows b with c, but a known a needs none


def test_the_typed_form_has_about_a_line_for_each_member():
    names = [f"x{n}" for n in range(40)]
    kb = mofn.loads(
        "".join(f"input {name} at {{0.35}}\n" for name in names)
        + f"h <-> 20 of {{{', '.join(f'{name}>=0.35' for name in names)}}}"
    )
    lines = mofn.export(kb, "sql", typed=True).splitlines()
    [own] = (line for line in lines if 't."x7"' in line)
    assert own.endswith('CAST(t."x7" >= 0.35 AS INTEGER) END AS "x7>=0.35",')
    assert len(lines) < 2 * len(names) and max(map(len, lines)) <= 100


def test_a_fraction_is_a_confidence(database, flu):
    row = {"fever": "yes", "cough": 0.7, "aches": None, "vaccinated": None, "season": None}
    result = database.select(flu, pd.DataFrame([row]), confidences=True)
    assert result["flu"][0] == pytest.approx(0.593033, abs=1e-6)


def test_near_ties_break_as_in_float64(database):
    kb = mofn.loads("output o in {x, y}\n0.3: o=x <-> a\n0.1: o=y <-> 0 of {a}")
    assert 0.1 * 1.5 > 0.3 * 0.5
    assert column(database.select(kb, pd.DataFrame({"a": [1]})), "o") == ["y"]


def test_long_rules_deep_layers_and_many_classes_stay_within_the_engines_limits(database):
    cuts = range(1100)
    lines = [
        f"input n at {{{', '.join(map(str, cuts))}}}",
        f"a0 <-> 550 of {{{', '.join(f'n>={cut}' for cut in cuts)}}}",
        "b0 <-> 2000000000 of {1000000000*n>=1, 1000000000*n>=2, 1000000000*n>=3}",
    ]
    lines += [f"a{i + 1} <-> a{i} & b{i}\nb{i + 1} <-> a{i} | b{i}" for i in range(30)]
    lines += [f"output o in {{{', '.join(map(str, range(130)))}}}", "1: o=77 <-> a30 & b30"]
    rows = pd.DataFrame({"n": [549, 0]})
    result = database.select(mofn.loads("\n".join(lines)), rows)
    assert column(result, "o") == ["77", "0"]


def test_extreme_scores_do_not_overflow(database):
    kb = mofn.loads("output o in {x, y}\n9000: h <-> a\n9000: o=x <-> h")
    result = database.select(kb, pd.DataFrame({"a": [1, 0]}), confidences=True)
    assert column(result, "o=x") == pytest.approx([1, 0])
    assert column(result, "o=y") == pytest.approx([0, 1])


def test_tiny_chances_do_not_underflow(database):
    heads = [f"h{n}" for n in range(60)]
    rules = "".join(f"{60 + n}: {head} <-> a\n" for n, head in enumerate(heads))
    kb, rows = mofn.loads(rules + "all <-> " + " & ".join(heads)), pd.DataFrame({"a": [1, 0]})
    assert column(database.select(kb, rows, confidences=True), "all") == pytest.approx([1, 0])


def test_the_table_and_kept_columns_may_have_any_name(database):
    name = "x'); DROP TABLE data; --"
    rows = pd.DataFrame({'my "id"': ["p", "q"], "a": [1, 0]})
    result = database.select(mofn.loads("h <-> a"), rows, table=name, keep=['my "id"'])
    assert result.to_dict("list") == {'my "id"': ["p", "q"], "h": [1, 0]}


def test_a_missing_column_is_an_error_and_not_a_string():
    with connect("sqlite") as database, pytest.raises(sqlite3.Error, match="no such column"):
        database.select(mofn.loads("h <-> a"), pd.DataFrame({"b": [1]}))


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_postgresql_takes_a_constant_column(database):
    database.store("stored", {"a": "BOOLEAN"}, [[True]])
    database.run("CREATE TEMP VIEW supposed AS SELECT a, true AS b FROM stored")
    query = mofn.export(mofn.loads("h <-> a & b"), "sql", dialect="postgresql", table="supposed")
    assert database.fetch(query)[0] == [(1,)]


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_postgresql_does_not_compile_a_long_query_however_many_rows_it_expects(database):
    names = [f"x{i}" for i in range(40)]
    columns = ", ".join(f"n % 2 AS {name}" for name in names)
    database.run(f"CREATE TEMP VIEW many AS SELECT {columns} FROM generate_series(1, 10000000) n")
    kb = mofn.loads(f"h <-> 20 of {{{', '.join(names)}}}")
    query = mofn.export(kb, "sql", dialect="postgresql", table="many")
    [[[plan]]], _ = database.fetch(f"EXPLAIN (FORMAT JSON) {query}")
    assert "JIT" not in plan and plan["Plan"]["Total Cost"] < 100_000  # jit_above_cost


def test_spark_gets_backticks_and_backslashes():
    kb = mofn.loads(r'input "a`b" in {"It\\s ${x}", z}' + "\n" + r'h <-> "a`b"=z')
    query = mofn.export(kb, "sql", dialect="spark", table="db.rows")
    assert "t.`a``b`" in query and "FROM `db`.`rows`" in query and r"'it\\s $\{x}'" in query


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("h <-> a\nrequire a | b", {}, "sql cannot express 'require a | b'"),
        ("h <-> a\nprefer 1: a", {}, "sql cannot express 'prefer 1.0: a'"),
        ("h <-> a & A", {}, "cannot tell the inputs 'a' and 'A' apart"),
        ('h <-> "a\\u0000"', {}, "no way to write"),
        ('h <-> "${x}"', {"dialect": "spark"}, "no way to write"),
        ("h <-> a", {"dialect": "oracle"}, "no SQL dialect 'oracle'"),
        ("input a", {}, "no rules"),
        (
            f"h <-> 150 of {{{', '.join(f'x{i}' for i in range(300))}}}",
            {"confidences": True},
            "limit of 200 steps",
        ),
    ],
    ids=range(8),
)
def test_what_sql_cannot_express_is_refused(text, options, message):
    with pytest.raises(mofn.MofnError) as caught:
        mofn.export(mofn.loads(text), "sql", **options)
    assert message in str(caught.value)
