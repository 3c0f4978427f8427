import pytest

import mofn
from mofn.tables.scaling import read_scaling


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.csv", "column,mean,scale\nage,38.5,13\nbmi,27,4.5\n"),
        ("s.csv", "SD;Feature;Mean\r\n13;age;38,5\r\n4,5;bmi;27\r\n"),
        ("s.csv", ",age,bmi\ncount,9,9\nmean,38.5,27\nstd,13,4.5\n"),
        ("s.json", '{"age": {"mean": 38.5, "std": 13}, "bmi": {"mean": 27, "std": 4.5}}'),
        ("s.json", '{"columns": ["age", "bmi"], "mean_": [38.5, 27], "scale_": [13, 4.5]}'),
    ],
)
def test_means_and_scales_are_read_either_way_round(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_scaling(str(tmp_path / name)) == {"age": (38.5, 13), "bmi": (27, 4.5)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("column,min,max\nage,1,9\n", "header column,mean,scale"),
        ("column,mean,scale\nage,1,\n", "'age' needs a mean and a scale"),
        ("column,mean,scale\nage,1,2\nage,3,4\n", "'age' twice"),
    ],
)
def test_a_file_that_does_not_give_them_is_refused(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(mofn.MofnError, match=message):
        read_scaling(str(tmp_path / "s.csv"))
