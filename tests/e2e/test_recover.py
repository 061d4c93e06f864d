"""troupe recover."""
import heapq
import importlib
import json
import random
import re
import shutil
import subprocess
from statistics import mean, stdev

import pytest

from harness import ROOT


class Recovered:
    """Runs troupe recover, and checks what the schema of WfFormat 1.5 demands of its output."""

    def __init__(self, troupe, *traces):
        self.messages = troupe("recover", *traces, "--out", "out.json").stderr
        troupe("inspect", "out.json")
        self.file = json.loads((troupe.folder / "out.json").read_text())
        assert self.file["schemaVersion"] == "1.5" and self.file["name"]
        specification, execution = (self.file["workflow"][part] for part in ["specification", "execution"])
        assert execution["executedAt"] and execution["makespanInSeconds"] >= 0
        tasks = specification["tasks"]
        names = {task["id"]: task["name"] for task in tasks}
        files = {file["id"] for file in specification["files"] if file["sizeInBytes"] >= 0}
        assert all(re.fullmatch(r"[-\w.]+", name, re.ASCII) for name in [*names, *files])
        assert all(files.issuperset(task["inputFiles"] + task["outputFiles"]) for task in tasks)

        def edges(key):
            return {(names[other], task["name"]) for task in tasks for other in task.get(key, [])}

        self.tasks = set(names.values())
        self.edges = edges("parents")
        self.inferred = edges("inferredParents")
        assert {(parent, child) for child, parent in edges("children")} == self.edges
        self.measured = {names[task["id"]]: task for task in execution["tasks"]}
        self.runtimes = {name: task["runtimeInSeconds"] for name, task in self.measured.items()}


def recover(troupe, *texts):
    return Recovered(troupe, *(troupe.write(f"trace{i}", text) for i, text in enumerate(texts)))


def simulate(parents, runtimes, slots, delay_s=0):
    """A trace of 20 runs with times alone, on a first-in first-out queue."""
    luck = random.Random(1)
    rows = ["task,start,end,run"]
    for run in range(20):
        waiting, queue, running, done, now = list(parents), [], [], set(), 0
        while len(done) < len(parents):
            queue += [task for task in waiting if done.issuperset(parents[task])]
            waiting = [task for task in waiting if task not in queue]
            while queue and len(running) < slots:
                task, start = queue.pop(0), now + luck.uniform(0, delay_s)
                end = start + runtimes[task] * luck.gauss(1, 0.15)
                heapq.heappush(running, (end, task))
                rows.append(f"{task},{start:.6f},{end:.6f},{run}")
            now, task = heapq.heappop(running)
            done.add(task)
    return "\n".join(rows)


def test_a_reader_follows_the_last_writer_before_it(troupe):
    result = recover(troupe, """
        task,start,end,reads,writes
        early,0,1,f,
        first,0,2,,f;g
        one,2,3,f,
        second,3,4,g,f
        two,5,6,f;outside,
        """)
    assert result.edges == {("first", "one"), ("first", "second"), ("second", "two")}
    assert not result.inferred and "too little" not in result.messages


def test_a_file_read_before_it_is_written_gives_no_edge(troupe):
    result = recover(troupe, "task,start,end,reads,writes\na,0,1,g,f\nb,0,1,f,g\n")
    assert not result.edges and "give no edge" in result.messages


def test_runs_that_contradict_each_other_give_no_cycle(troupe):
    result = recover(troupe, "task,start,end,run\na,0,1,1\nb,1,2,1\nb,0,1,2\nc,1,2,2\nc,0,1,3\na,1,2,3\n")
    assert len(result.edges) == 2 and "break a cycle" in result.messages


@pytest.mark.parametrize("delay_s", [0, 1])
def test_times_alone_give_the_reduced_graph(troupe, delay_s):
    """The short `side` always precedes `join`, but is no parent; some workers never end last, but are."""
    workers = [f"w{i}" for i in range(30)]
    parents = {"root": [], "side": [], **{name: ["root"] for name in workers}, "join": [*workers, "root"]}
    runtimes = {"root": 20, "side": 5, "join": 10, **dict.fromkeys(workers, 60)}
    result = recover(troupe, simulate(parents, runtimes, 99, delay_s))
    assert result.inferred == result.edges == {e for w in workers for e in [("root", w), (w, "join")]}
    assert "too little" not in result.messages


def test_a_queue_is_not_a_dependency(troupe):
    workers = [f"w{i}" for i in range(24)]
    parents = {"root": [], **{name: ["root"] for name in workers}}
    result = recover(troupe, simulate(parents, dict.fromkeys(parents, 10), slots=4))
    assert result.edges == {("root", name) for name in workers}
    assert "waited for a slot" in result.messages


def test_the_order_of_a_queue_shows_each_pipeline(troupe):
    """24 pipelines of three steps share 4 slots, so a task never starts when its parent ends."""
    parents = {f"{step}{i}": [f"{before}{i}"] if before else []
               for before, step in [("", "a"), ("a", "b"), ("b", "c")] for i in range(24)}
    result = recover(troupe, simulate(parents, dict.fromkeys(parents, 10), slots=4))
    wanted = {(parent, child) for child in parents for parent in parents[child]}
    assert len(result.edges & wanted) >= 0.9 * max(len(wanted), len(result.edges))


def test_one_run_is_called_too_little(troupe):
    assert "one run is too little" in recover(troupe, "task,start,end\na,0,1\nb,1,2\n").messages


def test_runtimes_have_a_mean_a_spread_and_a_fit(troupe):
    header = "task,type,start,end,status,reads,writes\n"
    result = recover(
        troupe,
        header + "a,t,0,10,ok,x=100,\nb,t,0,1,failed,y=200,\nb,t,2,22,ok,y=200,\nc,t,,,cached,z=400,\n",
        header + "a,t,0,14,ok,x=100,\nb,t,0,24,ok,y=200,\nd,u,0,1,failed,,\n")
    assert result.runtimes == pytest.approx({"a": 12, "b": 22, "c": 42})
    assert result.measured["a"]["runtimeCV"] == pytest.approx(8 ** 0.5 / 12, abs=1e-4)
    assert [result.measured[task]["measurements"] for task in "abc"] == [2, 2, 0]
    assert result.file["recovery"]["runtimeFits"][0]["secondsPerInputByte"] == pytest.approx(0.1)
    assert "no runtime: 1 ('d')" in result.messages


def test_the_measured_spread_is_the_simulators_noise(troupe):
    recover(troupe, "task,start,end,run\na,0,80,1\na,0,100,2\na,0,120,3\n")
    troupe.write("c.toml", """
        [[experiment]]
        name = "e"
        kind = "simulate"
        workflow = "out.json"
        cloud = "ideal"
        autoscaler = { name = "fixed", vms = 1 }
        samples = 4000
        """)
    troupe("run", "c.toml", "--out", "run")
    makespans = [float(row["makespan_s"]) for row in troupe.rows("run")]
    assert (mean(makespans), stdev(makespans)) == pytest.approx((100, 20), abs=1.5)


@pytest.mark.parametrize("text", [
    "task,start,end,reads,writes\na,0,1.5,,f;g\nb,2,62,f;g,\n",
    '\ufeffMy runs;;;;\r\n;;;;\r\nTask;START;End;Reads;Writes\r\nb;2;62;"f; g";\r\na;0;1,5;;"f;g"\r\n',
    "Task\tStart time\tEnd time\tInputs\tOutputs\n"
    "a\t13.05.2025 23:59:00\t13.05.2025 23:59:01,5\t\tf\nb\t13.05.2025 23:59:02\t14.05.2025 00:00:02\tf\t\n",
    "task,start,end\na,5/12/25 11:59:00 PM,5/12/25 11:59:01.5 PM\n"
    "b,5/12/25 11:59:02 PM,5/13/25 12:00:02 AM\n",
    "task,start,end\na,2025-05-06T12:00:00+02:00,2025-05-06T10:00:01.5Z\n"
    "b,2025-05-06T10:00:02Z,2025-05-06T05:01:02-05:00\n",
    "task,start,end\na,1746525600000,1746525601500\nb,1746525602000,1746525662000\n",
    "task,start,end\na,1.746525600000e+09,1.746525601500e+09\nb,1.746525602000e+09,1.746525662000e+09\n",
    "task,start,end\na,9:00:00,9:00:01.5\nb,9:00:02,9:01:02\n",
])
def test_a_spreadsheet_saves_the_same_trace(troupe, text):
    result = recover(troupe, text)
    assert (result.edges, result.runtimes) == ({("a", "b")}, {"a": 1.5, "b": 60})


@pytest.mark.parametrize("text, cause", [
    ("task,reads,writes\na,f,g\n", "t.csv:1: the trace has no times: it needs the columns 'start' and 'end'"),
    ("task,start,end,type\na,,,t\n", "has no times"),
    ("task,start,end\na,0,1\nSee the notes\n", "t.csv:3: column 'start' is empty"),
    ("task,start,end\na,0,1\nb,1,3\nTotal,1,4\n", "this row sums the others"),
    ("task,start,ende\na,0,1\n", "no column 'end'"),
    ("task,start,end,reads,wirtes\na,0,1,,\n", "no column 'writes'"),
    ("task,start,end\na,0,1\nb,5,2\n", "t.csv:3: task 'b' ends 3.0 s before it starts"),
    ("task,start,end\na,0,soon\n", "t.csv:2: column 'end' is 'soon'"),
    ("task,start,end\na,0,2025-05-06T10:00:00\n", "other times in the file are seconds"),
    ("task,start,end\na,03/04/2025 10:00:00,04/04/2025 10:00:00\n", "the day or the month"),
    ("task,start,end\na,45783.4167,45783.4201\n", "day numbers"),
    ("task,start,end\na,1.74653E+12,1.74653E+12\n", "t.csv:2: column 'start' is '1.74653E+12': a spreadsheet has"),
    ("task;start;end;reads;writes\na;0;1;f;g;h\n", "t.csv:2: this row has 6 cells"),
    ("task_id\thash\tname\trealtime\n1\tab/c\tX\t1s\n", "needs 'submit' and 'duration'"),
    ("Dear diary\n", "not a trace"),
])
def test_a_bad_trace_is_refused_and_nothing_is_written(troupe, text, cause):
    troupe.write("t.csv", text)
    assert cause in troupe("recover", "t.csv", "--out", "out.json", status=2).stderr
    assert not (troupe.folder / "out.json").exists()


def test_what_a_trace_holds_in_vain_gets_one_warning(troupe):
    trace = ',task,start,end,cpus,reads,writes\n0,a,0,1,4,,"f,g"\n1,b,0,1,4,,h=5MB\n2,c,1,2,4,"f,g;h=5MB",\n'
    messages = recover(troupe, trace, trace).messages
    assert messages.count("not read: 1 ('cpus')") == 1
    assert messages.count("put ';' between files, and give sizes in whole bytes: 4 (first: 'f,g')") == 1


def test_a_task_that_ends_as_it_starts_has_not_waited_for_itself(troupe):
    result = recover(troupe, *10 * ["task,start,end\na,0,0\nb,1,5\n"])
    assert result.edges == {("a", "b")} and "warning" not in result.messages


def test_a_trace_is_never_overwritten(troupe):
    trace = troupe.write("t.csv", "task,start,end\na,0,1\n")
    troupe("recover", "t.csv", "--out", "./t.csv", status=2)
    assert trace.read_text() == "task,start,end\na,0,1\n"


def test_sacct_steps_arrays_requeues_and_queue_time(troupe):
    day = "2025-05-06T10"
    result = recover(troupe, f"""
        JobID|JobName|State|Eligible|Start|End|AllocCPUS
        7|prep|NODE_FAIL|{day}:00:00|{day}:00:00|{day}:00:05|1
        7|prep|COMPLETED|{day}:00:10|{day}:00:10|{day}:01:00|1
        7.batch|batch|COMPLETED|{day}:00:10|{day}:00:10|{day}:01:00|1
        8_0|work|COMPLETED|{day}:01:00|{day}:01:00|{day}:02:00|4
        8_1|work|COMPLETED|{day}:01:00|{day}:02:00|{day}:04:00|4
        8_[2-3]|work|PENDING|Unknown|Unknown|Unknown|4
        """)
    assert result.runtimes == {"prep": 50, "work_0": 60, "work_1": 120, "work_2": 90, "work_3": 90}
    assert result.edges == {("prep", "work_0"), ("prep", "work_1")}
    assert result.measured["work_1"]["coreCount"] == 4


def test_nextflow_retries_and_cached_tasks(troupe):
    header = "task_id\tname\tstatus\tsubmit\tduration\trealtime\n"
    trim = "1\tTRIM (s1)\t{}\t2025-05-06 10:00:00.000\t1m 1s\t1m\n"
    result = recover(troupe, header + trim.format("COMPLETED"), header + trim.format("CACHED") + (
        "2\tMAP (s1)\tFAILED\t2025-05-06 11:00:00.000\t2s\t1s\n"
        "3\tMAP (s1)\tCOMPLETED\t2025-05-06 11:00:03.000\t9.5s\t8.5s\n"))
    assert result.runtimes == {"TRIM (s1)": 60, "MAP (s1)": 8.5}
    assert result.measured["TRIM (s1)"]["measurements"] == 1
    assert result.edges == {("TRIM (s1)", "MAP (s1)")}


def test_every_corpus_trace_gives_a_workflow_or_its_cause(troupe, corpus):
    outcomes = {"execution-trace-raw": 2, "execution-trace-regular": 8, "ms-dial-trace": 3,
                "2024-10-14T123852": 2, "2025-05-06T112030": 7, "failed-trace": "no task finished",
                "slurm2sql-1": "no task finished", "greenalgorithms": "no Start column"}
    for trace in corpus.glob("traces/*/*"):
        outcome = outcomes.pop(trace.name.split(".")[0])
        if isinstance(outcome, str):
            assert outcome in troupe("recover", trace, status=2).stderr
        else:
            assert len(Recovered(troupe, trace).tasks) == outcome
    assert not outcomes


@pytest.mark.optimised
def test_the_simulators_traces_give_back_the_corpus(corpus, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools" / "bench")
    bench = importlib.import_module("recover")
    for name in ["dax/Montage_100.xml", "dax/Sipht_30.xml", "wfformat/1.5/sarek-dirt02-001.json"]:
        with bench.Rig() as rig:
            _, wanted, missed, baseless = bench.file_counts(rig, corpus / name).values()
        assert wanted > 30 and missed == baseless == 0
    precisions, recalls, errors = zip(*(bench.time_scores(corpus / f"dax/{family}_100.xml", 20, 0, bench.AMPLE_CORES)
                                        for family in bench.FAMILIES))
    assert mean(precisions) >= 0.8 and mean(recalls) >= 0.8
    assert max(map(abs, errors)) <= 0.03


@pytest.mark.skipif(not shutil.which("snakemake"), reason="snakemake is not installed")
@pytest.mark.optimised
def test_a_real_snakemake_pipeline_comes_back_as_its_dag(troupe):
    troupe.write("Snakefile", """
        rule all:
            input: "report", "piped"
        rule fetch:
            output: "raw/{s}"
            shell: "touch {output:q}"
        rule flaky:
            input: "raw/{s}"
            output: temp("clean/{s}")
            retries: 1
            shell: "mkdir tried && exit 1; touch {output:q}"
        rule merge:
            input: "clean/a", "clean/b c", "raw/a"
            output: "report"
            message: "merge"
            shell: "touch {output}"
        rule produce:
            input: "raw/a"
            output: pipe("stream")
            shell: "echo > {output}"
        rule consume:
            input: "stream"
            output: "piped"
            shell: "cat {input} > {output}"
        """)

    def snakemake(*options):
        return subprocess.run(["snakemake", *options], cwd=troupe.folder, check=True, capture_output=True,
                              text=True).stdout

    dag = snakemake("--dag")
    snakemake("--cores", "2", "--scheduler", "greedy")
    labels = dict(re.findall(r'(\d+)\[label = "([^"]*)"', dag))
    arrows = re.findall(r"(\d+) -> (\d+)", dag)
    names = {job: re.sub(r"\\n(\w+): (.*)", r" (\1=\2)", label) for job, label in labels.items()}
    # The picture shows a wildcard only on the job that brings it in.
    names.update({child: names[parent].replace("fetch", "flaky") for parent, child in arrows
                  if labels[child] == "flaky"})
    result = Recovered(troupe, max(troupe.folder.glob(".snakemake/log/*")))
    assert result.tasks == set(names.values())
    assert result.edges == {(names[parent], names[child]) for parent, child in arrows}
    assert not result.inferred and "tried again" in result.messages
