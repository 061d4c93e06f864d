"""Python agents as the autoscaler or scheduler of a simulation."""
import json
import sys

import pytest

from functions import run
from harness import wait_for
from programs import coordinate, join, json_rows, lines_of

COUNTS = 'environment.action = "counts"'

# Its actions depend on the whole batch, on luck, on its own past and on the luck of its constructor.
MOODY = """
    import numpy as np
    class Agent:
        def __init__(self):
            self.calls, self.bias = 0, np.random.random()
        def __call__(self, observations, masks):
            self.calls += 1
            scores = np.random.random(masks.shape) + np.sin(np.arange(masks.shape[1]) * (
                observations.sum() + self.calls + self.bias))
            return np.where(masks, scores, -9).argmax(axis=1)
    """
CONSTANT = """
    import numpy as np
    class Agent:
        def __init__(self, action_names, type="small", vms=4):
            self.counts = [vms * (name == type) for name in action_names]
        def __call__(self, observations, masks):
            assert masks is None and observations.dtype == np.float32
            return np.tile(self.counts, (len(observations), 1))
    """


def agent(*settings):
    return "{ " + ", ".join(['name = "python", agent = "agent.py:Agent"', f'python = "{sys.executable}"',
                             *settings]) + " }"


def campaign(troupe, source, settings, samples=100):
    troupe.write("agent.py", source)
    troupe.write("c.toml", 'seed = 3\n[[experiment]]\nname = "e"\nkind = "simulate"\nworkflow = "montage:25"\n'
                           f'cloud = "tiered"\nruntime_scale = 10\nsamples = {samples}\n{settings}\n')


def metrics(rows):
    return [{key: value for key, value in row.items() if key not in ("autoscaler", "scheduler")} for row in rows]


def test_an_agent_is_swept_beside_the_policy_that_it_copies(troupe):
    campaign(troupe, CONSTANT, 'sweep.autoscaler = [{ name = "fixed", type = "small", vms = [2, 5] }, '
             + agent(COUNTS, "vms = [2, 5]", 'label = "mine"') + "]")
    run(troupe)
    rows = troupe.rows("run")
    assert [row["autoscaler"] for row in rows[200::100]] == ["mine(vms=2)", "mine(vms=5)"]
    assert metrics(rows[:200]) == metrics(rows[200:]) and len({row["makespan_s"] for row in rows}) == 200
    assert "mine(vms=5)" in troupe("compare", "run", "--baseline", "fixed").stdout


def test_select_tunes_an_agent_as_it_does_a_built_in_policy(troupe):
    found = []
    for out, policy in [("fixed", '{ name = "fixed", type = "small", vms = [1, 6, 25] }'),
                        ("agent", agent(COUNTS, "vms = [1, 6, 25]"))]:
        campaign(troupe, CONSTANT, f'select = "objective"\nvalidation_samples = 50\nsweep.autoscaler = {policy}')
        run(troupe, out)
        found.append(metrics(troupe.rows(out)))
    assert found[0] == found[1] and len(found[0]) == 100


def test_a_scheduler_sees_the_graph_and_its_inputs(troupe):
    troupe.write("rule", "rank on small")
    troupe.write("other", "")
    campaign(troupe, """
        import numpy as np
        class Agent:
            def __init__(self, action_names, feature_names):
                self.action, self.width = action_names.index(open("rule").read()), len(feature_names)
                open("other")
            def __call__(self, observations, masks):
                assert observations["features"].shape == (16, self.width) and observations["edges"].max() < 25
                return np.full(16, self.action)
        """, 'autoscaler = { name = "fixed", type = "small", vms = 3 }\nsweep.scheduler = ["rank", "fcfs", '
             + agent('inputs = ["rule", "other"]', "batch = 16", 'environment.observation = "graph"') + "]", samples=20)
    run(troupe)
    rows = metrics(troupe.rows("run"))
    assert rows[40:] == rows[:20] != rows[20:40]


@pytest.mark.parametrize("reset", ["", "    def reset(self): self.calls = 0\n"])
def test_rows_do_not_change_with_slots_nodes_kills_or_more_samples(troupe, reset):
    gate = troupe.folder / "gate"
    source = MOODY.replace("import numpy", "import os, time, numpy").replace("self.calls += 1", f"""self.calls += 1
            BATCHES.append(self.calls == 1)
            while sum(BATCHES) > 2 and not os.path.exists("{gate}"):
                open("{gate}.waits", "w").close()
                time.sleep(0.01)""") + reset + "\n    BATCHES = []"
    settings = f"autoscaler = {agent('batch = 16')}"
    campaign(troupe, source, settings, samples=21)
    gate.touch()
    run(troupe, "grown")
    campaign(troupe, source, settings, samples=200)
    run(troupe, "grown", slots=2)
    run(troupe, "one")
    run(troupe, "five", slots=5)
    gate.unlink()
    coordinator = coordinate(troupe)
    nodes = [join(troupe, name) for name in "ab"]
    wait_for((troupe.folder / "gate.waits").exists, "the batch that waits")
    for process in (*nodes, coordinator):
        process.kill()
        process.wait()
    gate.touch()
    troupe("resume", "run", "--slots", 2)
    assert len({troupe("results", folder).stdout for folder in ("grown", "one", "five", "run")}) == 1
    rows = json_rows(troupe)
    assert len({row["objective"] for row in rows}) == 200
    replayed = json.loads(troupe("replay", "run", "--sample", 197, "--format", "json").stdout)
    assert replayed["metrics"].items() <= rows[197].items() and len(replayed["tasks"]) == 25
    assert max(task["end_s"] for task in replayed["tasks"]) == rows[197]["makespan_s"]


def test_replay_refuses_an_agent_that_no_longer_repeats_itself(troupe):
    vms = troupe.write("vms", "4")
    campaign(troupe, CONSTANT.replace("vms=4", f"vms=int(open('{vms}').read())"), f"autoscaler = {agent(COUNTS)}", 1)
    run(troupe)
    vms.write_text("5")
    assert "does not reproduce" in troupe("replay", "run", status=1).stderr


def test_an_edited_input_is_noticed_and_a_new_limit_is_not(troupe):
    troupe.write("weights", "1")
    for limit in ("1h", "2h"):
        campaign(troupe, MOODY, "autoscaler = " + agent('inputs = ["weights"]', f'time_limit = "{limit}"'), 3)
        run(troupe)
    troupe.write("weights", "2")
    assert "--redo" in run(troupe, status=2)


@pytest.mark.parametrize("action, words", [("99999", "not 99999"), ("-1", "not -1"), ("0.5", "whole number"),
                                           ("np.nan", "whole number")])
def test_a_bad_action_fails_only_its_episode(troupe, action, words):
    campaign(troupe, f"""
        import numpy as np
        def Agent():
            return lambda observations, masks: np.where(np.arange(8) == 5, {action}, masks.argmax(axis=1))
        """, f"autoscaler = {agent('batch = 8')}", samples=16)
    message = run(troupe, status=1)
    assert "bad action" in message and words in message
    assert [row["sample"] for row in json_rows(troupe)] == [sample for sample in range(16) if sample % 8 != 5]


@pytest.mark.parametrize("act, words", [
    ("1 / 0", "ZeroDivisionError"), ("os.abort()", "signal 6"), ("time.sleep(600)", "time limit"),
    ("return masks.argmax(axis=1), None", "numbers of shape (8,)"), ("return masks[0, :3]", "not (3,)")])
def test_a_fault_of_the_agent_fails_its_batch_which_is_played_once_a_try(troupe, act, words):
    tries = troupe.folder / "tries"
    campaign(troupe, f"""
        import os, time
        class Agent:
            def __call__(self, observations, masks):
                print("try", file=open("{tries}", "a"), flush=True)
                {act}
        """, "autoscaler = " + agent("batch = 8", "retries = 1", *['time_limit = "2s"'] * ("sleep" in act)), samples=6)
    message = run(troupe, status=1)
    assert words in message and "samples 0-7" in message and lines_of(tries) == ["try"] * 2
    assert troupe("logs", "run", "--failed").stdout.count("the agent failed") == 6


@pytest.mark.parametrize("settings, words", [
    ('autoscaler = "python"', "needs 'agent'"),
    (f"autoscaler = {agent()}\nscheduler = {agent()}", "only one"),
    (f"autoscaler = {agent('batch = 10')}", "power of two"),
    ("autoscaler = " + agent('environment.acton = "counts"'), "action"),
    ("autoscaler = " + agent('env.action = "counts"'), "belongs in 'environment'"),
    ("autoscaler = " + agent('inputs = ["ppo.zip"]'), "no file matches 'ppo.zip'"),
    (f"scheduler = {agent()}", "autoscaler")],
    ids=["no agent", "both", "batch", "option", "env", "input", "no autoscaler"])
def test_bad_settings_are_refused_at_their_place(troupe, settings, words):
    campaign(troupe, "", settings)
    message = troupe("check", "c.toml", status=2).stderr
    assert words in message and "c.toml:" in message
