#!/usr/bin/env python3
"""Measures the simulator's CPU time per task through `troupe run`, start-up and storage included.

Prints Markdown tables. The comparisons with SimGrid need build/simgrid_peer and TROUPE_CORPUS.
"""
import json
import subprocess
from collections.abc import Callable
from statistics import median

from rig import BINARY, CORPUS, Rig, Table, Usage, main

PEER = BINARY.with_name("simgrid_peer")
TURNS = 7  # Two things that are compared run in turns, so that both meet the same machine. Medians count.

FILES = ["Montage_100", "CyberShake_100", "Epigenomics_100", "Inspiral_100", "Sipht_100",
         "Montage_1000", "CyberShake_1000", "Epigenomics_997", "Inspiral_1000"]
FAMILIES = ["montage", "cybershake", "epigenomics", "inspiral", "sipht"]
STORE_MB_PER_S = 100
SIXTEEN_VMS = "autoscaler = { name = 'fixed', vms = 16 }\nscheduler = 'fcfs'"
IDEAL = f"cloud = 'ideal'\n{SIXTEEN_VMS}"
SHARED_LINK = f"cloud = {{ name = 'ideal', store_bandwidth_mb_per_s = {STORE_MB_PER_S} }}\n{SIXTEEN_VMS}"


def run(experiment: str) -> Usage:
    with Rig(f"[[experiment]]\nname = 'bench'\n{experiment}\n") as rig:
        return rig.run("--slots", 1)


def simulate(workflow: str, settings: str, samples: int) -> Usage:
    return run(f"kind = 'simulate'\nworkflow = '{workflow}'\nsamples = {samples}\n{settings}")


def count_tasks(workflow: str) -> int:
    return int(json.loads(subprocess.check_output([BINARY, "inspect", workflow, "--json"]))["tasks"])


def simulating_ns(workflow: str, settings: str, tasks_in_all: float) -> float:
    tasks = count_tasks(workflow)
    samples = max(1, int(tasks_in_all / tasks))
    return simulate(workflow, settings, samples).cpu_s * 1e9 / (samples * tasks)


def training_ns(workflow: str, tasks_in_all: float) -> float:
    """Per task of the training episodes. Validation counts as their overhead."""
    tasks = count_tasks(workflow)
    episodes = max(1, int(tasks_in_all / tasks))
    usage = run(f"kind = 'train'\nworkflow = '{workflow}'\ncloud = 'tiered'\nruntime_scale = 10\n"
                f"learner = 'q-learning'\nepisodes = {episodes}\nsamples = 1")
    return usage.cpu_s * 1e9 / (episodes * tasks)


def simgrid_ns(workflow: str, options: list[str]) -> float:
    """From a run of at least 0.1 s."""
    tasks = count_tasks(workflow)
    episodes = 1
    while True:
        printed = subprocess.check_output([PEER, workflow, "16", str(episodes), *options])
        ns_per_task = float(json.loads(printed)["cpu_ns_per_task"])
        if ns_per_task * tasks * episodes >= 1e8:
            return ns_per_task
        episodes = max(2 * episodes, int(2e8 / (ns_per_task * tasks)))


def check_same_episode(workflow: str, settings: str, options: list[str]) -> None:
    """Stops the benchmark unless Troupe and SimGrid reach the same makespan, within 1%."""
    with Rig(f"[[experiment]]\nname = 'a'\nkind = 'simulate'\nworkflow = '{workflow}'\nsamples = 1\n{settings}") as rig:
        rig.run("--slots", 1)
        ours_s = json.loads(rig.output("results", "run", "--format", "jsonl"))["makespan_s"]
    theirs_s = json.loads(subprocess.check_output([PEER, workflow, "16", "1", *options]))["makespan_s"]
    if abs(ours_s / theirs_s - 1) > 0.01:
        raise SystemExit(f"{workflow} takes {ours_s} s in Troupe, but {theirs_s} s in SimGrid")


def beside_simgrid(ours: Callable[[str], float], peers: dict[str, list[str]], settings: str | None = None) -> Table:
    """`peers` gives a title and the peer's options for each way to run SimGrid.

    With Troupe's `settings`, the first of those ways must play the same episode.
    """
    if not CORPUS or not PEER.exists():
        print("Skipped: needs TROUPE_CORPUS, and libsimgrid-dev at build time.")
        return
    yield ["Workflow", "Troupe, ns per task", *(heading for title in peers for heading in (title, "Ratio"))]
    for name in FILES:
        path = f"{CORPUS}/dax/{name}.xml"
        if settings:
            check_same_episode(path, settings, next(iter(peers.values())))
        turns = [[ours(path), *(simgrid_ns(path, options) for options in peers.values())] for _ in range(TURNS)]
        row = [name, f"{median(turn[0] for turn in turns):.1f}"]
        for peer in range(1, len(peers) + 1):
            row += [f"{median(turn[peer] for turn in turns):,.0f}",
                    f"{median(turn[peer] / turn[0] for turn in turns):.0f}×"]
        yield row


def compute() -> Table:
    """Compute only: `ideal`, 16 VMs, `fcfs`"""
    return beside_simgrid(lambda path: simulating_ns(path, IDEAL, 4e7), {"SimGrid": []}, IDEAL)


def training() -> Table:
    """Training on `tiered`, beside SimGrid's compute-only episodes"""
    return beside_simgrid(lambda path: training_ns(path, 2e7), {"SimGrid": []})


def transfers() -> Table:
    """With transfers over one shared link. Troupe fetches a task's files in one flow"""
    peers = {"SimGrid, a flow per task": [str(STORE_MB_PER_S)], "A flow per file": [str(STORE_MB_PER_S), "per-file"]}
    return beside_simgrid(lambda path: simulating_ns(path, SHARED_LINK, 1.5e7), peers, SHARED_LINK)


def growth() -> Table:
    """Each policy from 1,000 to 10,000 tasks on `ec2`, without loading, for the family where its cost grows most"""
    one_type = "type = 'c6i.2xlarge'"
    policies = {name: f"autoscaler = {{ name = '{name}', {one_type} }}" for name in ("react", "plan", "token")}
    policies["scaling-first"] = "autoscaler = { name = 'scaling-first', budget = 10 }"
    for name in ("fcfs", "min-min", "max-min", "rank", "data-aware", "heft"):
        policies[name] = f"autoscaler = {{ name = 'fixed', {one_type}, vms = 16 }}\nscheduler = '{name}'"

    def cost_ns(family: str, tasks: int, policy: str) -> float:
        samples = 1_500_000 // tasks
        loading_s, whole_s = (simulate(f"{family}:{tasks}", f"cloud = 'ec2'\n{policy}", count).cpu_s
                              for count in (1, 1 + samples))
        return (whole_s - loading_s) * 1e9 / (samples * tasks)

    def growth_of(family: str, policy: str) -> tuple[float, float, float]:
        turns = [(cost_ns(family, 1000, policy), cost_ns(family, 10_000, policy)) for _ in range(TURNS)]
        small, large = (median(column) for column in zip(*turns))
        return median(turn[1] / turn[0] for turn in turns), small, large

    yield ["Policy", "Family", "ns per task at 1,000", "At 10,000", "Growth"]
    for name, policy in policies.items():
        (ratio, small, large), family = max((growth_of(family, policy), family) for family in FAMILIES)
        yield [f"`{name}`", family, f"{small:.0f}", f"{large:.0f}", f"{ratio:.2f}×"]


def size() -> Table:
    """A million tasks, and ten million samples: `ideal`, 16 VMs, `fcfs`"""
    yield ["Workflow", "Samples", "CPU, s", "ns per task", "Without loading", "Peak memory, MB"]
    for family in FAMILIES:
        for tasks in (1000, 1_000_000):
            samples = 100_000_000 // tasks
            loading, usage = (simulate(f"{family}:{tasks}", IDEAL, count) for count in (1, samples))
            yield [f"{family}:{tasks}", f"{samples:,}", f"{usage.cpu_s:.1f}",
                   f"{usage.cpu_s * 1e9 / (samples * tasks):.1f}",
                   f"{(usage.cpu_s - loading.cpu_s) * 1e9 / ((samples - 1) * tasks):.1f}", f"{usage.peak_mb:.0f}"]
    for tasks in (1000, 1_000_000):
        samples = 20_000_000 // tasks
        loading, usage = (simulate(f"montage:{tasks}", IDEAL.replace("fcfs", "rank"), count) for count in (1, samples))
        yield [f"montage:{tasks}, `rank`", f"{samples:,}", f"{usage.cpu_s:.1f}", f"{usage.cpu_s * 50:.1f}",
               f"{(usage.cpu_s - loading.cpu_s) * 1e9 / ((samples - 1) * tasks):.1f}", f"{usage.peak_mb:.0f}"]
    usage = simulate("montage:25", IDEAL, 10_000_000)
    yield ["montage:25", "10,000,000", f"{usage.cpu_s:.1f}", f"{usage.cpu_s * 4:.1f}", "", f"{usage.peak_mb:.0f}"]


if __name__ == "__main__":
    main(__doc__, [compute, training, transfers, growth, size])
