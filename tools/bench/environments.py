#!/usr/bin/env python3
"""Measures the Gymnasium environments beside CartPole-v1. It needs the Python package."""
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

import troupe  # noqa: F401
from rig import Table, main

CLOUD = {"cloud": "tiered", "runtime_scale": 10}
REACT = {"name": "react", "type": "medium", "factor": 0.5}
ROUNDS, ROUND_S = 5, 0.2

Stepper = Callable[[], int]
"""Takes some steps with random actions, and returns how many."""


def single(name: str, **settings: Any) -> Stepper:
    env = gymnasium.make(name, **settings)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(500)]

    def run() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)
    return run


def vector(name: str, mode: str | None = None, **settings: Any) -> Stepper:
    envs = gymnasium.make_vec(name, 256, mode, **settings)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    batches = [envs.action_space.sample() for _ in range(10)]

    def run() -> int:
        # The step after an episode's end only resets it, and is not counted.
        return sum(envs.num_envs - int(np.count_nonzero(envs.step(actions)[2])) for actions in batches)
    return run


def rate(stepper: Stepper) -> float:
    steps, start = 0, time.process_time()
    while (elapsed := time.process_time() - start) < ROUND_S:
        steps += stepper()
    return steps / elapsed


def measure(cases: dict[str, tuple[str, dict[str, Any]]]) -> Table:
    """The cases take turns, so that all meet the same load. Each keeps its median."""
    pairs = {"CartPole-v1": (single("CartPole-v1"), vector("CartPole-v1", "sync"))}
    pairs |= {label: (single(name, **settings), vector(name, **settings)) for label, (name, settings) in cases.items()}
    medians = np.median([[[rate(each) for each in pair] for pair in pairs.values()] for _ in range(ROUNDS)], axis=0)
    yield ["Environment", "Alone", "Over CartPole", "Vector of 256", "Over CartPole's"]
    for label, (alone, batched), (alone_ratio, batched_ratio) in zip(pairs, medians, medians / medians[0]):
        yield [label, f"{alone:,.0f}", f"{alone_ratio:.2f}", f"{batched:,.0f}", f"{batched_ratio:.2f}"]


def default() -> Table:
    """Steps in a second of CPU time, on montage:100"""
    return measure({"Autoscale-v0": ("troupe/Autoscale-v0", {"workflow": "montage:100", **CLOUD})})


def variants() -> Table:
    """Steps in a second of CPU time, by observation and size"""
    others: dict[str, dict[str, Any]] = {"Autoscale-v0": {}, "Schedule-v0": {"autoscaler": REACT}}
    return measure({
        f"{name}, {observation}, {tasks:,} tasks":
            (f"troupe/{name}", {"workflow": f"montage:{tasks}", "observation": observation, **CLOUD, **other})
        for name, other in others.items()
        for observation in ["features", "graph"] for tasks in [100, 1000]})


if __name__ == "__main__":
    main(__doc__, [default, variants])
