"""Names the environments to Gymnasium, which loads them only when one is made."""

import importlib.util


def register_environments() -> None:
    if importlib.util.find_spec("gymnasium") is None:
        return
    import gymnasium

    for name in ("Autoscale", "Schedule"):
        gymnasium.register(f"troupe/{name}-v0", entry_point=f"troupe.environments:{name}Env",
                           vector_entry_point=f"troupe.environments:{name}VectorEnv")
