"""The native vector environments as Stable-Baselines3 wants them. Importing this needs that library."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import base_vec_env
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from troupe.environments.episodes import Array, Info
from troupe.errors import InputError


def entries_at(info: Info, index: int) -> Info:
    """One environment's part of a vector's `info`."""
    return {key: values[index] for key, values in info.items() if key[0] != "_" and info["_" + key][index]}


class VecEnv(base_vec_env.VecEnv):
    """Takes the arguments of `gymnasium.make_vec`. `envs` is the vector environment inside."""

    def __init__(self, env_id: str, num_envs: int = 1, **settings: Any) -> None:
        self.envs = gymnasium.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **settings)
        self._info: Info = {}
        super().__init__(num_envs, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self) -> VecEnvObs:
        # The seeds count up from the first, as the vector's own do.
        observations, self._info = self.envs.reset(seed=self._seeds[0], options=self._vector_options())
        self.reset_infos = [entries_at(self._info, index) for index in range(self.num_envs)]
        self._reset_seeds()
        self._reset_options()
        result: VecEnvObs = observations
        return result

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, _, info = self.envs.step(self._actions)
        self._info = info
        keys = [key for key in info if not key.startswith(("_", "final_"))]
        infos = [dict(zip(keys, values)) for values in zip(*(info[key] for key in keys))]
        for index in np.flatnonzero(ended).tolist():
            infos[index] |= entries_at(info["final_info"], index)
            infos[index] |= {"terminal_observation": info["final_obs"][index], "TimeLimit.truncated": False}
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        """The allowed actions of each environment, for agents such as MaskablePPO."""
        if "action_mask" not in self._info:
            raise InputError("there are action masks only after 'reset', and only for discrete actions")
        masks: Array = self._info["action_mask"].astype(bool)
        return masks

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = getattr(self if attr_name == "action_masks" else self.envs, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("the environments of a native vector have no attributes of their own to set")

    def env_method(self, method_name: str, *method_args: Any, indices: VecEnvIndices = None,
                   **method_kwargs: Any) -> list[Any]:
        if method_name != "action_masks":
            raise NotImplementedError(f"the environments of a native vector have no method '{method_name}'")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
                       indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _vector_options(self) -> dict[str, Any]:
        names = {name for options in self._options for name in options}
        return {name: [options.get(name) for options in self._options] for name in names}
