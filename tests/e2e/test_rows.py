"""What programs print becomes a row or a failure with its cause, and what is missing is counted."""
import json
import math

import numpy as np
import pytest
from scipy import stats

from programs import campaign, json_rows, lines_of, shell

ODD_SAMPLES_GLUE_THEIR_ROW = shell("""
    [ $(({sample} % 2)) = 0 ] || printf 'retrying... '
    echo "{\\"x\\": $(({sample} % 2))}" """)


def printing(troupe, printed, settings=""):
    (troupe.folder / "printed").write_bytes(printed)
    campaign(troupe, f'command = ["cat"]\nstdin = "printed"\nretries = 0\n{settings}')


def summary(troupe, *columns):
    return [tuple(row[column] for column in columns) for row in troupe.rows("run", "--summary")]


@pytest.mark.parametrize("slots", [1, 4])
def test_samples_without_a_row_are_reported_like_failures(troupe, slots):
    campaign(troupe, ODD_SAMPLES_GLUE_THEIR_ROW + "samples = 10")
    done = troupe("run", "c.toml", "--out", "run", "--slots", slots, status=1)
    assert "sample 1: it printed no row" in done.stderr and "5 failed" in done.stderr
    assert done.stdout.split()[-1] == "5" and "missing" in done.stdout
    status = troupe.status("run")
    assert (status["state"], status["samples_done"], status["samples_failed"]) == ("failed", 5, 5)
    logs = troupe("logs", "run", "--failed").stdout
    assert logs.count("it printed no row") == logs.count('retrying... {"x": 1}') == 5
    assert summary(troupe, "n", "missing") == [("5", "5")]
    assert "5 failed samples" in troupe("results", "run").stderr
    assert '"missing":5' in (troupe.folder / "run/report.html").read_text()
    troupe("resume", "run", status=1)


def test_missing_rows_can_be_allowed_afterwards_and_are_still_counted(troupe):
    campaign(troupe, ODD_SAMPLES_GLUE_THEIR_ROW + "samples = 10\nsweep.k = [1, 2]")
    troupe("run", "c.toml", "--out", "run", status=1)
    campaign(troupe, ODD_SAMPLES_GLUE_THEIR_ROW + "samples = 10\nsweep.k = [1, 2]\nallow_missing_rows = true")
    troupe("run", "c.toml", "--out", "run")
    assert troupe("logs", "run", "--failed").stdout == ""
    assert summary(troupe, "n", "missing") == [("5", "5")] * 2
    compared = json.loads(troupe("compare", "run", "--format", "jsonl").stdout)
    assert (compared["n"], compared["missing"], compared["baseline_missing"]) == (5, 5, 5)
    assert "5 (baseline 5)" in troupe("compare", "run").stdout


@pytest.mark.parametrize("order", ["[1, 2, 3]", "[3, 2, 1]"])
def test_cells_lost_in_a_pipe_are_reported_not_reduced_and_run_again_on_request(troupe, order):
    campaign(troupe, shell(f"""
        echo {{k}} >> {troupe.folder}/calls
        ([ {{k}} != 1 ] || [ -e {troupe.folder}/mended ] && echo '{{"x": 7}}') | cat""") + f"""
        samples = 2
        sweep.k = {order}
        reduce = ["echo", '{{"total": {{k}}}}']""")

    def reduced():
        return sorted(row["total"] for row in troupe.rows("run", "--reduced"))

    assert "k = 1, samples 0 to 1" in troupe("run", "c.toml", "--out", "run", "--slots", 1, status=1).stderr
    assert sorted(summary(troupe, "k", "n", "mean", "missing")) == [
        ("1", "0", "", "2"), ("2", "2", "7", "0"), ("3", "2", "7", "0")]
    assert "2 failed samples" in troupe("results", "run", "--where", "k=1").stderr
    assert reduced() == ["2", "3"]
    (troupe.folder / "mended").touch()
    troupe("resume", "run", "--retry-failed", "--slots", 1)
    assert len(json_rows(troupe)) == 6 and reduced() == ["1", "2", "3"]
    assert lines_of(troupe.folder / "calls")[6:] == ["1", "1"]


def test_rows_of_reduce_are_results_of_their_own(troupe):
    reduce = """sweep.k = [1, 2]\nreduce = ["sh", "-c", '''echo '{"x": 10{k}}'; echo '{"sample": "all"}' ''']\n"""
    campaign(troupe, shell("""echo '{"x": 1}'""") + "samples = 3\n" + reduce, 'command = ["true"]\n' + reduce)
    assert "troupe results run --reduced" in troupe("run", "c.toml", "--out", "run").stderr
    assert troupe("results", "run", "--reduced").stdout.splitlines() == ["experiment,k,x,sample"] + [
        line for name in ("e0", "e1") for k in (1, 2) for line in (f"{name},{k},10{k},", f"{name},{k},,all")]
    assert [row["x"] for row in json_rows(troupe)] == [1] * 6
    assert summary(troupe, "n", "mean") == [("3", "1")] * 2


def test_values_that_are_absent_or_not_finite_are_counted(troupe):
    printing(troupe, b'{"x": 1, "y": NaN}\n{"x": -nan}\n{"x": 1e999}\n{"x": 3, "z": .5}\n', "samples = 2")
    troupe("run", "c.toml", "--out", "run")
    assert summary(troupe, "metric", "n", "mean", "missing") == [
        ("x", "4", "2", "4"), ("y", "0", "", "8"), ("z", "2", "0.5", "6")]


def test_a_precision_tells_of_the_values_that_it_lacks(troupe):
    campaign(troupe, shell("""[ $(({sample} % 4)) = 0 ] && x=NaN || x={sample}; echo "{\\"x\\": $x}" """) +
             'precision = { metric = "x", within = 100 }')
    assert "32 samples, with 8 values of 'x' missing" in troupe("run", "c.toml", "--out", "run").stderr


def test_the_rows_of_one_sample_do_not_narrow_the_interval(troupe):
    campaign(troupe, shell("""for step in 0 1 2 3 4 5 6 7 8 9; do echo '{"x": {sample}.'$step'}'; done""") +
             "samples = 6")
    troupe("run", "c.toml", "--out", "run")
    means = np.arange(6) + 0.45
    [interval] = summary(troupe, "ci95_low", "ci95_high")
    assert list(map(float, interval)) == pytest.approx(stats.t.interval(0.95, 5, means.mean(), stats.sem(means)))


@pytest.mark.parametrize("printed", [
    b'100%\r{"loss": 0.5}\n',
    b'{"loss": 0.9}\r\x1b[2K{"loss": 0.5}',
    b'\xef\xbb\xbf{"loss": 0.5}\r\n',
    b"start\n" + json.dumps({"loss": 0.5}, indent=2).encode() + b"\nend\n",
    b"{'epoch': 1}\n{\n  code\n}\n" + b'{"loss": +.5}\n',
])
def test_a_row_is_read_as_a_terminal_shows_it(troupe, printed):
    printing(troupe, printed)
    troupe("run", "c.toml", "--out", "run")
    assert json_rows(troupe) == [{"experiment": "e0", "sample": 0, "loss": 0.5}]


@pytest.mark.parametrize("printed, cause", [
    (b'{"x": 1}\n{"n": %d}\n' % math.factorial(21), "beyond 64 bits"),
    ('{"x": 1}\n{"name": "café"}\n'.encode("latin-1"), "not UTF-8"),
    (b'{"x": 1}\n{"x": *****}\n', "not one whole JSON object"),
    (b'{"x": 1.0+100}\n', "not one whole JSON object"),
    (b'{"x": 1} done\n', "not one whole JSON object"),
    (b'{\n  "x": 1,\n', "not one whole JSON object"),
    (b'{"x": 1, "x": 2}\n', "one key twice"),
    (b"{'x': 1}\n", "double quotes"),
])
def test_a_row_that_cannot_be_read_fails_its_sample_with_the_cause(troupe, printed, cause):
    printing(troupe, printed)
    assert cause in troupe("run", "c.toml", "--out", "run", status=1).stderr
    assert json_rows(troupe) == []


def test_printed_keys_meet_neither_swept_keys_nor_each_other(troupe):
    printing(troupe, b'{"sample": 7, "output.sample": 8, "a.b": 1, "a": {"b": 2}}\n', 'sweep."output.sample" = [9]')
    troupe("run", "c.toml", "--out", "run")
    [row] = troupe.rows("run")
    assert [row["output." * depth + "sample"] for depth in range(4)] == ["0", "9", "7", "8"]
    assert summary(troupe, "metric", "mean")[-2:] == [("a.b", "1"), ("a.[b]", "2")]


def test_where_takes_the_value_that_is_spelt_so(troupe):
    campaign(troupe, """command = ["echo", '{"x": 1}']\nsweep.version = ["3.1", "3.10", "4.50"]""")
    troupe("run", "c.toml", "--out", "run")
    for typed, meant in [("3.1", "3.1"), ("3.10", "3.10"), ("4.5", "4.50")]:
        assert [row["version"] for row in troupe.rows("run", "--where", f"version={typed}")] == [meant]
    assert "'3.1', '3.10'" in troupe("results", "run", "--where", "version=3.100", status=2).stderr
