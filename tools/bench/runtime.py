#!/usr/bin/env python3
"""Measures the runtime on real processes: slots, nodes, failures, and campaigns of every size."""
import queue
import signal
import socket
import sqlite3
import statistics
import threading
import time
import tomllib
from collections.abc import Callable
from contextlib import closing

from rig import CORPUS, Rig, Table, main, wait_for

MONTAGE = CORPUS / "dax/Montage_100.xml" if CORPUS else "montage:100"
ONE_CORE = ("taskset", "--cpu-list", 0)
ROUNDS = 5


def simulation(samples: int, workflow: object = MONTAGE, more: str = "") -> str:
    return (f"[[experiment]]\nname = 's'\nkind = 'simulate'\nworkflow = '{workflow}'\ncloud = 'tiered'\n"
            f"autoscaler = {{ name = 'fixed', type = 'medium', vms = 16 }}\nsamples = {samples}\n{more}\n")


def training(episodes: int, more: str = "") -> str:
    return (f"[[experiment]]\nname = 't'\nkind = 'train'\nworkflow = '{MONTAGE}'\ncloud = 'tiered'\n"
            f"runtime_scale = 10\nstreams = 16\nepisodes = {episodes}\nsamples = 10\n{more}\n")


def median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(ROUNDS))


def slots() -> Table:
    """Two slots on two cores, against one slot pinned to one core"""
    yield ["Work", "One slot, s", "Two slots, s", "Speed-up"]
    for name, campaign in [("2 million samples", simulation(2_000_000)),
                           ("One training of 16 streams", training(600_000))]:
        with Rig(campaign) as rig:
            pairs = [(rig.run("--slots", 1, prefix=ONE_CORE).wall_s, rig.run("--slots", 2).wall_s)
                     for _ in range(3)]
        one_s, two_s = min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)
        yield [name, f"{one_s:.2f}", f"{two_s:.2f}", f"{one_s / two_s:.2f}×"]


def delayed_copy(source: socket.socket, target: socket.socket, delay_s: float) -> None:
    on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        while (item := on_the_way.get())[1]:
            time.sleep(max(0, item[0] - time.monotonic()))
            target.sendall(item[1])

    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=quietly, args=[deliver], daemon=True).start()
    while data := source.recv(1 << 20):
        on_the_way.put((time.monotonic() + delay_s, data))


def quietly(action: Callable[[], None]) -> None:
    try:
        action()
    except OSError:
        pass  # The other end has finished.


def distant_address(rig: Rig, round_trip_s: float) -> str:
    """A loopback port that leads to the coordinator, with a delay each way."""
    host, port = tomllib.loads((rig.folder / "run/ticket").read_text())["address"][0].split(":")
    entrance = socket.create_server(("127.0.0.1", 0))

    def relay() -> None:
        near, far = entrance.accept()[0], socket.create_connection((host, int(port)))
        threading.Thread(target=quietly, args=[lambda: delayed_copy(near, far, round_trip_s / 2)],
                         daemon=True).start()
        delayed_copy(far, near, round_trip_s / 2)

    threading.Thread(target=quietly, args=[relay], daemon=True).start()
    return f"127.0.0.1:{entrance.getsockname()[1]}"


def joined_seconds(campaign: str, own_slots: int, node_slots: int, round_trip_s: float) -> float:
    with Rig(campaign) as rig:
        coordinator = rig.coordinate(own_slots)
        rig.join("far", node_slots, *(["--address", distant_address(rig, round_trip_s)] if round_trip_s else []))
        return coordinator.finish().wall_s


def network() -> Table:
    """Throughput with a joined node, as a share of a local run's"""
    yield ["Work", "Nodes", "Round trip", "Share"]
    for name, campaign, own_slots, node_slots, round_trip_s in [
            ("Simulation, 100 tasks", simulation(1_500_000), 0, 2, 0),
            ("Simulation, 100 tasks", simulation(1_500_000), 0, 2, 0.02),
            ("The same, four times as long", simulation(6_000_000), 0, 2, 0.02),
            ("Simulation, 1,000 tasks", simulation(300_000, "montage:1000"), 0, 2, 0.02),
            ("One training", training(1_000_000), 0, 2, 0.02), ("One training", training(300_000), 1, 1, 0.02)]:
        with Rig(campaign) as rig:
            pairs = [(rig.run("--slots", own_slots or node_slots).wall_s,
                      joined_seconds(campaign, own_slots, node_slots, round_trip_s)) for _ in range(3)]
        share = min(pair[0] for pair in pairs) / min(pair[1] for pair in pairs)
        nodes = f"1 joined, beside {own_slots} local slot" if own_slots else f"1 joined, with {node_slots} slots"
        yield [name, nodes, f"{round_trip_s * 1000:.0f} ms", f"{share:.0%}"]


def stored_by(rig: Rig, node: str) -> bool:
    with closing(sqlite3.connect(rig.folder / "run/campaign.db")) as store:
        return store.execute("SELECT 1 FROM results WHERE node = ?", [node]).fetchone() is not None


def first_result_s() -> float:
    with Rig(simulation(10**8)) as rig:
        rig.coordinate()
        rig.join("new")
        return wait_for(lambda: stored_by(rig, "new"))


def restart_s() -> float:
    with Rig("dispatch.replicate = false\n[[experiment]]\nname = 'c'\nkind = 'command'\nsamples = 1\n"
             "command = ['sh', '-c', 'touch \"$MARK\"; sleep 60']") as rig:
        coordinator = rig.coordinate()
        doomed = rig.join("doomed", MARK=str(rig.folder / "first"))
        wait_for((rig.folder / "first").exists)
        rig.join("spare", MARK=str(rig.folder / "second"))
        wait_for(lambda: "spare joined" in coordinator.log.read_text())
        doomed.kill()
        return wait_for((rig.folder / "second").exists)


def freeze_delay_s() -> float:
    """One of two nodes freezes with half the work done; the other would need twice the time for the rest."""
    with Rig("dispatch.min_nodes = 2\n[[experiment]]\nname = 'c'\nkind = 'command'\nsamples = 40\n"
             "command = ['sleep', '0.05']") as rig:
        coordinator = rig.coordinate()
        frozen = rig.join("frozen")
        rig.join("steady")
        wait_for(lambda: rig.status()["samples_done"] >= 20)
        frozen.send_signal(signal.SIGSTOP)
        began, left = time.monotonic(), 40 - int(rig.status()["samples_done"])
        coordinator.finish()
        return time.monotonic() - began - left * 0.05


def lost_work_s(campaign: str) -> float:
    """The longest that a kill could have come after the last stored result."""
    with Rig(campaign) as rig:
        rig.coordinate(slots=1)
        changes: dict[int, float] = {}
        with closing(sqlite3.connect(rig.folder / "run/campaign.db")) as store:
            while len(changes) < 12:
                changes.setdefault(store.execute("SELECT max(rowid) FROM results").fetchone()[0], time.monotonic())
                time.sleep(0.005)
        times = sorted(changes.values())
        return max(later - earlier for earlier, later in zip(times, times[1:]))


def failures() -> Table:
    """Joining and failing"""
    yield ["Measure", "Time"]
    yield ["From `troupe join` to its first stored result", f"{median(first_result_s) * 1000:.0f} ms"]
    yield ["From `kill -9` of a node to its work starting elsewhere", f"{median(restart_s) * 1000:.0f} ms"]
    yield ["Delay of the end by a frozen node", f"{max(median(freeze_delay_s), 0):.2f} s"]
    yield ["Most work that a kill loses, simulating", f"{lost_work_s(simulation(10**7, 'montage:1000')):.2f} s"]
    yield ["Most work that a kill loses, training", f"{lost_work_s(training(10**8)):.2f} s"]


def sizes() -> Table:
    """Campaigns from tiny to huge, on two slots"""
    yield ["Campaign", "`check`, s", "`run`, s", "Memory, MB", "Store, MB", "`resume`, s", "`results`, s",
           "`status`, s"]
    cases = [(f"{cells:,} cells of 10 samples", simulation(10, more=f"sweep.seed = {{ from = 1, to = {cells} }}"))
             for cells in (1, 1000, 10_000, 100_000)]
    cases += [(f"{count:,} trainings of 512 episodes", training(512, f"repetitions = {count}"))
              for count in (1000, 10_000)]
    cases += [(f"One training of {count:,} episodes", training(count)) for count in (200_000, 2_000_000)]
    cases += [(f"{count:,} samples of 25 tasks", simulation(count, "montage:25")) for count in (10**6, 10**7, 10**8)]
    for name, campaign in cases:
        with Rig(campaign) as rig:
            check, run = rig.measure("check", "c.toml"), rig.run("--slots", 2)
            store_mb = (rig.folder / "run/campaign.db").stat().st_size / 1e6
            later = [rig.measure(command, "run").wall_s for command in ("resume", "results", "status")]
        yield [name, f"{check.wall_s:.2f}", f"{run.wall_s:.2f}", f"{run.peak_mb:.0f}", f"{store_mb:,.1f}",
               *(f"{seconds:.2f}" for seconds in later)]


def nodes() -> Table:
    """Real nodes of one slot, each sample a process that sleeps 0.1 s, 100 samples a node"""
    yield ["Nodes", "Time over the ideal 10 s", "Coordinator's memory, MB"]
    for count in (1, 5, 50):
        with Rig(f"[[experiment]]\nname = 'c'\nkind = 'command'\ncommand = ['sleep', '0.1']\n"
                 f"samples = {100 * count}") as rig:
            coordinator = rig.coordinate()
            for number in range(count):
                rig.join(f"node{number}")
            usage = coordinator.finish()
        yield [count, f"{usage.wall_s / 10:.2f}", f"{usage.peak_mb:.0f}"]


if __name__ == "__main__":
    main(__doc__, [slots, network, failures, sizes, nodes])
