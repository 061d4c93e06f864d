"""`troupe execute`: a workflow's real commands, in a plan's order."""
import csv
import io
import json

import pytest

from harness import wait_for
from programs import coordinate, files_under, join, lines_of

PLAN = "task,vm,start_s,end_s\nsplit,0,0,1\nupper,0,1,2\nreverse,1,1,2\ncount,1,2,3\njoin,0,3,4\n"


def write_diamond(troupe, before_reverse=":"):
    """split feeds upper and reverse, which feed join. count stands alone, but follows reverse on its VM."""
    tasks = [("split", [], ["words.txt"], ["parts/a", "parts/b"],
              "head -1 words.txt > parts/a; tail -1 words.txt > parts/b"),
             ("count", [], ["words.txt"], ["n"], "wc -l < words.txt > n"),
             ("upper", ["split"], ["parts/a"], ["A"], "tr a-z A-Z < parts/a > A"),
             ("reverse", ["split"], ["parts/b"], ["B"], before_reverse + "; rev parts/b > B"),
             ("join", ["upper", "reverse"], ["A", "B"], ["all"], "cat A B > all; ls >&2")]
    troupe.write("flow/words.txt", "alpha\nbeta\n")
    troupe.write("plan.csv", PLAN)
    troupe.write("flow/flow.json", json.dumps({"name": "diamond", "schemaVersion": "1.5", "workflow": {
        "specification": {
            "tasks": [{"name": name, "id": name, "parents": parents, "children": [],
                       "inputFiles": reads, "outputFiles": writes}
                      for name, parents, reads, writes, _ in tasks],
            "files": [{"id": name, "sizeInBytes": 1}
                      for name in ("words.txt", "parts/a", "parts/b", "n", "A", "B", "all")]},
        "execution": {"tasks": [
            {"id": name, "runtimeInSeconds": 1,
             "command": {"program": "sh", "arguments": ["-c", f"echo {name} $NODE >> {troupe.folder}/ran; {script}"]}}
            for name, *_, script in tasks]}}}))


def outputs(troupe):
    return files_under(next(troupe.folder.glob("run/outputs/execute/*")))


def table(text):
    return {row["task"]: row for row in csv.DictReader(io.StringIO(text))}


RIGHT_FILES = {"split/parts/a": "alpha\n", "split/parts/b": "beta\n", "upper/A": "ALPHA\n", "reverse/B": "ateb\n",
               "count/n": "2\n", "join/all": "ALPHA\nateb\n"}
EXECUTE = ("execute", "flow/flow.json", "--plan", "plan.csv")


def test_an_edited_program_in_place_is_refused(troupe):
    check = troupe.write("check", "#!/bin/sh\ntrue\n", executable=True)
    write_diamond(troupe, str(check))
    troupe(*EXECUTE, "--out", "run")
    check.write_text("#!/bin/sh\n")
    assert f"'{check}' has changed" in troupe(*EXECUTE, "--out", "run", status=2).stderr


def test_files_pass_between_tasks_and_the_trace_gives_the_graph_back(troupe):
    write_diamond(troupe)
    times = table(troupe(*EXECUTE, "--out", "run").stdout)
    assert outputs(troupe) == RIGHT_FILES
    assert float(times["count"]["start_s"]) >= float(times["reverse"]["end_s"]) > 0
    assert troupe("logs", "run", "--where", "task=join", "--raw").stdout.split() == ["A", "B", "all"]
    troupe("recover", "run/trace.csv", "--out", "back.json")
    recovered = json.loads(troupe("inspect", "back.json", "--json").stdout)
    assert (recovered["tasks"], recovered["edges"]) == (5, 4)


def test_each_vm_has_its_node_and_a_lost_node_s_tasks_move(troupe):
    write_diamond(troupe, f"mkdir {troupe.folder}/hung && sleep 100")
    coordinator = coordinate(troupe, *EXECUTE)
    nodes = {name: join(troupe, name) for name in ("one", "two")}
    wait_for((troupe.folder / "hung").exists, "the task that hangs")
    first = dict(line.split() for line in lines_of(troupe.folder / "ran"))
    assert first["split"] != first["reverse"]
    nodes[first["reverse"]].kill()
    assert coordinator.wait(60) == 0, coordinator.log.read_text()
    assert outputs(troupe) == RIGHT_FILES
    assert {line.split()[1] for line in lines_of(troupe.folder / "ran")[3:]} == {first["split"]}
    assert (troupe.folder / "run/trace.csv").read_text().count("failed") == 1


def test_a_failed_task_holds_back_only_what_needs_it_until_resume(troupe):
    write_diamond(troupe, f"test -e {troupe.folder}/mended || exit 3")
    done = troupe(*EXECUTE, "--out", "run", "--retries", 0, status=1)
    assert "task = reverse" in done.stderr and "exit status 3" in done.stderr
    assert [name for name, row in table(done.stdout).items() if not row["end_s"]] == ["reverse", "join"]
    (troupe.folder / "mended").touch()
    (troupe.folder / "flow/words.txt").unlink()
    assert all(row["end_s"] for row in table(troupe("resume", "run", "--retry-failed").stdout).values())
    assert outputs(troupe) == RIGHT_FILES and len(lines_of(troupe.folder / "ran")) == 6


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_simulated_plan_is_emulated(troupe, form):
    troupe.write("flow.json", troupe("generate", "montage:25").stdout)
    troupe.write("c.toml", """
        [[experiment]]
        name = "heft"
        kind = "simulate"
        workflow = "flow.json"
        cloud = "ec2"
        scheduler = "heft"
        autoscaler = { name = "fixed", type = "m6i.large", vms = 2 }
        samples = 1""")
    troupe("run", "c.toml", "--out", "simulated")
    makespan_s = float(troupe.rows("simulated")[0]["makespan_s"])
    troupe.write("plan", troupe("replay", "simulated", "--sample", 0, "--format", form).stdout)
    rows = table(troupe("execute", "flow.json", "--plan", "plan", "--emulate", 0.5 / makespan_s).stdout).values()
    assert len(rows) == 25 and max(float(row["planned_end_s"]) for row in rows) == pytest.approx(0.5, abs=0.01)
    assert all(float(row["end_s"]) > float(row["planned_end_s"]) - 0.05 for row in rows)


@pytest.mark.parametrize("plan, cause", [
    (PLAN + "other,0,5,6\n", "plan.csv:7: task 'other' is not in the workflow"),
    (PLAN + "join,0,5,6\n", "in the plan twice"),
    (PLAN.replace("count,1,2,3\n", ""), "lacks task 'count'"),
    (PLAN.replace("join,0,3,4", "join,0,0,1"), "starts before its parent"),
    ('{"version": 2, "tasks": []}', "newer Troupe"),
])
def test_a_plan_that_does_not_fit_is_refused(troupe, plan, cause):
    write_diamond(troupe)
    troupe.write("plan.csv", plan)
    assert cause in troupe(*EXECUTE, status=2).stderr
    assert not (troupe.folder / "runs").exists()
