#!/usr/bin/env python3
"""Measures how Troupe runs users' programs, beside xargs and GNU parallel."""
import csv
import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from rig import Rig, Table, Usage, main

TRUE = 'command = ["/bin/true"]\n'


def campaign(settings: str, nodes: int = 0) -> str:
    return f'dispatch.min_nodes = {nodes}\n[[experiment]]\nname = "e"\nkind = "command"\n{settings}\n'


def sleeper(startup_s: float) -> str:
    """A chunked program that only sleeps: 10 µs a sample, over the node's $SPEED."""
    script = f'exec sleep $(awk "BEGIN {{ print {startup_s} + {{count}} * 1e-5 / ${{SPEED:-1}} }}")'
    return f'command = {json.dumps(["sh", "-c", script])}\nchunk_size = "adaptive"\n'


def on_nodes(rig: Rig, speeds: Sequence[int], slots: int = 1,
             command: Sequence[object] = ("run", "c.toml")) -> list[Usage]:
    """Runs to the end on joined nodes. The coordinator's usage comes first."""
    coordinator = rig.coordinate(command=command)
    nodes = [rig.join(f"node{number}", slots, SPEED=str(speed)) for number, speed in enumerate(speeds)]
    return [process.finish() for process in (coordinator, *nodes)]


def launches() -> Table:
    """One process a sample: `/bin/true x` on two slots, median of three"""
    count = 10_000

    def peer(command: str) -> float:
        began = time.monotonic()
        subprocess.run(command.split(), input=b"x\n" * count, check=True)
        return count / (time.monotonic() - began)

    def troupe(joined: bool) -> float:
        # The peers pass their line of input as an argument, and only with one does `true` load the locale.
        with Rig(campaign(f'command = ["/bin/true", "x"]\nsamples = {count}')) as rig:
            return count / (on_nodes(rig, [1], 2)[0] if joined else rig.run("--slots", 2)).wall_s

    runners: dict[str, Callable[[], float]] = {"`xargs -P2`": lambda: peer("xargs -P2 -n1 /bin/true"),
                                               "Troupe": lambda: troupe(False),
                                               "Troupe, through a joined node": lambda: troupe(True)}
    if shutil.which("parallel"):
        # It starts a shell for each job. Left alone, it would choose the user's, which may be slow to start.
        runners["GNU `parallel -j2`"] = lambda: peer("env PARALLEL_SHELL=/bin/sh parallel --plain -j2 /bin/true")
    rounds = [[measure() for measure in runners.values()] for _ in range(3)]
    rates = [statistics.median(column) for column in zip(*rounds)]
    yield "Runner", "Processes a second", "Against xargs"
    for name, rate in zip(runners, rates):
        yield name, f"{rate:,.0f}", f"{rate / rates[0]:.2f}×"


def footprint() -> Table:
    """Start-up and memory with users' programs"""
    yield "Measure", "Result"
    delays_s = []
    # A `reduce` command starts only once its cell's results are on disk.
    with Rig(campaign(TRUE + 'reduce = ["date", "+%s.%N"]')) as rig:
        for _ in range(9):
            began = time.time()
            rig.measure("run", "c.toml", "--out", began)
            delays_s.append(float(rig.output("logs", began, "--raw")) - began)
    yield "From start to the first stored result", f"{1000 * statistics.median(delays_s):.0f} ms"

    with Rig(campaign(TRUE, nodes=2)) as rig:
        idle = [rig.coordinate(), rig.join("node", 2)]
        time.sleep(1)
        lines = [line.split() for each in idle
                 for line in Path(f"/proc/{each.pid}/smaps_rollup").read_text().splitlines()]
    pss, rss = (sum(int(line[1]) for line in lines if line[0] == name) / 1e3 for name in ("Pss:", "Rss:"))
    yield "An idle coordinator and node", f"{pss:.0f} MB; {rss:.0f} MB counting shared pages twice"

    with Rig(campaign('command = ["sh", "-c", "(echo; cat in) > out"]\ninputs = ["in"]\noutputs = ["out"]')) as rig:
        with (rig.folder / "in").open("wb") as file:
            file.writelines([os.urandom(1_000_000)] * 2000)
        usages = on_nodes(rig, [1])
        assert next(rig.folder.glob("run/outputs/e/*/0/out")).stat().st_size == 2_000_000_001
    peaks_mb = sum(usage.peak_mb for usage in usages)
    yield "2 GB to a joined node and 2 GB back", f"{usages[0].wall_s:.0f} s; their peaks add up to {peaks_mb:.0f} MB"


def adaptive() -> Table:
    """Adaptive chunks of 10 µs samples"""
    yield "Fleet", "Start-up", "Samples", "Time", "Against one perfect chunk a slot"
    for slots in (2, 8):
        with Rig(campaign(sleeper(0.5) + "samples = 10_000_000")) as rig:
            seconds = rig.run("--slots", slots).wall_s
        yield f"{slots} slots", "0.5 s", "10,000,000", f"{seconds:.1f} s", f"{seconds / (0.5 + 100 / slots):.3f}×"
    with Rig(campaign(sleeper(0.5) + "samples = 1_000_000\nsweep.n = { from = 1, to = 24 }")) as rig:
        seconds = rig.run("--slots", 8).wall_s
    yield "8 slots", "0.5 s", "24 cells of 1,000,000", f"{seconds:.1f} s", f"{seconds / (3 * 10.5):.3f}×"
    for startup_s in (0, 0.5):
        with Rig(campaign(sleeper(startup_s) + "samples = 33_000_000", nodes=3)) as rig:
            seconds = on_nodes(rig, [1, 2, 8])[0].wall_s
        yield "Speeds 1:2:8", f"{startup_s} s", "33,000,000", f"{seconds:.1f} s", f"{seconds / (30 + startup_s):.3f}×"


def deadline() -> Table:
    """A deadline of 20 s on two slots"""
    yield "Campaign", "Time", "Share of the samples that could fit"
    for name, settings, could_fit in (
            ("Four cells of 0.1 s processes", 'command = ["sleep", "0.1"]\nsweep.n = [1, 2, 3, 4]\n', 2 * 20 / 0.1),
            ("Adaptive chunks with 0.2 s of start-up", sleeper(0.2), 2 * (20 - 0.2) / 1e-5),
            ("Eight cells of those", sleeper(0.2) + "sweep.n = { from = 1, to = 8 }\n", (2 * 20 - 8 * 0.2) / 1e-5)):
        with Rig(campaign(settings + "deadline = 20")) as rig:
            seconds = rig.run("--slots", 2).wall_s
            yield name, f"{seconds:.2f} s", f"{rig.status()['samples_done'] / could_fit:.1%}"


def plans() -> Table:
    """Plans for 50 Montage tasks, scaled to 20 s and emulated on three nodes"""
    scenario = ('[[experiment]]\nname = "e"\nworkflow = "flow.json"\ncloud = "tiered"\nsamples = 1\n'
                'autoscaler = { name = "fixed", vms = { small = 1, medium = 1, large = 1 } }\n')
    yield "Plan", "Measured makespan", "Against the plan"
    for name, settings in (("HEFT", 'kind = "simulate"\nscheduler = "heft"'),
                           ("Learned", 'kind = "train"\nmdp = "reassign"\nepisodes = 2000')):
        with Rig(scenario + settings) as rig:
            (rig.folder / "flow.json").write_text(rig.output("generate", "montage:50"))
            rig.measure("run", "c.toml", "--out", "simulated")
            rig.measure("replay", "simulated", "--out", "plan.json")
            scale = 20 / json.loads((rig.folder / "plan.json").read_text())["metrics"]["makespan_s"]
            on_nodes(rig, [1, 1, 1], command=("execute", "flow.json", "--plan", "plan.json", "--emulate", scale))
            trace = csv.DictReader((rig.folder / "run/trace.csv").read_text().splitlines())
        measured_s = max(float(row["end"]) for row in trace)
        yield name, f"{measured_s:.2f} s", f"{measured_s / 20 - 1:+.1%}"


if __name__ == "__main__":
    main(__doc__, [launches, footprint, adaptive, deadline, plans])
