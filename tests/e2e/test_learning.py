"""Trainings, their curves and tests, and policies as files."""
import json
from statistics import mean

import pytest

SCENARIO = {"workflow": "'montage:50'", "cloud": "'tiered'", "runtime_scale": 10, "samples": 20}
FLEET = "{ name = 'fixed', vms = { small = 4, medium = 2, large = 1 } }"
LEARNED = "{ name = 'learned', policy = 'policy.json' }"


def experiment(name, kind, **settings):
    lines = "".join(f"{key} = {value}\n" for key, value in {**SCENARIO, **settings}.items())
    return f"[[experiment]]\nname = '{name}'\nkind = '{kind}'\n{lines}"


def training(name="trained", **settings):
    return experiment(name, "train", **{"episodes": 3000, **settings})


def run(troupe, folder, *experiments, options=()):
    troupe.write("c.toml", "".join(experiments))
    troupe("run", "c.toml", "--out", folder, *options)
    return troupe.rows(folder)


def refusal(troupe, *experiments):
    troupe.write("c.toml", "".join(experiments))
    return troupe("check", "c.toml", status=2).stderr


def column(rows, name="objective", **labels):
    return [float(row[name]) for row in rows if all(row[key] == value for key, value in labels.items())]


@pytest.fixture
def policy(troupe):
    """Trains into the folder `first`, and exports policy.json."""
    run(troupe, "first", training())
    troupe("export", "first", "--out", "policy.json")
    return json.loads((troupe.folder / "policy.json").read_text())


@pytest.mark.optimised
def test_a_trained_autoscaler_beats_tuned_heuristics(troupe):
    types = "type = ['small', 'medium', 'large']"
    rows = run(troupe, "run", training(episodes=20_000, samples=200),
               experiment("tuned", "simulate", samples=200, select="'objective'", validation_samples=20),
               f"[experiment.sweep]\nautoscaler = [{{ name = 'fixed', {types}, vms = [2, 4, 6, 8, 12, 16] }}, "
               f"{{ name = 'react', {types}, factor = [0.25, 0.5, 1], spare = [0, 4] }}]")
    assert mean(column(rows, experiment="trained")) < 0.92 * mean(column(rows, experiment="tuned"))


@pytest.mark.optimised
def test_a_trained_schedule_beats_heft(troupe):
    rows = run(troupe, "run", training(mdp="'placement'", autoscaler=FLEET, episodes=20_000, samples=200),
               experiment("heft", "simulate", autoscaler=FLEET, scheduler="'heft'", samples=200))
    assert mean(column(rows, "makespan_s", experiment="trained")) < mean(column(rows, "makespan_s", experiment="heft"))


def test_the_curve_counts_episodes_and_follows_the_schedule(troupe):
    learner = "{ name = 'sarsa', epsilon = 0.5, final_epsilon = 0.1, decay = 'linear' }"
    run(troupe, "run", training(episodes=101, streams=5, batch=5, learner=learner))
    curve = troupe.rows("run", "--curve")
    assert column(curve, "episodes") == [25, 50, 75, 100, 101]
    assert column(curve, "epsilon") == pytest.approx([0.5, 0.4, 0.3, 0.2, 0.1])
    assert column(curve, "failed_episodes") == [0] * 5


def test_an_episode_that_fails_is_counted_and_the_training_goes_on(troupe):
    cloud = "{ name = 'tiered', failure_probability = 0.01, retries = 0 }"
    troupe.write("c.toml", training(cloud=cloud, episodes=1024))
    troupe("run", "c.toml", "--out", "run", status=1)  # Some test samples fail too.
    failed = column(troupe.rows("run", "--curve"), "failed_episodes")
    assert sum(failed) == pytest.approx(1024 * (1 - 0.99**50), rel=0.15)


@pytest.mark.parametrize("mdp, given, learned", [
    ("fleet", {}, "autoscaler"),
    ("gari", {"scheduler": "'file-order'"}, "autoscaler"),
    ("reassign", {"autoscaler": FLEET}, "scheduler"),
    ("placement", {"autoscaler": FLEET}, "scheduler"),
])
def test_an_exported_policy_repeats_its_test_at_any_number_of_slots(troupe, mdp, given, learned):
    trained = training(mdp=f"'{mdp}'", episodes=600, streams=4, batch=2, repetitions=2, **given)
    rows = run(troupe, "one", trained, options=["--slots", 1])
    assert run(troupe, "three", trained, options=["--slots", 3]) == rows
    assert troupe.rows("three", "--curve") == troupe.rows("one", "--curve")
    assert "--where repetition" in troupe("export", "one", status=2).stderr

    troupe("export", "one", "--where", "repetition=1", "--out", "policy.json")
    again = run(troupe, "again", experiment("again", "simulate", **given, **{learned: LEARNED}))
    assert column(again) == column(rows, repetition="1")


def test_a_policy_does_not_silently_change_its_scheduler(troupe):
    run(troupe, "first", training(episodes=20, scheduler="'rank'"))
    troupe("export", "first", "--out", "policy.json")
    assert "trained with the scheduler 'rank'" in refusal(troupe, experiment("again", "simulate", autoscaler=LEARNED))
    assert len(run(troupe, "again", experiment("again", "simulate", autoscaler=LEARNED, scheduler="'fcfs'"))) == 20


def test_an_edited_action_overrules_the_values(troupe, policy):
    first = {"stage": 1, "demand": "4-15", "fleet": "(empty)", "supply": "scarce", "cause": "stage"}
    state, = (each for each in policy["states"] if each["state"] == {**first, "stage": "1"})
    assert state["action"] == max(state["values"], key=lambda action: state["values"][action]["value"])
    for folder, states in [("edited", [{**state, "action": "Only Small x0.125"}]),
                           ("typed", [{"state": first, "action": "only small x0.125"}])]:
        troupe.write("policy.json", json.dumps({**policy, "states": states}))
        run(troupe, folder, experiment("again", "simulate", autoscaler=LEARNED))
        assert "cause stage: only small x0.125" in troupe("replay", folder).stdout


def test_the_order_of_a_policy_files_keys_means_nothing(troupe, policy):
    uses = experiment("used", "simulate", autoscaler=LEARNED), training(episodes=300, warm_start="'policy.json'")
    as_exported = run(troupe, "exported", *uses)
    troupe.write("policy.json", json.dumps(policy, sort_keys=True))
    assert run(troupe, "sorted", *uses) == as_exported


def test_a_warm_start_begins_with_the_policy(troupe, policy):
    run(troupe, "warm", training("warm", warm_start="'policy.json'", episodes=512), training("cold", episodes=512))
    starts = column([row for row in troupe.rows("warm", "--curve") if row["round"] == "0"], "validation_objective")
    assert starts[0] == pytest.approx(mean(column(troupe.rows("first"))), rel=0.03)
    assert starts[0] < 0.9 * starts[1]


def test_tests_elsewhere_and_more_repetitions_keep_the_trainings(troupe, policy):
    elsewhere = "{ workflow = ['montage:50', 'sipht:30'], cloud = ['tiered', { name = 'tiered', noise = 0.3 }] }"
    home = troupe.rows("first")
    rows = run(troupe, "first", training(test=elsewhere, repetitions=2))
    assert len(rows) == 2 * 2 * 2 * 20
    assert column(rows, test_workflow="montage:50", test_cloud="tiered", repetition="0") == column(home)
    direct = run(troupe, "direct", experiment("direct", "simulate", workflow="'sipht:30'", autoscaler=LEARNED))
    assert column(rows, test_workflow="sipht:30", test_cloud="tiered", repetition="0") == column(direct)


def test_a_policy_that_does_not_fit_is_refused(troupe, policy):
    use = experiment("use", "simulate", autoscaler=LEARNED)
    assert "small, medium, large, but this cloud has t3.medium" in refusal(troupe, use.replace("tiered", "ec2"))
    as_scheduler = experiment("use", "simulate", autoscaler=FLEET, scheduler=LEARNED)
    assert "can only be the autoscaler" in refusal(troupe, as_scheduler)
    assert "for mdp 'fleet', not 'gari'" in refusal(troupe, training(mdp="'gari'", warm_start="'policy.json'"))
    assert "other states" in refusal(troupe, training(mdp="{ name = 'fleet', stages = 5 }", warm_start="'policy.json'"))
    state = policy["states"][0]
    for changes, cause in [({"version": 2}, "use a newer Troupe"),
                           ({"format": "other"}, "no policy file"),
                           ({"states": [state, state]}, "state number 2: it repeats an earlier one: {"),
                           ({"states": [{**state, "action": "folow large"}]}, "state number 1: unknown action"),
                           ({"states": [{**state, "state": {}}]}, "needs 'stage'")]:
        troupe.write("policy.json", json.dumps({**policy, **changes}))
        message = refusal(troupe, use)
        assert "policy.json" in message and cause in message


@pytest.mark.parametrize("settings, cause", [
    ({"mdp": "'gary'"}, "did you mean 'gari'"),
    ({"learner": "{ name = 'sarsa', lamda = 1 }"}, "did you mean 'lambda'"),
    ({"learner": "{ name = 'sarsa', final_epsilon = 0 }"}, "never reaches 0"),
    ({"autoscaler": FLEET}, "learns the autoscaler"),
    ({"mdp": "'reassign'", "autoscaler": "{ name = 'react', type = 'small' }"}, "needs the autoscaler 'fixed'"),
    ({"mdp": "'reassign'", "autoscaler": "{ name = 'fixed', type = 'small', vms = 64 }"}, "at most 63 VMs"),
    ({"mdp": "'placement'", "autoscaler": FLEET, "test": "{ workflow = 'sipht:30' }"}, "other tasks"),
    ({"test": "{ cloud = 'ec2' }"}, "this cloud has t3.medium"),
    ({"test": "{ workflow = ['sipht:30', 'sipht:30'] }"}, "twice"),
    ({"streams": 4096, "batch": 4096}, "at most 65,536"),
])
def test_bad_settings_are_refused_with_their_place(troupe, settings, cause):
    message = refusal(troupe, training(**settings))
    assert "c.toml:" in message and cause in message
