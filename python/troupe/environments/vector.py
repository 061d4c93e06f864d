"""Many episodes at a time, which step in C++ without the GIL."""

import functools
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from troupe import _native
from troupe.environments.episodes import Array, Episodes, Info, read_options, whole_number
from troupe.errors import InputError


@functools.cache
def mask_keys(*keys: str) -> list[str]:
    return ["_" + key for key in keys]


def with_masks(entries: Info, present: Array) -> Info:
    """Adds Gymnasium's `_key` for each key, which says at which indices the entry holds."""
    entries.update(dict.fromkeys(mask_keys(*entries), present.copy()))
    return entries


class VectorEnv(Episodes, gymnasium.vector.VectorEnv[Any, Any, Array]):
    """Takes the keywords of the single environment. Results do not depend on `threads`."""

    def __init__(self, num_envs: int = 1, *, threads: int = 1,
                 autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **settings: Any) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        Episodes.__init__(self, settings, self.num_envs, whole_number("threads", threads, 1))
        self.metadata = {"autoreset_mode": AutoresetMode(autoreset_mode), "render_modes": []}
        self._autoreset = _native.Autoreset[self.metadata["autoreset_mode"].name]
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everywhere = np.ones(self.num_envs, dtype=bool)

    def reset(self, *, seed: int | Sequence[int | None] | None = None,
              options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        """Starts an episode at each index, or where `options["reset_mask"]` is true.

        Index i trains with `seed + i`. `options["sample"]` lists test samples of a campaign with `seed`, or is the
        first of a run of them.
        """
        sample, mask = read_options(options, "sample", "reset_mask")
        chosen = self._everywhere if mask is None else np.array(self._for_each("reset_mask", mask), dtype=bool)
        seeds, samples = self._for_each("seed", seed), self._for_each("sample", sample)
        is_one_seed = isinstance(seed, int | np.integer)
        if is_one_seed:
            super().reset(seed=seeds[0])
        for index in np.flatnonzero(chosen).tolist():
            if seeds[index] is not None:
                self._seed(index, seeds[index], seeds[0 if is_one_seed else index])
            self._start(index, samples[index])
        return self._observe(), with_masks(self._copy_decision(), chosen)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        self._copy_actions(actions, self._views["actions"])
        ended_count, failed_count = self._episodes.step_all(self._autoreset)
        ended = self._views["ended"].copy()
        steps = self._views["steps"].copy()
        figures = {"step_time_s": steps[1], "step_cost_usd": steps[2], "step_lateness_s": steps[3]}
        info = with_masks(figures | self._copy_decision(), self._everywhere)
        if ended_count:
            last = with_masks(dict(zip(self._metric_names, self._views["metrics"].copy())), ended)
            if failed_count:
                causes = np.array([self._episodes.failure(index) if is_over else None
                                   for index, is_over in enumerate(ended)], dtype=object)
                last |= with_masks({"failure": causes}, causes.astype(bool))
            if self._autoreset is _native.Autoreset.SAME_STEP:
                last = with_masks({"final_info": last | with_masks(figures, ended),
                                   "final_obs": self._last_observations(ended)}, ended)
            info |= last
        return self._observe(), steps[0], ended, np.zeros(self.num_envs, dtype=bool), info

    def _for_each(self, name: str, given: Any) -> list[Any]:
        if given is None:
            return [None] * self.num_envs
        if np.ndim(given) == 0:
            first = whole_number(name, given)
            return list(range(first, first + self.num_envs))
        if len(given) != self.num_envs:
            raise InputError(f"'{name}' must list one value for each of {self.num_envs} environments, not {len(given)}")
        return list(given)

    def _observe(self) -> Array | dict[str, Array]:
        copies = {name: view.copy() for name, view in self._observed.items()}
        return copies["features"] if len(copies) == 1 else copies

    def _copy_decision(self) -> Info:
        return {name: view.copy() for name, view in self._decision.items()}

    def _last_observations(self, ended: Array) -> Array:
        found = np.full(self.num_envs, None, dtype=object)
        for index in np.flatnonzero(ended).tolist():
            zeros = {name: np.zeros(view.shape[1:], view.dtype) for name, view in self._observed.items()}
            found[index] = zeros["features"] if len(zeros) == 1 else zeros
        return found


class AutoscaleVectorEnv(VectorEnv):
    role = _native.AgentRole.AUTOSCALER


class ScheduleVectorEnv(VectorEnv):
    role = _native.AgentRole.SCHEDULER
