"""troupe recover on the logs of Snakemake, whose forms follow its logging.py and io/fmt.py."""
import shutil
import subprocess

import pytest

from harness import ROOT
from test_recover import Recovered, recover
from test_workflows import inspect

LOGS = ROOT / "tests/fixtures/snakemake"
CHAIN = {("a", "b"), ("b", "c")}


def log(name):
    return (LOGS / f"snakemake{name}.log").read_text()


def test_the_jobs_of_a_group_share_its_time(troupe):
    assert recover(troupe, log("9-group")).runtimes == {"a": 50, "b": 50, "c": 60}
    assert inspect(troupe, "out.json")["critical_path_s"] == 160


def test_a_failed_group_is_not_started_again_by_its_error(troupe):
    started = log("9-group").split("[Mon Jan  4 10:01:40 2027]")[0]
    error = ("[Mon Jan  4 10:00:00 2027]\n    message: it failed\n    jobs:\n        rule a:\n            jobid: 2\n"
             "            output: a.txt\n        rule b:\n            jobid: 1\n            output: b.txt\n")
    result = recover(troupe, started + error + log("9-group").split("\n", 1)[1])
    assert result.runtimes == {"a": 50, "b": 50, "c": 60}
    assert "tried again" in result.messages and ": 2 (" in result.messages.split("tried again")[1].splitlines()[0]


@pytest.mark.parametrize("note", ["access: sequential", "nodelocal", "before update", "only provide storage uri",
                                  "access: random, retrieve from storage", "pipe, send to storage"])
def test_a_note_after_a_file_is_no_part_of_its_name(troupe, note):
    text = log("9-annotation").replace("b.txt (access: sequential)", f"x ({note}), b.txt ({note}), y (1), z (2)")
    result = recover(troupe, text)
    assert result.edges == CHAIN
    assert len(result.file["workflow"]["specification"]["files"]) == 6


def test_an_access_pattern_loses_no_edge(troupe):
    assert recover(troupe, log("9-annotation")).edges == CHAIN


def test_jobs_with_a_message_have_their_rule_as_type(troupe):
    recover(troupe, log("9-messages"))
    assert "sort" in str(inspect(troupe, "out.json")["types"]) and len(inspect(troupe, "out.json")["types"]) == 1


@pytest.mark.parametrize("message", ["Sorting\n\nsample", "\n    Sorting\n\n    sample", "Sorting\nsample"])
def test_a_message_of_several_lines_reads_as_one(troupe, message):
    one_line = log("9-messages").replace("B.bam", "B.bam; Input files updated by another job: A.bam")
    result = recover(troupe, one_line.replace("Sorting sample", message))
    assert result.runtimes == {"Sorting sample A": 10, "Sorting sample B": 20}
    assert result.edges == {("Sorting sample A", "Sorting sample B")} and not result.inferred


def test_a_run_that_was_cut_short_ends_where_the_next_begins(troupe):
    result = recover(troupe, log("-two-runs"))
    assert result.runtimes == {"fetch": 15, "sum": 20}
    assert "2 runs" in result.messages
    assert result.file["workflow"]["execution"]["makespanInSeconds"] <= 40


def test_a_snakemake_that_only_runs_a_job_starts_no_new_run(troupe):
    first_run = log("-two-runs").split("Building DAG of jobs...\n")[2]
    result = recover(troupe, first_run.replace("Submitted job", "Building DAG of jobs...\nSubmitted job"))
    assert result.runtimes == {"fetch": 20, "sum": 20}
    assert result.file["workflow"]["execution"]["makespanInSeconds"] == 40


@pytest.mark.skipif(not shutil.which("snakemake"), reason="snakemake is not installed")
def test_real_messages_of_several_lines(troupe):
    troupe.write("Snakefile", r"""
        rule second:
            input: "a"
            output: "b"
            message: "\n  Making\n\nb from a\n"
            shell: "touch b"
        rule first:
            output: "a"
            message: "Making\n\nrule x:\n"
            shell: "touch a"
        """)
    subprocess.run(["snakemake", "--cores", "1", "--scheduler", "greedy"], cwd=troupe.folder, check=True,
                   capture_output=True)
    result = Recovered(troupe, *troupe.folder.glob(".snakemake/log/*"))
    assert result.edges == {("Making rule x:", "Making b from a")} and not result.inferred
