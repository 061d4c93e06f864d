"""A queue with one server, random arrivals and random service times. Its mean wait is load / (1 - load)."""
import random
from collections.abc import Generator

import simpy

Process = Generator[simpy.Event, None, None]


def simulate(load: float, customers: int) -> dict[str, float]:
    env = simpy.Environment()
    server = simpy.Resource(env)
    waits: list[float] = []

    def customer() -> Process:
        arrived = env.now
        with server.request() as turn:
            yield turn
            waits.append(env.now - arrived)
            yield env.timeout(random.expovariate(1))

    def arrivals() -> Process:
        for _ in range(customers):
            yield env.timeout(random.expovariate(load))
            env.process(customer())

    env.process(arrivals())
    env.run()
    settled = waits[customers // 5:]  # The first customers find the queue too empty.
    return {"mean_wait": sum(settled) / len(settled), "formula": load / (1 - load)}
