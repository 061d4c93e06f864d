"""Samples that take their node down, and nodes that lack the program."""
import os
import signal

import pytest

from harness import wait_for
from programs import campaign, coordinate, join, json_rows, lines_of, shell


def start_node(troupe, name, slots):
    """Starts a node whose programs find its process id in $NODE_PID."""
    return troupe.start("join", "run/ticket", "--name", name, "--slots", slots, "--work-dir", troupe.folder,
                        prefix=("sh", "-c", 'NODE_PID=$$ exec "$@"', "sh"))


@pytest.mark.parametrize("slots", [1, 3])
def test_a_sample_that_kills_its_node_runs_last_and_fails_by_name(troupe, slots):
    campaign(troupe, shell("""
        [ {sample} != 17 ] || { kill -9 $NODE_PID; sleep 60; }
        echo '{"x": {sample}}'""") + "samples = 40")
    coordinator = coordinate(troupe)
    # Three nodes die, or a few more if one dies before it has said how far it came.
    for number in range(15):
        node = start_node(troupe, f"node{number}", slots)
        wait_for(lambda: node.poll() is not None or coordinator.poll() is not None, "an end", 120)
        if node.poll() != -signal.SIGKILL:
            break
    assert coordinator.wait(120) == 1
    log = coordinator.log.read_text()
    assert "sample 17" in log and "also when it ran alone" in log
    assert [row["x"] for row in json_rows(troupe)] == [sample for sample in range(40) if sample != 17]


def test_nodes_that_are_pre_empted_blame_no_sample(troupe):
    starts = troupe.folder / "starts"
    campaign(troupe, shell(f"""
        echo $NODE >> {starts}
        [ $NODE = last ] || exec sleep 100
        echo '{{"x": 1}}'"""))
    coordinator = coordinate(troupe)
    for number in range(4):
        node = join(troupe, f"node{number}")
        wait_for(lambda: f"node{number}" in lines_of(starts), "the program")
        node.terminate()
        node.wait(60)
    join(troupe, "last")
    assert coordinator.wait(60) == 0 and len(json_rows(troupe)) == 1


@pytest.mark.parametrize("settings", [
    'command = ["simulator", "{sample}"]',
    'command = ["simulator", "{sample}"]\nreplicate = false',
    shell("simulator {sample}"),
    'command = ["simulator", "{sample}"]\nsetup = "command -v simulator"',
])
def test_work_waits_for_a_node_that_has_the_program(troupe, settings):
    troupe.write("bin/simulator", '#!/bin/sh\necho "{\\"x\\": $1}"', executable=True)
    campaign(troupe, settings + "\nsamples = 30")
    coordinator = coordinate(troupe)
    join(troupe, "bare", slots=2)
    wait_for(lambda: "waits for another node, as bare cannot run it" in coordinator.log.read_text(), "the word")
    wait_for(lambda: any("cannot run it" in node["reason"] for node in troupe.status("run")["nodes"]), "the status")
    troupe.start("join", "run/ticket", "--slots", 1, "--work-dir", troupe.folder,
                 env={**os.environ, "PATH": f"{troupe.folder}/bin:{os.environ['PATH']}"})
    assert coordinator.wait(120) == 0, coordinator.log.read_text()
    assert [row["x"] for row in json_rows(troupe)] == list(range(30))
