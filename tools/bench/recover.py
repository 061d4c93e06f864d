#!/usr/bin/env python3
"""Measures how well troupe recover rebuilds the workflows in $TROUPE_CORPUS from the simulator's traces of
them. Prints Markdown tables."""
import csv
import io
import json
import random
import re
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import fmean

from rig import CORPUS, Rig, Table, main

FAMILIES = ["Montage", "CyberShake", "Inspiral", "Sipht", "Epigenomics"]
CLOUD = 'noise = 0.15\n[[type]]\nname = "vm"\nprice_per_hour = 1\ncores = {}\n'
AMPLE_CORES = 1024  # Also the most that one VM may have.
RECOVERED = "recovered.json"

Row = dict[str, str]
Edges = set[tuple[str, str]]


def corpus(name: str) -> Path:
    if not CORPUS:
        raise SystemExit("skipped: TROUPE_CORPUS is not set")
    return CORPUS / name


def parse_csv(text: str) -> list[Row]:
    csv.field_size_limit(1 << 30)
    return list(csv.DictReader(io.StringIO(text)))


def run(rig: Rig, workflow: Path | str, settings: str) -> None:
    (rig.folder / "c.toml").write_text(f'[[experiment]]\nname = "e"\nworkflow = "{workflow}"\n{settings}\n')
    rig.run()


def simulate(rig: Rig, workflow: Path | str, samples: int, cores: int = AMPLE_CORES,
             scheduler: str = "fcfs") -> None:
    (rig.folder / "cloud.toml").write_text(CLOUD.format(min(cores, AMPLE_CORES)))
    vms = max(cores // AMPLE_CORES, 1)
    run(rig, workflow, f'kind = "simulate"\ncloud = "cloud.toml"\nscheduler = "{scheduler}"\nsamples = {samples}\n'
                       f'default_runtime = 1\nautoscaler = {{ name = "fixed", vms = {vms} }}')


def mean_result(rig: Rig, metric: str) -> float:
    return fmean(float(row[metric]) for row in parse_csv(rig.output("results", "run")))


@cache
def traces_of(workflow: Path, runs: int, cores: int, scheduler: str = "fcfs") -> list[list[Row]]:
    with Rig() as rig:
        simulate(rig, workflow, runs, cores, scheduler)
        return [parse_csv(rig.output("replay", "run", "--sample", run, "--format", "trace")) for run in range(runs)]


def true_edges(rig: Rig, workflow: Path) -> Edges:
    picture = rig.output("inspect", workflow, "--dot")
    names = dict(re.findall(r'^  (\d+) \[label="([^"\\]*)', picture, re.MULTILINE))
    return {(names[parent], names[child]) for parent, child in re.findall(r"(\d+) -> (\d+)", picture)}


def reduced(edges: Edges) -> Edges:
    @cache
    def indirect_ancestors(task: str) -> set[str]:
        parents = {parent for parent, child in edges if child == task}
        return {above for above, below in edges if below in parents}.union(*map(indirect_ancestors, parents))

    return {(parent, child) for parent, child in edges if parent not in indirect_ancestors(child)}


def recover(rig: Rig, rows: list[Row]) -> Edges:
    """Leaves the workflow in the rig as RECOVERED."""
    with (rig.folder / "trace.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    rig.measure("recover", "trace.csv", "--out", RECOVERED)
    tasks = json.loads((rig.folder / RECOVERED).read_text())["workflow"]["specification"]["tasks"]
    names = {task["id"]: task["name"] for task in tasks}
    return {(names[parent], task["name"]) for task in tasks for parent in task["parents"]}


def recover_from_times(rig: Rig, workflow: Path, runs: int, delay_s: float, cores: int,
                       scheduler: str = "fcfs") -> Edges:
    """With shuffled names and rows, and no types. A delay shifts a task and, with it, all below it."""
    luck = random.Random(1)
    edges = true_edges(rig, workflow)
    traces = traces_of(workflow, runs, cores, scheduler)
    names = [row["task"] for row in traces[0]]
    alias = {name: f"t{number}" for number, name in enumerate(luck.sample(names, len(names)))}
    rows = []
    for trace in traces:
        ends: dict[str, float] = {}
        for row in sorted(trace, key=lambda row: float(row["start"])):
            start = float(row["start"])
            runtime_s = float(row["end"]) - start
            if delay_s > 0:
                ready = max((ends[parent] for parent, child in edges if child == row["task"]), default=0)
                start = ready + luck.uniform(0, delay_s)
            ends[row["task"]] = start + runtime_s
            rows.append({"task": alias[row["task"]], "start": f"{start:.6f}", "end": f"{start + runtime_s:.6f}",
                         "run": row["run"]})
    luck.shuffle(rows)
    found = recover(rig, rows)
    name_of = {short: name for name, short in alias.items()}
    return {(name_of[parent], name_of[child]) for parent, child in found}


def file_counts(rig: Rig, workflow: Path) -> Counter[str]:
    def named(row: Row, column: str) -> set[str]:
        return {part.rpartition("=")[0] for part in row[column].split(";") if part}

    trace = traces_of(workflow, 1, AMPLE_CORES)[0]
    reads, writes = ({row["task"]: named(row, column) for row in trace} for column in ["reads", "writes"])
    writers = Counter(file for written in writes.values() for file in written)
    if not writers:
        return Counter()
    wanted = {(parent, child) for parent, child in true_edges(rig, workflow)
              if any(writers[file] == 1 for file in writes[parent] & reads[child])}
    found = recover(rig, trace)
    return Counter({"Workflows with file names": 1,
                    "Declared edges that carry a file with one writer": len(wanted),
                    "Of those, missed": len(wanted - found),
                    "Recovered edges with no shared file": sum(not writes[p] & reads[c] for p, c in found)})


def time_scores(workflow: Path, runs: int, delay_s: float, cores: int,
                scheduler: str = "fcfs") -> tuple[float, float, float]:
    """Precision, recall, and the relative error of the mean makespan on ample cores."""
    with Rig() as rig:
        wanted = reduced(true_edges(rig, workflow))
        found = recover_from_times(rig, workflow, runs, delay_s, cores, scheduler)
        makespans_s = []
        for each in (rig.folder / RECOVERED, workflow):
            simulate(rig, each, 2000)
            makespans_s.append(mean_result(rig, "makespan_s"))
    return len(found & wanted) / len(found), len(found & wanted) / len(wanted), makespans_s[0] / makespans_s[1] - 1


def scale() -> Table:
    """CPU time and peak memory to recover 100,000 tasks"""
    yield "Workflow", "1 run, file names", "1 run, times", "10 runs, times"
    for workflow, cores in [("montage:100000", 51_200), ("epigenomics:100000", 51_200), ("sipht:100000", 64)]:
        with Rig() as rig:
            simulate(rig, workflow, 10, cores)
            for sample in reversed(range(10)):
                rig.measure("replay", "run", "--sample", sample, "--format", "trace", "--out", "files.csv")
                with (rig.folder / "files.csv").open() as full, (rig.folder / f"{sample}.csv").open("w") as bare:
                    bare.writelines(",".join(line.split(",")[:3]) + "\n" for line in full)
            usages = [rig.measure("recover", *traces)
                      for traces in (["files.csv"], ["0.csv"], [f"{sample}.csv" for sample in range(10)])]
        yield f"`{workflow}` on {cores:,} cores", *(f"{use.cpu_s:.1f} s, {use.peak_mb:.0f} MB" for use in usages)


def files() -> Table:
    """Edges from one run with file names"""
    totals: Counter[str] = Counter()
    with Rig() as rig:
        for expected in parse_csv(corpus("expected.csv").read_text()):
            if expected["critical_path_s"]:
                totals.update(file_counts(rig, corpus(expected["file"])))
    yield "What", "Count"
    yield from ((name, f"{count:,}") for name, count in totals.items())


def times() -> Table:
    """Edges from times alone: precision, recall, and the error of the mean makespan"""
    yield "Trace", *FAMILIES, "Mean"
    for name, runs, delay_s, cores, scheduler in [("20 runs", 20, 0, AMPLE_CORES, "fcfs"),
                                                  ("20 runs, up to 1 s of launch delay", 20, 1, AMPLE_CORES, "fcfs"),
                                                  ("1 run", 1, 0, AMPLE_CORES, "fcfs"),
                                                  ("1 run, up to 1 s of launch delay", 1, 1, AMPLE_CORES, "fcfs"),
                                                  ("20 runs queued on 8 cores", 20, 0, 8, "fcfs"),
                                                  ("The same, queued by priority", 20, 0, 8, "rank")]:
        scores = [time_scores(corpus(f"dax/{family}_100.xml"), runs, delay_s, cores, scheduler) for family in FAMILIES]
        averages = [fmean(abs(score[column]) for score in scores) for column in range(3)]
        yield (name, *("{:.2f}, {:.2f}, {:+.1%}".format(*score) for score in scores),
               "{:.2f}, {:.2f}, {:.1%}".format(*averages))


def recorded() -> Table:
    """Edges from the times of 20 runs, for recorded workflows that the method was not tuned on"""
    yield "Workflow", "Ample cores", "Queued on 8 cores"
    for name in ["1000genome-chameleon-2ch-100k", "blast-chameleon-small", "cycles-chameleon-1l-1c-9p",
                 "methylseq-dirt02", "montage-chameleon-dss-05d", "seismology-chameleon-100p",
                 "soykb-chameleon-10fastq-10ch", "srasearch-chameleon-10a"]:
        scores = [time_scores(corpus(f"wfformat/1.5/{name}-001.json"), 20, 0, cores) for cores in (AMPLE_CORES, 8)]
        yield name, *("{:.2f}, {:.2f}, {:+.1%}".format(*score) for score in scores)


def training() -> Table:
    """The objective on the true graph, as the mean of 3 trainings"""
    scenario = 'cloud = "tiered"\nruntime_scale = 10\nsamples = 1000\n'

    def objective(rig: Rig, trained_on: Path, tested_on: Path) -> float:
        run(rig, trained_on, scenario + 'kind = "train"\nepisodes = 100_000\nrepetitions = 3')
        policies = [f"policy{repetition}.json" for repetition in range(3)]
        for repetition, policy in enumerate(policies):
            rig.measure("export", "run", "--where", f"repetition={repetition}", "--out", policy)
        run(rig, tested_on,
            f'{scenario}kind = "simulate"\n'
            f'sweep.autoscaler = [{{ name = "learned", policy = {json.dumps(policies)} }}]')
        return mean_result(rig, "objective")

    yield "Workflow", "Trained on it", "Trained on the recovered graph", "Loss"
    for family in FAMILIES:
        workflow = corpus(f"dax/{family}_100.xml")
        with Rig() as rig:
            recover_from_times(rig, workflow, 20, 0, AMPLE_CORES)
            true, ours = (objective(rig, each, workflow) for each in (workflow, rig.folder / RECOVERED))
        yield family, f"{true:.3f}", f"{ours:.3f}", f"{ours / true - 1:+.1%}"


if __name__ == "__main__":
    # A child's peak memory starts at this process's, so the table that measures it goes first.
    main(__doc__, [scale, files, times, recorded, training])
