"""Policies and trainings on spot VMs that cannot be had, or do not last."""
import json

import pytest

from test_learning import column, experiment, run, training

LONG_TASK = {"workflow": "'long.dax'", "runtime_scale": 1}
FICKLE = ("{ type = [{ name = 'spot', price_per_hour = 0.3, interruptions_per_hour = 2 }, "
          "{ name = 'steady', price_per_hour = 1 }] }")


@pytest.fixture
def long_task(troupe):
    troupe.write("long.dax", "<adag><job id='a' runtime='72000'/></adag>")


@pytest.mark.parametrize("vms", ["{ spot = 3 }", "{ spot = 3, steady = 2 }"])
def test_heft_waits_for_vms_whose_price_is_over_the_bid(troupe, vms):
    records = [{"Timestamp": f"2026-01-01T0{hour}:00:00+00:00", "SpotPrice": price}
               for hour, price in enumerate(["1", "9"])]
    troupe.write("prices.json", json.dumps({"SpotPriceHistory": records}))
    cloud = ("{ type = [{ name = 'spot', speed = 100, price_history = 'prices.json', bid_per_hour = 2 }, "
             "{ name = 'steady', speed = 0.001, price_per_hour = 1 }] }")
    rows = run(troupe, "run", experiment("heft", "simulate", cloud=cloud, runtime_scale=1, scheduler="'heft'",
                                         autoscaler=f"{{ name = 'fixed', vms = {vms} }}", samples=40))
    # The plan uses only the spot VMs, which come within the hour that the price is high.
    makespans = column(rows, "makespan_s")
    assert len(makespans) == 40 and min(makespans) < 60 and 1800 < max(makespans) < 3660


@pytest.mark.parametrize("settings", [
    {"mdp": "'fleet'"},
    {"mdp": "'fleet'", "validation_samples": 0},
    {"mdp": "'placement'", "autoscaler": "{ name = 'fixed', vms = { spot = 1, steady = 1 } }",
     "learner": "{ name = 'q-learning', epsilon = 0.2 }"},
], ids=["fleet", "fleet-unvalidated", "placement"])
def test_a_training_learns_to_avoid_vms_that_never_outlast_a_task(troupe, long_task, settings):
    rows = run(troupe, "run", training(cloud=FICKLE, episodes=400, streams=2, batch=10, **LONG_TASK, **settings))
    assert column(rows, "makespan_s") == [72000] * 20
    curve = troupe.rows("run", "--curve")
    assert column(curve, "failed_episodes")[0] > 0
    if "validation_samples" not in settings:
        assert float(curve[0]["validation_objective"]) >= 1000 > 10 > float(curve[-1]["validation_objective"])


def test_failed_samples_count_in_the_validation_mean(troupe, long_task):
    """A task outlasts one VM in a thousand, so about a third of the untrained policy's episodes fail."""
    cloud = "{ type = [{ name = 'spot', price_per_hour = 1, interruptions_per_hour = 0.3454 }] }"
    troupe.write("c.toml", training(cloud=cloud, episodes=32, streams=1, batch=16, **LONG_TASK))
    troupe("run", "c.toml", "--out", "run", status=1)
    # An episode that ends has had 1,000 VMs at most, of under 3 hours on average, against an ideal of 20 hours.
    assert float(troupe.rows("run", "--curve")[0]["validation_objective"]) > 160


def test_select_prefers_fewer_failures_to_a_lower_mean(troupe, long_task):
    cloud = FICKLE.replace("0.3, interruptions_per_hour = 2", "0.0001, interruptions_per_hour = 0.3454")
    troupe.write("c.toml", experiment("tuned", "simulate", cloud=cloud, select="'cost_usd'", validation_samples=20,
                                      **LONG_TASK) + "sweep.autoscaler = [{name = 'react', type = ['spot', 'steady']}]")
    troupe("run", "c.toml", "--out", "run", status=None)
    assert column(troupe.rows("run"), "cost_usd") == [20] * 20


def test_select_compares_the_means_where_all_fail_alike(troupe):
    cloud = "{ name = 'tiered', failure_probability = 0.005, retries = 0 }"
    troupe.write("c.toml", experiment("tuned", "simulate", cloud=cloud, select="'makespan_s'", validation_samples=30)
                 + "sweep.autoscaler = [{ name = 'react', type = ['small', 'large', 'medium'] }]")
    troupe("run", "c.toml", "--out", "run", status=1)
    assert {row["autoscaler"] for row in troupe.rows("run")} == {"react(type=large)"}
