"""The table of formats."""

import pytest

import mofn
from mofn.grammar.formats import FORMATS, READERS, WRITERS, format_by_suffix


class Trial:
    """A kind of statement that no export has heard of."""

    def __str__(self):
        return "trial flu"


@pytest.mark.parametrize(
    "format", [name for name in WRITERS if name not in ("rules", "json", "csv")]
)
def test_a_new_kind_of_statement_is_refused_by_name(format, flu, monkeypatch):
    monkeypatch.setattr(mofn.KnowledgeBase, "statements", (*flu.statements, Trial()))
    with pytest.raises(mofn.MofnError, match=f"{format} cannot express 'trial flu'"):
        mofn.export(flu, format)


def test_a_suffix_names_one_format():
    suffixes = [s for name, f in FORMATS.items() for s in (name, *f.suffixes, *f.read_suffixes)]
    assert len(suffixes) == len(set(suffixes))
    assert format_by_suffix("a.TSV", READERS) == "csv"
    assert format_by_suffix("a.tsv", WRITERS) is None  # it would hold commas


def test_the_help_lists_every_format_and_option(run):
    text = " ".join(run("export", "--help").out.split())
    assert "To run sql, problog" in text and "--keep COLUMN For sql: a column" in text
