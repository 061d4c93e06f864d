"""One episode at a time."""

import operator
from typing import Any

import gymnasium
from gymnasium.utils import EzPickle

from troupe import _native
from troupe.environments.episodes import Array, Episodes, Info, read_options


class Env(Episodes, gymnasium.Env[Any, Any], EzPickle):
    """Takes an experiment's settings and the environment's options as keywords."""

    def __init__(self, **settings: Any) -> None:
        Episodes.__init__(self, settings, size=1, threads=1)
        EzPickle.__init__(self, **settings)
        self.observation_space, self.action_space = self._spaces()
        self._rows = {name: view[0] for name, view in self._observed.items()}
        self._features = self._rows["features"] if len(self._rows) == 1 else None
        self._mask = self._decision["action_mask"][0] if "action_mask" in self._decision else None
        self._teacher = self._decision.get("teacher_action")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        """Starts the next training episode, or the test `options["sample"]` of a campaign with that seed."""
        sample = read_options(options, "sample")[0] if options else None
        if seed is not None:
            super().reset(seed=seed)
            self._seed(0, seed, seed)
        self._start(0, sample)
        return self._observe(), self._add_decision({})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if self._mask is not None:
            reward, time_s, cost_usd, lateness_s, ended = self._episodes.step_choice(operator.index(action))
        else:
            self._copy_actions(action, self._views["actions"][0])
            reward, time_s, cost_usd, lateness_s, ended = self._episodes.step_counts()
        info = self._add_decision({"step_time_s": time_s, "step_cost_usd": cost_usd, "step_lateness_s": lateness_s})
        if ended:
            info.update(zip(self._metric_names, self._views["metrics"][:, 0].tolist()))
            if (failure := self._episodes.failure(0)) is not None:
                info["failure"] = failure
        return self._observe(), reward, ended, False, info

    def _observe(self) -> Array | dict[str, Array]:
        if self._features is not None:
            features: Array = self._features.copy()
            return features
        return {name: row.copy() for name, row in self._rows.items()}

    def _add_decision(self, info: Info) -> Info:
        if self._mask is not None:
            info["action_mask"] = self._mask.copy()
        if self._teacher is not None:
            info["teacher_action"] = self._teacher[0].copy()
        return info


class AutoscaleEnv(Env):
    """`troupe/Autoscale-v0`: the agent rents VMs."""

    role = _native.AgentRole.AUTOSCALER


class ScheduleEnv(Env):
    """`troupe/Schedule-v0`: the agent starts ready tasks."""

    role = _native.AgentRole.SCHEDULER
