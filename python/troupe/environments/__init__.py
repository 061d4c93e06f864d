"""Gymnasium environments. `import troupe` registers them, and `gymnasium.make` and `make_vec` create them."""

from troupe.environments.single import AutoscaleEnv, Env, ScheduleEnv
from troupe.environments.vector import AutoscaleVectorEnv, ScheduleVectorEnv, VectorEnv

__all__ = ["AutoscaleEnv", "AutoscaleVectorEnv", "Env", "ScheduleEnv", "ScheduleVectorEnv", "VectorEnv"]
