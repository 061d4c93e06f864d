"""The campaign file: sweeps, and errors that name the place and the cause before anything is written."""
import itertools
import resource

import pytest

from campaigns import SLOWNESS

BASE = """\
seed = 1
[[experiment]]
name = "a"
kind = "simulate"
workflow = "montage:30"
cloud = "tiered"
autoscaler = { name = "react", type = "small" }
samples = 2
"""
SWEEP = BASE + "[experiment.sweep]\n"


def little_cpu_and_memory():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if SLOWNESS == 1:  # The sanitizers reserve terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.mark.parametrize("text, expected", [
    (BASE + "sheduler = 'rank'", ["c.toml:9:", "'sheduler'", "did you mean 'scheduler'"]),
    (BASE.replace("samples", "sampels"), ["c.toml:8:", "'sampels'", "'samples'"]),
    (BASE.replace("seed", "sead"), ["c.toml:1:", "did you mean 'seed'"]),
    (BASE.replace("experiment", "experiments"), ["c.toml:2:", "did you mean 'experiment'"]),
    (BASE.replace("= 2", "= 'two'"), ["c.toml:8:", "whole number"]),
    (BASE + "weight = 2", ["c.toml:9:", "at most 1"]),
    (BASE.replace("simulate", "simulat"), ["c.toml:4:", "did you mean 'simulate'"]),
    (BASE.replace("montage:30", "flow.xml"), ["c.toml:5:", "flow.xml"]),
    (BASE.replace('"a"', '"a'), ["c.toml:3:"]),
    (BASE + BASE[9:], ["c.toml:9:", "line 2", "'a'"]),
    ("seed = 1", ["no [[experiment]]"]),
    (BASE + "precision = { metric = 'makespan', within = '1%' }", ["c.toml:9:", "did you mean 'makespan_s'"]),
    (SWEEP + "scheduler = [{ name = 'fcfs', label = 'S' }, { name = 'rank', label = 'S' }]", ["different labels"]),
    (BASE + "weight = [0, 1]", ["c.toml:9:", "move the list under [experiment.sweep]"]),
    (BASE + "[sweep]", ["c.toml:9:", "write [experiment.sweep]"]),
    (BASE + "scheduler = “rank”", ["c.toml:9:", "straight quotes"]),
    (BASE + "scheduler = fcfs", ["c.toml:9:", "straight quotes"]),
    (BASE + "deadline = 2h", ["c.toml:9:", "with a unit in quotes"]),
    (BASE + "weight = .5", ["c.toml:9:", "0.5"]),
    (BASE + "weight = 0,5", ["c.toml:9:", "0.5"]),
    (BASE.replace('"react", ', '"react",\n'), ["c.toml:7:", "one line"]),
    (BASE.replace("montage:30", "C:\\work.xml"), ["c.toml:5:", "single quotes"]),
    (BASE.replace("montage:30", "montage"), ["c.toml:5:", "such as montage:100"]),
    (SWEEP + "weight = []", ["c.toml:10:", "empty"]),
    (SWEEP + "cloud = ['ec2']", ["c.toml:6:", "also swept"]),
    (SWEEP + "weight = { from = 0, to = 1, step = -1 }", ["c.toml:10:", "never gets"]),
    (SWEEP + "".join(f"{key} = {{ from = 1, to = 1000 }}\n" for key in "xyz"), ["1,000,000,000 cells"]),
    (SWEEP + "x = { a = { from = 1, to = 1e15 }, b = { from = 1, to = 1e15 } }", ["1.0e+30 cells"]),
    (BASE + "x = " + "[" * 100 + "]" * 100, ["c.toml:9:", "64 levels"]),
    (BASE + "x = " + "[" * 100_000, ["c.toml:9:", "depth"]),
    (BASE + ".".join("x" * 200_000) + " = 1", ["c.toml:9:", "64 levels"]),
    (BASE + "#" * (17 << 20), ["16 MiB"]),
], ids=itertools.count())
def test_bad_input_is_refused_before_anything_is_written(troupe, text, expected):
    troupe.write("c.toml", text)
    for command in (["check", "c.toml"], ["run", "c.toml", "--out", "run"]):
        message = troupe(*command, status=2, preexec_fn=little_cpu_and_memory).stderr
        assert all(part in message for part in expected), message
    assert not (troupe.folder / "run").exists()


def test_a_sweep_has_a_cell_for_each_combination_in_the_order_written(troupe):
    troupe.write("c.toml", SWEEP.replace('autoscaler = { name = "react", type = "small" }\n', "") + """\
weight = { from = 0.1, to = 0.3, step = 0.1 }
autoscaler = [{ name = "fixed", type = "small", vms = [2, 4] },
              { name = "react", type = "large", label = "eager" }]
""")
    assert "9 cells, 18 samples" in troupe("check", "c.toml").stdout
    troupe("run", "c.toml", "--out", "run")
    policies = ["fixed(type=small vms=2)", "fixed(type=small vms=4)", "eager"]
    assert [(row["weight"], row["autoscaler"], row["sample"]) for row in troupe.rows("run")] == [
        (weight, policy, sample) for weight in ["0.1", "0.2", "0.3"] for policy in policies for sample in "01"]


def test_a_dotted_key_sweeps_one_parameter_of_a_policy(troupe):
    troupe("run", troupe.write("c.toml", SWEEP + "autoscaler.factor = [0.25, 1]"), "--out", "swept")
    troupe("run", troupe.write("c.toml", BASE), "--out", "plain")
    swept = [row["makespan_s"] for row in troupe.rows("swept")]
    assert swept[2:] == [row["makespan_s"] for row in troupe.rows("plain")] != swept[:2]


def test_files_as_people_save_them_give_the_same_results(troupe):
    def results(name, campaign, table):
        troupe.write(f"{name}/c.toml", "").write_bytes(campaign.encode())
        troupe.write(f"{name}/points.csv", "").write_bytes(table.encode())
        troupe("run", f"{name}/c.toml", "--out", f"{name}/run")
        return troupe("results", f"{name}/run").stdout

    campaign = SWEEP + 'from_csv = "points.csv"\n'
    clean = results("clean", campaign, "weight,runtime_scale\n0.25,1\n0.5,10\n")
    typed = "\ufeff" + campaign.replace("\n", "\r\n").replace("samples", "Samples").replace("react", "React")
    saved = "\ufeffMy points;\r\n\r\nweight;runtime_scale\r\n0,25;1\r\n;\r\n0,50;10\r\n"
    assert results("saved", typed, saved) == clean
    assert clean.count("\n") == 5


def test_every_command_has_help_with_examples(troupe):
    listed = troupe("--help").stdout.split("Subcommands:")[1].split("Examples:")[0]
    commands = [line.split()[0] for line in listed.splitlines() if line[:3].strip()]
    assert {"run", "resume", "check", "status", "results", "join", "stop"} <= set(commands)
    for command in commands:
        assert f"troupe {command}" in troupe(command, "--help").stdout.split("Examples:")[1]
    assert "did you mean 'status'" in troupe("stauts", status=2).stderr
    assert "not a run folder" in troupe("status", "nowhere", status=2).stderr


COMMAND = "[[experiment]]\nname = 'c'\nkind = 'command'\n"


def test_a_spreadsheet_sweeps_a_policys_parameter(troupe):
    troupe.write("points.csv", "autoscaler.factor\n0.25\n1\n")
    troupe("run", troupe.write("c.toml", SWEEP + 'From_CSV = "points.csv"'), "--out", "table")
    troupe("run", troupe.write("c.toml", SWEEP + "autoscaler.factor = [0.25, 1]"), "--out", "list")
    assert [row["cost_usd"] for row in troupe.rows("table")] == [row["cost_usd"] for row in troupe.rows("list")]


def test_a_spreadsheet_names_policies_beside_their_parameters(troupe):
    sweep = SWEEP.replace('autoscaler = { name = "react", type = "small" }\n', "")
    troupe.write("p.csv", "Autoscaler.VMs,Autoscaler,autoscaler.type\n2,fixed,small\n,react,large\n,react,large\n")
    done = troupe("run", troupe.write("c.toml", sweep + "from_csv = 'p.csv'"), "--out", "sheet")
    assert "p.csv:4" in done.stderr and "listed twice" in done.stderr
    typed = "autoscaler = [{ name = 'fixed', type = 'small', vms = 2 }, { name = 'react', type = 'large' }]"
    troupe("run", troupe.write("c.toml", sweep + typed), "--out", "typed")
    assert [row["objective"] for row in troupe.rows("sheet")] == [row["objective"] for row in troupe.rows("typed")]


def test_a_bad_spreadsheet_is_refused_where_it_is_wrong(troupe):
    troupe.write("c.toml", SWEEP + "from_csv = 'p.csv'")
    troupe.write("p.csv", "Points\nweight,runtime_scal\n0.5,1\n0.2,2\n")
    assert "p.csv:2: in experiment 'a': unknown key 'runtime_scal'" in troupe("check", "c.toml", status=2).stderr
    (troupe.folder / "p.csv").write_text("Größe\nweight\n0.5\n", encoding="cp1252")
    assert "p.csv: the file is not UTF-8" in troupe("check", "c.toml", status=2).stderr


@pytest.mark.parametrize("table, cause", [
    ("0.1,a\n0.2,b\n", "p.csv:1: '0.1' is no name for a key"),
    ("My loads\nload\n0.1\n0.2\n", "p.csv:1: 'My loads' is no name for a key"),
    (",load,,host\n0,0.1,,a\n1,0.1,4,a\n", "p.csv:3: column 3 has a value, but no name"),
])
def test_a_programs_spreadsheet_loses_no_row_or_column(troupe, table, cause):
    troupe.write("p.csv", table)
    troupe.write("c.toml", COMMAND + "command = ['true']\nsweep.from_csv = 'p.csv'")
    assert cause in troupe("check", "c.toml", status=2).stderr


def test_a_slip_on_the_command_line_is_forgiven_or_corrected(troupe):
    troupe("run", troupe.write("c.toml", BASE))
    assert troupe("help", "run").stdout == troupe("run", "--help").stdout
    assert troupe.rows("runs/c", "--experiment", "A") == troupe.rows("runs/c")
    troupe("resume", "runs/c", "--redo", "A")
    troupe("run", troupe.write("c.toml", BASE + "weight = 1"), status=2)
    troupe("run", "c.toml", "--redo", "A")
    assert "did you mean '--summary'" in troupe("results", "runs/c", "--sumary", status=2).stderr
    for slip in ("c.toml", "runs/c/campaign.db"):
        assert "did you mean runs/c?" in troupe("results", slip, status=2).stderr


def test_a_program_gets_values_as_typed_and_may_print_numbers_loosely(troupe):
    troupe.write("points.csv", "version,code\n1.10,12E3\n1.1,12E3\n")
    troupe("run", troupe.write("c.toml", COMMAND + """
command = ["echo", '{"got": "{version} {code} {x} {list}", "a": .5, "b": -5., "c": +5}']
params = { x = 2.0, list = [1.0, 2] }
sweep.from_csv = "points.csv"
"""), "--out", "run")
    assert [(row["got"], row["a"], row["b"], row["c"]) for row in troupe.rows("run")] == [
        (f"{version} 12E3 2.0 [1.0,2]", "0.5", "-5", "5") for version in ("1.10", "1.1")]


def test_a_changed_file_among_many_inputs_is_named_and_the_campaign_file_is_not_one(troupe):
    campaign = COMMAND + "command = ['true']\ninputs = ['.']\n"
    troupe.write("in/data", "1")
    for samples in (1, 2):
        troupe("run", troupe.write("in/c.toml", campaign + f"samples = {samples}"), "--out", "run")
    troupe.write("in/rows.csv", "")
    assert "changed files: rows.csv" in troupe("run", "in/c.toml", "--out", "run", status=2).stderr


def test_out_and_work_dir_are_checked_first(troupe):
    troupe.write("c.toml", BASE)
    assert "--work-dir" in troupe("run", "c.toml", "--out", "run", "--work-dir", "c.toml/x", status=2).stderr
    assert not (troupe.folder / "run").exists()
    troupe("run", "c.toml", "--out", "run")
    for command, victim in [("report", "run/campaign.db"), ("replay", "c.toml")]:
        assert "would replace" in troupe(command, "run", "--out", victim, status=2).stderr
    assert (troupe.folder / "c.toml").read_text() == BASE and len(troupe.rows("run")) == 2
    assert "no format by '.pdf'" in troupe("replay", "run", "--out", "a.pdf", status=2).stderr
    for name in ["a.htm", "a.trace"] * 2:
        troupe("replay", "run", "--out", name)
    assert (troupe.folder / "a.htm").read_text().startswith("<!doctype html>")
