from pathlib import Path

import pytest

import mofn
from mofn.kb.figures import with_summary


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write files, by their paths without `.rules`, and load the one called main."""
    monkeypatch.chdir(tmp_path)

    def written(**texts):
        for name, text in texts.items():
            path = Path(*f"{name}.rules".split("__"))
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return mofn.load("main.rules")

    return written


def test_scores_share_a_number_with_different_cuts(load):
    kb = load(
        main='include "lib/sirs.rules"\ninclude "lib/qsofa.rules"\nboth <-> sirs & qsofa',
        lib__vitals='input rr [label="Breaths"], sex in {f, m}\nadult <-> age>=18',
        lib__sirs='include "vitals.rules"\ninput rr at {>20: 0.3}\nsirs <-> rr>20',
        lib__qsofa='include "../lib/vitals.rules"\ninput sex in {m: 0.4, f}\nqsofa <-> rr>=22',
    )
    assert kb == mofn.loads("""
        input rr at {>20: 0.3, 22} [label="Breaths"], sex in {f, m: 0.4}, age at {18}
        adult <-> age>=18
        sirs <-> rr>20
        qsofa <-> rr>=22
        both <-> sirs & qsofa
    """)
    assert "include" not in mofn.dumps(kb)


def test_a_bare_name_takes_its_kind_from_the_other_file(load):
    kb = load(main='input a [fixed], b [unit=kg]\ninclude "o.rules"', o="input a [min=0], b at {1}")
    assert kb == mofn.loads("input a [min=0, fixed], b at {1} [unit=kg]")


def test_below_follows_a_declaration_in_another_file(load):
    kb = load(main='input age at {45, ?}\ninclude "young.rules"', young="young <-> age<45")
    assert mofn.infer(kb, {"age": None})["young"] == 0


def test_the_figures_of_an_included_file_are_left_behind(load):
    fitted = mofn.KnowledgeBase(with_summary(["Accuracy 0.9"], mofn.loads("h <-> a").rules, None))
    text = mofn.dumps(load(main='include "fit.rules"\nk <-> h', fit=mofn.dumps(fitted)))
    assert text == "format 1\nh <-> a\nk <-> h\n"


@pytest.mark.parametrize(
    ("main", "other", "place", "reason"),
    [
        ("", "\nh <-> a b", ("other.rules", 2), "Expected"),
        ("input c in {x, y}", "\n\nh <-> c=z", ("other.rules", 3), "not declared"),
        ("h <-> x>=2", "format 1\ninput x at {1}\nk <-> x>=3", ("other.rules", 3), "not declared"),
        ("", 'include "main.rules"', ("other.rules", 1), "main.rules includes other.rules incl"),
        ("", '\ninclude "absent.rules"', ("other.rules", 2), "Cannot read absent.rules"),
        ("input a: 0.1", "input a: 0.2", ("main.rules", 2), "other.rules:1.*both 0.2 and 0.1"),
        (
            "input a [unit=kg]",
            "input a [unit=lb]",
            ("main.rules", 2),
            "other.rules:1.*'lb' and 'kg'",
        ),
        ("input a in {x, y}", "input a in {x < y}", ("main.rules", 2), "other.rules:1"),
        ("input a at {1}", "input a at {1, ?}", ("main.rules", 2), "other.rules:1"),
        ("input a at {1: 0.2}", "input a at {2: 0.5}", ("main.rules", 2), "other.*cannot rise"),
        ("h <-> a", "\nh <-> b", ("main.rules", 2), "See also other.rules:2"),
        ("input a\ninput a", "input a", ("main.rules", 3), "declared twice"),
    ],
)
def test_errors_point_at_the_line_in_the_right_file(load, main, other, place, reason):
    with pytest.raises(mofn.ParseError, match=reason) as caught:
        load(main=f'include "other.rules"\n{main}', other=other)
    assert (caught.value.source, caught.value.line) == place


def test_only_a_rule_file_of_format_3_reads_another(load):
    with pytest.raises(mofn.ParseError, match="needs format 3"):
        load(main='format 2\ninclude "other.rules"', other="h <-> a")
    with pytest.raises(mofn.ParseError, match="Only a rule file"):
        mofn.loads('include "other.rules"')
    Path("t.csv").write_text('kind,name,arrow,body,number\nrule,include,,"""other.rules""",\n')
    with pytest.raises(mofn.ParseError, match="Only a rule file"):
        mofn.import_rules("t.csv")
