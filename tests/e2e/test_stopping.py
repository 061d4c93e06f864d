"""`deadline` and `precision`, for programs and for simulations."""
import pytest
from scipy import stats

from harness import wait_for
from programs import campaign, json_rows, shell

NOISE = shell("""echo "{\\"x\\": $((100 + {seed} % {spread}))}" """)
SIMULATION = """
    [[experiment]]
    name = "simulated"
    kind = "simulate"
    workflow = "montage:25"
    cloud = "tiered"
    autoscaler = { name = "fixed", type = "small", vms = 4 }
"""
CHECKS = [quarters * 2**power for power in range(3, 20) for quarters in (4, 5, 6, 7)]


def first_precise_count(values, is_precise):
    """Where the rule should stop, by SciPy's interval."""
    for count in (count for count in CHECKS if count <= len(values)):
        seen = values[:count]
        if is_precise(stats.t.ppf(0.975, count - 1) * stats.sem(seen), sum(seen) / count):
            return count
    return None


def test_each_cell_stops_at_the_first_check_that_is_precise_enough(troupe):
    campaign(troupe, NOISE + 'precision = { metric = "x", within = 1 }\nsweep.spread = [5, 25]')
    troupe("run", "c.toml", "--out", "run", "--slots", 3)
    counts = []
    for spread in (5, 25):
        values = [row["x"] for row in json_rows(troupe) if row["spread"] == spread]
        assert first_precise_count(values, lambda half, mean: half <= 1) == len(values)
        counts.append(len(values))
    assert counts[0] == 32 and counts[1] > 100


def test_a_precision_does_not_depend_on_earlier_runs(troupe):
    for within, folder in (("0.5%", "run"), ("0.1%", "run"), ("0.2%", "run"), ("0.2%", "fresh")):
        troupe.write("c.toml", SIMULATION + f'precision = {{ metric = "makespan_s", within = "{within}" }}')
        troupe("run", "c.toml", "--out", folder)
    assert troupe("results", "run").stdout == troupe("results", "fresh").stdout
    values = [row["makespan_s"] for row in json_rows(troupe)]
    assert first_precise_count(values, lambda half, mean: half <= 0.002 * mean) == len(values) > 32


def test_equal_rows_are_not_taken_for_precision_and_samples_caps_the_count(troupe):
    campaign(troupe, NOISE + 'precision = { metric = "x", within = 1 }\nparams.spread = 1\nsamples = 70')
    assert "short of the precision" in troupe("run", "c.toml", "--out", "run").stderr
    assert len(json_rows(troupe)) == 70


def test_a_chunked_program_stops_on_its_grid_and_is_reduced_once(troupe):
    campaign(troupe, shell("""echo "{\\"x\\": $(({seed} % 20)), \\"n\\": {count}}" """) + f"""
        chunk_size = 1000
        precision = {{ metric = "x", within = 1.5 }}
        reduce = ["sh", "-c", "echo >> {troupe.folder}/reduced"]""")
    troupe("run", "c.toml", "--out", "run")
    rows = json_rows(troupe)
    assert {row["n"] for row in rows} == {1000} and len(rows) in CHECKS[1:]
    assert (troupe.folder / "reduced").read_text() == "\n"


def test_a_deadline_keeps_a_gap_free_prefix_of_every_cell(troupe):
    def write(deadline_s):
        campaign(troupe, shell("""sleep 0.0$(({seed} % 3)); echo '{"x": 1}'""")
                 + f"deadline = {deadline_s}\nsweep.n = [1, 2, 3]",
                 head=SIMULATION + f"deadline = {deadline_s}\nsamples = 100")

    # Nothing need fit a short deadline, so it is set only once every cell has begun.
    write(3600)
    troupe.start("run", "c.toml", "--out", "run", "--slots", 4)
    wait_for(lambda: troupe.status("run").get("samples_done"), "the run")
    wait_for(lambda: sum(row["sample"] == 0 for row in json_rows(troupe)) == 4, "a sample of every cell")
    troupe("stop", "run")
    write(troupe.status("run")["elapsed_s"] + 0.5)
    troupe("run", "c.toml", "--out", "run", "--slots", 4)
    rows = json_rows(troupe)
    for n in (None, 1, 2, 3):
        samples = [row["sample"] for row in rows if row.get("n") == n]
        assert samples == list(range(len(samples))) != []
    troupe("resume", "run")
    assert json_rows(troupe) == rows


@pytest.mark.parametrize("rule, cause", [
    ("precision = 0.01", "is a table such as"),
    ('precision = { metric = "makespan_s", within = "0%" }', "above 0"),
    ('precision = { metric = "makespan", within = 1 }', "did you mean 'makespan_s'"),
    ("deadline = 0", "above 0"),
])
def test_a_bad_rule_is_refused(troupe, rule, cause):
    troupe.write("c.toml", SIMULATION + rule)
    assert cause in troupe("run", "c.toml", status=2).stderr


def test_a_metric_that_no_row_has_stops_the_run(troupe):
    campaign(troupe, NOISE + 'precision = { metric = "y", within = 1 }\nparams.spread = 9')
    done = troupe("run", "c.toml", "--out", "run", status=None)
    assert done.returncode != 0 and "has a number for 'y'" in done.stderr
