"""Lets a model that Stable-Baselines3's PPO has saved act in a campaign."""
from typing import Any

from stable_baselines3 import PPO


class Agent:
    def __init__(self, model: str = "ppo.zip") -> None:
        self.model = PPO.load(model, device="cpu")

    def reset(self) -> None:
        """It keeps nothing from batch to batch, so the model need not be loaded again."""

    def __call__(self, observations: Any, masks: Any) -> Any:
        return self.model.predict(observations, deterministic=True)[0]
