"""troupe rehearse, and the parts of dispatch that real nodes must also get right."""
import json
import resource

import pytest
from harness import wait_for
from programs import campaign, shell

PROGRAM = """
    [[experiment]]
    name = "mine"
    kind = "command"
    command = ["sh", "-c", "echo ran >> {log}; sleep 0.05"]
    samples = {samples}
"""


def rehearse(troupe, *options):
    return json.loads(troupe("rehearse", "c.toml", "--json", *options).stdout)


def on_nodes(troupe, environments, out="fleet"):
    run = troupe.start("run", "c.toml", "--out", out, "--slots", 0, "--listen", "127.0.0.1:0",
                       "--log-level", "debug")
    wait_for((troupe.folder / out / "ticket").exists, "the ticket")
    for name, environment in environments.items():
        troupe.start("join", f"{out}/ticket", "--slots", 1, "--name", name, prefix=["env", *environment])
    assert run.wait(300) == 0, run.log.read_text()
    return (troupe.folder / out / "troupe.log").read_text()


def test_rehearse_runs_a_program_only_when_asked(troupe):
    log = troupe.folder / "log"
    troupe.write("c.toml", PROGRAM.format(log=log, samples=1_000_000))
    assert "--run-commands" in troupe("rehearse", "c.toml", "--fleet", "1x2", status=2).stderr
    told = rehearse(troupe, "--fleet", "2x5,speed=2", "--sample-time", "1m")
    assert told["ideal_s"] == pytest.approx(1_000_000 * 60 / 20)
    assert told["ideal_s"] < told["predicted_s"] < 1.03 * told["ideal_s"]
    assert [row["chunking"] for row in told["policies"]] == ["dytss", "static", "fixed", "guided", "factoring"]
    assert not log.exists()
    assert rehearse(troupe, "--fleet", "1x2", "--run-commands", "--predict-only")["work_s"] > 50_000
    assert len(log.read_text().split()) < 100


def test_rehearse_measures_trainings_and_their_tests(troupe):
    troupe.write("c.toml", """
        [[experiment]]
        name = "learned"
        kind = "train"
        workflow = "montage:25"
        cloud = "tiered"
        episodes = 100_000
        repetitions = 8
    """)
    measured = rehearse(troupe, "--fleet", "1x1", "--predict-only")
    assert measured["predicted_s"] >= measured["work_s"] > 800_000 * 1e-7
    one, eight = (rehearse(troupe, "--fleet", fleet, "--predict-only", "--sample-time", "1ms")
                  for fleet in ("1x1", "8x1"))
    assert one["work_s"] == pytest.approx(8 * (100_000 + 1000) / 1000, rel=0.01)
    assert one["predicted_s"] == pytest.approx(one["work_s"], rel=0.1)
    assert eight["predicted_s"] == pytest.approx(eight["work_s"] / 8, rel=0.1)
    assert [path.name for path in troupe.folder.iterdir()] == ["c.toml"]


@pytest.mark.parametrize("fleet, cause", [
    ("8", "NODESxSLOTS"), ("0x4", "count of nodes"), ("2x4,sped=2", "did you mean 'speed'"),
    ("2x4,latency=20", "bare number is seconds"), ("2x4,speed=8..1", "top of 'speed'"),
    ("1x1,dies=1s", "dies before the work is done"), ("1000x1000", "at most 100,000 slots")])
def test_rehearse_refuses_a_bad_fleet(troupe, fleet, cause):
    troupe.write("c.toml", PROGRAM.format(log="log", samples=100))
    assert cause in troupe("rehearse", "c.toml", "--fleet", fleet, "--sample-time", "1s", status=2).stderr


def test_quick_failures_do_not_end_a_cell_whose_successes_are_slow(troupe):
    troupe.write("c.toml", """
        [[experiment]]
        name = "half"
        kind = "command"
        command = ["sh", "-c", "test $(($TROUPE_SAMPLE % 2)) = 0 && sleep 0.5"]
        samples = 60
        retries = 0
    """)
    troupe("run", "c.toml", "--out", "run", "--slots", 32, status=1)
    assert troupe.status("run")["samples_done"] == 30


def test_failing_cells_do_not_stop_an_experiment_that_succeeded_in_an_earlier_run(troupe):
    campaign(troupe, shell(f"[ {{n}} = 0 ] || [ {{n}} = 59 -a -e {troupe.folder}/mended ]")
             + f"retries = 0\nsweep.n = {list(range(60))}")
    troupe("run", "c.toml", "--out", "run", "--slots", 1, status=1)
    (troupe.folder / "mended").touch()
    assert "fails everywhere" not in troupe("resume", "run", "--retry-failed", status=1).stderr
    assert troupe.status("run")["samples_done"] == 2


def test_many_slots_outgrow_the_soft_limit_of_open_files(troupe):
    started = troupe.folder / "started"
    started.mkdir()
    campaign(troupe, shell(f"cd {started}; touch {{sample}}; until [ $(ls | wc -l) = 20 ]; do sleep 0.1; done")
             + "samples = 20\nretries = 0")
    limit = (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    troupe("run", "c.toml", "--slots", 20, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit))


def test_a_quorum_sets_a_lying_node_aside(troupe):
    troupe.write("row", '#!/bin/sh\nsleep 0.01; echo "{\\"x\\": $(($1 + ${LIE:-0}))}"; echo "took $$ ms"\n',
                 executable=True)
    troupe.write("c.toml", """
        [dispatch]
        quorum = 0.1
        min_nodes = 3
        replicate = false  # So that the liar's first sample is its own, however late it is.

        [[experiment]]
        name = "rows"
        kind = "command"
        command = ["./row", "{sample}"]
        inputs = ["row"]
        samples = 60
    """)
    log = on_nodes(troupe, {"a": [], "liar": ["LIE=1"], "b": []})
    assert "node liar is set aside" in log
    assert [int(row["x"]) for row in troupe.rows("fleet")] == list(range(60))


@pytest.mark.optimised
def test_a_training_that_is_spread_over_nodes_gives_the_same_bytes(troupe):
    # Only a round that is long beside the round trips is spread, so a busy machine may need a longer one.
    for batch in (400, 1600, 6400):
        training = f"""
            [[experiment]]
            name = "learned"
            kind = "train"
            workflow = "montage:1000"
            cloud = "tiered"
            episodes = {3 * 12 * batch}
            streams = 12
            batch = {batch}
            samples = 10
        """
        troupe.write("c.toml", "dispatch = { min_nodes = 3, replicate = false }" + training)
        if "its streams go to other nodes" in on_nodes(troupe, {"a": [], "b": [], "c": []}, f"fleet-{batch}"):
            break
    else:
        pytest.fail("no round was spread")
    troupe("run", troupe.write("alone.toml", training), "--out", "alone", "--slots", 2)
    for options in ([], ["--curve"]):
        assert troupe("results", f"fleet-{batch}", *options).stdout == troupe("results", "alone", *options).stdout
