#!/usr/bin/env python3
"""Measures how Troupe calls Python functions, beside multiprocessing."""
import resource
import statistics
import subprocess
import sys
import time

from rig import Rig, Table, Usage, main

MODEL = """\
import random
{imports}
def simulate(seed):
    return {{"seed": seed, "x": random.random()}}
"""
POOL = """\
import multiprocessing, model
with multiprocessing.Pool(2) as pool:
    assert len(pool.map(model.simulate, range({count}), chunksize=1)) == {count}
"""


def pool(rig: Rig, count: int) -> Usage:
    def cpu_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, cpu_before = time.monotonic(), cpu_s()
    subprocess.run([sys.executable, "-c", POOL.format(count=count)], cwd=rig.folder, check=True)
    return Usage(time.monotonic() - began, cpu_s() - cpu_before, 0)


def calls() -> Table:
    """A small function on two slots, from start to end, median of three"""
    count = 200_000
    yield "Model", "Runner", "Calls a second", "CPU µs a call", "Against `Pool.map`"
    campaign = (f'[[experiment]]\nname = "e"\nkind = "python"\nfunction = "model.py:simulate"\n'
                f'python = "{sys.executable}"\nsamples = {count}\n')
    for model, imports in (("Plain", ""), ("Imports NumPy", "import numpy.random")):
        with Rig(campaign) as rig:
            (rig.folder / "model.py").write_text(MODEL.format(imports=imports))
            rounds = [(pool(rig, count), rig.run("--slots", 2)) for _ in range(3)]
        peer_s = statistics.median(peer.wall_s for peer, _ in rounds)
        for runner, usages in zip(("`Pool.map`, `chunksize=1`", "Troupe, stored"), zip(*rounds)):
            wall_s = statistics.median(usage.wall_s for usage in usages)
            cpu_s = statistics.median(usage.cpu_s for usage in usages)
            yield model, runner, f"{count / wall_s:,.0f}", f"{1e6 * cpu_s / count:.1f}", f"{peer_s / wall_s:.2f}×"


if __name__ == "__main__":
    main(__doc__, [calls])
