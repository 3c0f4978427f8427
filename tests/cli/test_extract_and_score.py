import numpy as np
import pytest

import mofn


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = {"W0": np.array([[8.0], [8.0]]), "b0": np.array([-4.0])}
    np.savez("rbm.npz", **first)
    top = {"W1": [[-8.0, 8.0]], "b1": [4.0, -4.0], "activations": ["sigmoid", "softmax"]}
    np.savez(
        "net.npz", **first, **top, inputs=["fever", "sky=grey"], classes=["in", "out"], output="go"
    )
    (tmp_path / "days.csv").write_text(
        "fever,sky,go\nno,blue,in\nyes,blue,out\nno,grey,out\nyes,grey,in\n"
    )
    np.save("pixels.npy", np.array([[0, 0], [255, 0], [0, 255]], np.uint8))


def test_without_a_file_the_rules_go_to_standard_output(run):
    assert str(mofn.loads(run("extract", "rbm.npz").out).rules[0].body) == "x0 | x1"


def test_extract_prints_the_summary_and_score_reads_the_file(run):
    made = run("extract", "net.npz", "--data", "days.csv", "--method", "m-of-n", "-o", "go.rules")
    assert "Fidelity 1.000" in made.out
    assert run("score", "go.rules", "days.csv").out.split("accuracy")[1].split()[0] == "0.750"
    lines = run("score", "go.rules", "days.csv", "--network", "net.npz", "--measures").out
    assert "h1_0 8 1 2 1.000 0.000 0.000 0.987 0.987 4 -4 yes" in " ".join(lines.split())


def test_json_has_null_for_what_was_not_measured(run):
    made = run("extract", "rbm.npz", "--method", "conjunctive", "-o", "rbm.rules", "--json").json
    assert (made["rules"], made["literals"], made["file"]) == (1, 2, "rbm.rules")
    flags = ("--network", "rbm.npz", "--scale", 255, "--measures", "--json")
    score = run("score", "rbm.rules", "pixels.npy", *flags).json
    assert (score["accuracy"], score["layers"][0]["missed_firings"]) == (None, 1)
    assert (score["rules"][0]["false_firings"], score["rules"][0]["exact"]) == (None, False)


def test_columns_can_be_left_out_for_a_network_without_names(run, tmp_path):
    (tmp_path / "wide.csv").write_text("id,a,b\n7,0,1\n8,1,0\n")
    assert "just those 2 columns" in run("extract", "rbm.npz", "--data", "wide.csv").err
    text = run("extract", "rbm.npz", "--data", "wide.csv", "--ignore", "id").out
    assert mofn.loads(text).inputs == ("a", "b")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--data", "pixels.npy"), "--scale 255"),
        (("--data", "absent.npy"), "Cannot read absent.npy"),
        (("--data", "pickled.npy"), "not a NumPy array of numbers"),
        (("--data", "days.csv", "--ignore", "og"), "no column 'og'"),
    ],
)
def test_a_failed_extraction_leaves_no_file(run, tmp_path, flags, message):
    np.save("pickled.npy", np.array([{}]))
    outcome = run("extract", "rbm.npz", *flags, "-o", "out.rules")
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
    assert not (tmp_path / "out.rules").exists()
