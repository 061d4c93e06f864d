"""What single and vector environments share: the native episodes, their spaces and their seeds."""

import operator
import os
import secrets
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from troupe import _native
from troupe.errors import InputError

Array = NDArray[Any]
Info = dict[str, Any]


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= int(value) < 2**64:
        raise InputError(f"'{name}' must be a whole number from {least}, not {value!r}")
    return operator.index(value)


def read_options(options: Mapping[str, Any] | None, *known: str) -> list[Any]:
    """The value of each known option of `reset`, or None."""
    options = options or {}
    for name in options:
        if name not in known:
            raise InputError(f"'reset' has no option {name!r}; it takes {' and '.join(map(repr, known))}")
    return [options.get(name) for name in known]


class Episodes:
    """The base of both kinds of environment. Native steps overwrite `_views`, so users get only copies."""

    role: ClassVar[_native.AgentRole]

    feature_names: list[str]
    """The name of each number of the default observation."""
    column_names: dict[str, list[str]]
    """The names along the last axis of each array of the observation that has any."""
    action_names: list[str]
    """The name of each action, or of each count of an action."""
    vm_types: list[str]
    """The VM types, in the order of their features."""

    def __init__(self, settings: Mapping[str, Any], size: int, threads: int) -> None:
        given = {key: value for key, value in settings.items() if value is not None}
        if "render_mode" in given:  # Libraries that offer a mode try again without it after a TypeError.
            raise TypeError("this environment has no 'render_mode'; 'save_replay' draws an episode")
        self._episodes = _native.Episodes(self.role, given, size, threads)
        self._views: dict[str, Array] = self._episodes.views()
        self._metric_names = self._episodes.metric_names
        self._campaign_seeds: list[int | None] = [None] * size
        for index in range(size):
            self._episodes.seed(index, secrets.randbits(63))

        spec = self._episodes.spec
        self.column_names = {array.name: array.columns for array in spec.observations if array.columns}
        self.feature_names = self.column_names["features"]
        self.action_names = spec.action_names
        self.vm_types = spec.vm_types
        self._observed = {array.name: self._views[array.name] for array in spec.observations}
        self._decision = {name: self._views[name] for name in ("action_mask", "teacher_action") if name in self._views}

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """One episode's observation space and action space."""
        spec = self._episodes.spec
        boxes = [(array.name, spaces.Box(array.low, array.high, view.shape[1:], view.dtype.type))
                 for array, view in zip(spec.observations, self._observed.values())]
        return (boxes[0][1] if len(boxes) == 1 else spaces.Dict(boxes),
                spaces.Discrete(spec.action_sizes[0]) if spec.is_discrete else spaces.MultiDiscrete(spec.action_sizes))

    def _seed(self, index: int, training_seed: int, campaign_seed: int) -> None:
        self._episodes.seed(index, whole_number("seed", training_seed))
        self._campaign_seeds[index] = campaign_seed

    def _start(self, index: int, sample: int | None) -> None:
        if sample is None:
            self._episodes.reset_to_training(index)
        elif (seed := self._campaign_seeds[index]) is None:
            raise InputError("a 'sample' belongs to a campaign, so give 'reset' that campaign's 'seed' too")
        else:
            self._episodes.reset_to_sample(index, seed, whole_number("sample", sample))

    @staticmethod
    def _copy_actions(actions: ArrayLike, to: Array) -> None:
        given = np.asarray(actions)
        if given.dtype.kind not in "iu" or given.shape != to.shape:
            raise InputError(f"actions must be integers of shape {to.shape}, not {given.dtype} of shape {given.shape}")
        to[...] = given

    def save_replay(self, path: str | os.PathLike[str], index: int = 0) -> None:
        """Writes the latest episode that ended, at `index` of a vector, as the page of `troupe replay`."""
        self._episodes.save_replay(whole_number("index", index), path)
