"""Agents and functions in campaigns, held against the Gymnasium environments and a formula."""
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy
import pytest

import troupe
from harness import ROOT, wait_for
from small_campaigns import printed_rows
from troupe._command import PROGRAM

SCENARIO = {"workflow": "montage:25", "cloud": "tiered", "runtime_scale": 10}

# It takes each row alone, and every number in the row counts.
HASHING = """
import zlib
import numpy as np

class Agent:
    def __init__(self, action_names):
        self.size = len(action_names)

    def __call__(self, observations, masks):
        arrays = [observations[key] for key in sorted(observations)] if isinstance(observations, dict) else [
            observations]
        hashes = [zlib.crc32(b"".join(part.tobytes() for part in parts))
                  for parts in zip(*arrays, *([] if masks is None else [masks]))]
        if masks is None:
            return [[1 + (number >> 2 * type) % 3 for type in range(self.size)] for number in hashes]
        return np.array(hashes) % self.size
"""


@pytest.fixture(autouse=True)
def this_python_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


@pytest.mark.parametrize("role, other, options", [
    ("autoscaler", {}, {}),
    ("autoscaler", {"scheduler": "rank"}, {"action": "counts", "interval": "120s", "observation": "graph"}),
    ("scheduler", {"autoscaler": {"name": "react", "type": "small"}}, {}),
    ("scheduler", {"autoscaler": {"name": "fixed", "type": "medium", "vms": 2}},
     {"action": "tasks", "observation": "graph"})])
def test_an_agents_rows_are_those_of_the_environment(role, other, options):
    Path("agent.py").write_text(HASHING)
    policy = {"name": "python", "agent": "agent.py:Agent", "batch": 8, "environment": options}
    troupe.run({"seed": 42, "experiment": [
        {"name": "e", "kind": "simulate", "samples": 20, **SCENARIO, **other, role: policy}]}, out="run", slots=2)
    rows = printed_rows("results", "run")
    assert len({row["objective"] for row in rows}) == 20

    env = gymnasium.make("troupe/Autoscale-v0" if role == "autoscaler" else "troupe/Schedule-v0",
                         **SCENARIO, **other, **options)
    agent = runpy.run_path("agent.py")["Agent"](env.unwrapped.action_names)
    for row in rows:
        del row["experiment"]
        seen, info = env.reset(seed=42, options={"sample": row.pop("sample")})
        ended = False
        while not ended:
            batch = {key: value[None] for key, value in seen.items()} if isinstance(seen, dict) else seen[None]
            masks = info["action_mask"][None] if "action_mask" in info else None
            seen, _, ended, _, info = env.step(numpy.asarray(agent(batch, masks))[0])
        assert row == {name: info[name] for name in row}


def test_the_simpy_queue_agrees_with_its_formula():
    troupe.run(ROOT / "configs/functions/mm1.toml", out="run", slots=2)
    waits = troupe.results("run").groupby("load")["mean_wait"]
    assert list(waits.groups) == [0.3, 0.5, 0.7]
    for load, sample in waits:
        assert abs(sample.mean() - load / (1 - load)) < 3 * sample.sem() < 0.05 * sample.mean()


def test_pytorchs_generator_has_the_samples_seed():
    import torch
    Path("model.py").write_text("import torch\ndef f(seed): return {'seed': seed, 'x': torch.rand(())}")
    troupe.run({"experiment": [{"name": "e", "kind": "python", "function": "model.py:f", "samples": 5}]}, out="run",
               slots=1)
    rows = printed_rows("results", "run")
    assert len(rows) == 5
    for row in rows:
        assert row["x"] == torch.rand((), generator=torch.Generator().manual_seed(row["seed"])).item()


def test_a_trained_network_beats_tuned_react_on_two_nodes():
    for name in ("ppo_agent.py", "test.toml"):
        shutil.copy(ROOT / "configs/ppo" / name, name)
    subprocess.run([sys.executable, ROOT / "configs/ppo/train.py", "100000"], check=True)
    started = [subprocess.Popen([PROGRAM, "run", "test.toml", "--out", "run", "--slots", "0",
                                 "--listen", "127.0.0.1:0"])]
    try:
        wait_for(Path("run/ticket").exists, "the ticket")
        started += [subprocess.Popen([PROGRAM, "join", "run/ticket", "--name", name, "--slots", "1"]) for name in "ab"]
        assert started[0].wait(600) == 0
    finally:
        for process in started:
            process.kill()
            process.wait()
    [compared] = printed_rows("compare", "run", "--baseline", "react")
    assert compared["ci95_high"] < 0
