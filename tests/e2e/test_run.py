"""One machine: the same bytes however a campaign ran, and a run folder that survives anything."""
import os
import pty
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest

from campaigns import SLOWNESS, digest, mixed
from harness import BINARY, Troupe, wait_for
from programs import campaign, files_under, shell

SMALL = mixed(episodes=600, samples=30)


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    troupe = Troupe(tmp_path_factory.mktemp("calm"))
    troupe("run", troupe.write("c.toml", mixed()), "--out", "run", "--slots", 1)
    return digest(troupe, "run")


def history(folder):
    with sqlite3.connect(folder / "campaign.db") as store:
        return set(store.execute("SELECT rowid, job, first, end FROM results"))


@pytest.mark.parametrize("slots", [2, 7])
def test_any_number_of_slots_gives_the_same_bytes(troupe, calm, slots):
    troupe("run", troupe.write("c.toml", mixed()), "--out", "run", "--slots", slots)
    assert digest(troupe, "run") == calm
    status = troupe.status("run")
    total = 2 * 200 + 3 * (6000 // SLOWNESS)
    assert (status["state"], status["samples_done"], status["samples_total"]) == ("finished", total, total)
    assert [node["samples_done"] for node in status["nodes"]] == [total]


def test_kills_at_any_moment_lose_nothing_stored(troupe, calm):
    troupe.write("c.toml", mixed())
    moments = random.Random(1)
    stored = 0
    for pause in [0.005, 0.01, 0.02, 0.04] + [moments.uniform(0.01, 0.8) for _ in range(5)]:
        command = ["resume", "run"] if troupe.status("run") else ["run", "c.toml", "--out", "run"]
        process = troupe.start(*command, "--slots", moments.choice([1, 2, 3]))
        if pause > 0.05:
            wait_for(lambda: troupe.status("run"), "the run folder")
        time.sleep(pause)
        process.kill()
        process.wait()
        status = troupe.status("run")
        assert status.get("state") != "running"
        assert status.get("samples_done", 0) >= stored
        stored = status.get("samples_done", 0)
    (troupe.folder / "c.toml").unlink()
    troupe("resume", "run")
    assert digest(troupe, "run") == calm


def test_ctrl_c_stops_cleanly_and_names_the_command_that_resumes(troupe, calm):
    process = troupe.start("run", troupe.write("c.toml", mixed()), "--out", "my run", "--slots", 1)
    wait_for(lambda: troupe.status("my run"), "the start")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "troupe resume 'my run'" in process.log.read_text()
    assert troupe.status("my run")["state"] == "stopped"
    troupe("resume", "my run")
    assert [node["slots"] for node in troupe.status("my run")["nodes"]] == [1]
    assert digest(troupe, "my run") == calm


def test_a_detached_run_holds_its_folder_until_it_is_stopped(troupe):
    troupe.write("c.toml", mixed(samples=10**7))
    troupe("run", "c.toml", "--out", "run", "--slots", 1, "--detach")
    try:
        assert troupe.status("run")["state"] == "running"
        for second in (["run", "c.toml", "--out", "run"], ["resume", "run", "--detach"]):
            assert "another coordinator is running" in troupe(*second, status=2).stderr
    finally:
        troupe("stop", "run")
    assert troupe.status("run")["state"] == "stopped"
    assert "not running" in troupe("stop", "run").stderr


def test_a_coordinator_on_another_host_is_respected_without_its_lock(troupe):
    troupe("run", troupe.write("c.toml", SMALL), "--out", "run")
    lock = troupe.write("run/lock", "process 1 on another-host")
    assert "another-host" in troupe("resume", "run", status=2).stderr
    os.utime(lock, (0, 0))
    troupe("resume", "run")


def test_an_extended_campaign_runs_only_what_is_missing(troupe):
    troupe("run", troupe.write("c.toml", SMALL), "--out", "run")
    before = history(troupe.folder / "run")
    troupe("run", troupe.write("c.toml", mixed(episodes=600, samples=60, vms=(2, 4, 8))), "--out", "run")
    added = history(troupe.folder / "run") - before
    assert before <= history(troupe.folder / "run")
    assert sum(end - first for _, _, first, end in added) == 3 * 30 + 60
    troupe("run", "c.toml", "--out", "fresh")
    assert digest(troupe, "run") == digest(troupe, "fresh")

    everything = history(troupe.folder / "run")
    troupe("run", troupe.write("c.toml", SMALL), "--out", "run")
    troupe("run", "c.toml", "--out", "small")
    assert digest(troupe, "run") == digest(troupe, "small")
    assert history(troupe.folder / "run") == everything


def assert_outputs_as_fresh(troupe, status=0):
    shutil.rmtree(troupe.folder / "fresh", ignore_errors=True)
    for folder in ("run", "fresh"):
        troupe("run", "c.toml", "--out", folder, status=status)
    assert files_under(troupe.folder / "run/outputs") == files_under(troupe.folder / "fresh/outputs") != {}


PARTS = shell("[ {sample} != 4 ] && echo {x} {y} {sample} > part") + 'outputs = ["part"]\n'
REDUCE = 'reduce = ["sh", "-c", "cat chunks/*/part > all"]\n'


def test_a_cells_files_follow_it_when_the_sweep_changes(troupe):
    for settings in ["params = { x = 1, y = 2 }\nsamples = 2",
                     "params.x = 1\nsweep.y = [2, 3]\nsamples = 3",
                     "sweep.y = [2, 3]\nsweep.x = [1]\nsamples = 3",
                     "sweep.x = [1]\nsweep.y = [2, 3]\nsamples = 4"]:
        campaign(troupe, PARTS + REDUCE + settings)
        assert_outputs_as_fresh(troupe)


def test_no_reduce_outlives_the_samples_or_the_command_that_made_it(troupe):
    for settings, status in [(REDUCE + "samples = 2", 0), ('reduce = ["false"]\nsamples = 2', 1),
                             (REDUCE + "samples = 2", 0), ("samples = 2", 0),
                             (REDUCE + "samples = 2", 0), (REDUCE + "samples = 5", 1)]:
        campaign(troupe, PARTS + "params = { x = 1, y = 2 }\n" + settings)
        assert_outputs_as_fresh(troupe, status)


def test_failures_leave_with_their_samples(troupe):
    failing = shell("[ {sample} = 0 ]") + "retries = 0\n"
    campaign(troupe, failing + "samples = 9")
    troupe("run", "c.toml", "--out", "run", status=1)
    campaign(troupe, failing + "samples = 2")
    troupe("run", "c.toml", "--out", "run", status=1)
    assert "1 failed sample left out" in troupe("results", "run").stderr
    assert troupe("logs", "run", "--failed").stdout.count("==>") == 1


def test_a_resized_chunk_does_not_get_the_checkpoint_of_the_old_one(troupe):
    program = shell("""[ -f state ] && cat state || { echo '{"made_for": {count}}' > state; exit 1; }""")
    for settings, status in [("samples = 10\nretries = 0", 1), ("samples = 5\nretries = 1", 0)]:
        campaign(troupe, program + "checkpoint = 'state'\nchunk_size = 10\n" + settings)
        troupe("run", "c.toml", "--out", "run", "--retry-failed", status=status)
    assert [row["made_for"] for row in troupe.rows("run")] == ["5"]


def test_adaptive_chunks_cover_just_the_samples_that_are_asked_for(troupe):
    for samples in (1000, 777, 776, 1000):
        campaign(troupe, shell("""echo '{"n": {count}}'""") + f"chunk_size = 'adaptive'\nsamples = {samples}")
        troupe("run", "c.toml", "--out", "run")
        assert sum(int(row["n"]) for row in troupe.rows("run")) == samples


def test_a_folder_that_cannot_be_read_is_bad_input(troupe):
    (troupe.folder / "loop").symlink_to("loop")
    assert "loop: cannot read the folder" in troupe("results", "loop", status=2).stderr


@pytest.mark.parametrize("old, new, key, experiment", [
    ("runtime_scale = 10", "runtime_scale = 2", "'runtime_scale'", "learned"),
    ('"cybershake:1000"', '"cybershake:50"', "'workflow'", "baselines"),
])
def test_a_change_that_would_alter_results_needs_redo(troupe, old, new, key, experiment):
    troupe("run", troupe.write("c.toml", SMALL), "--out", "run")
    before = digest(troupe, "run")
    troupe.write("c.toml", SMALL.replace(old, new))
    refusal = troupe("run", "c.toml", "--out", "run", status=2).stderr
    assert key in refusal and f"--redo {experiment}" in refusal
    assert digest(troupe, "run") == before
    troupe("run", "c.toml", "--out", "run", "--redo", experiment)
    troupe("run", "c.toml", "--out", "fresh")
    assert digest(troupe, "run") == digest(troupe, "fresh") != before


def test_another_model_version_reads_the_folder_but_does_not_add_to_it(troupe):
    troupe("run", troupe.write("c.toml", SMALL), "--out", "run")
    before = digest(troupe, "run")
    with sqlite3.connect(troupe.folder / "run/campaign.db") as store:
        store.execute("UPDATE jobs SET fingerprint = 'm0_feedface' WHERE experiment = 'learned'")
    troupe("resume", "run")
    assert digest(troupe, "run") == before

    troupe("run", troupe.write("c.toml", mixed(episodes=600, samples=40)), "--out", "run")
    troupe.write("c.toml", mixed(episodes=600, samples=40).replace("repetitions = 2", "repetitions = 3"))
    refusal = troupe("run", "c.toml", "--out", "run", status=2).stderr
    assert "feedface" in refusal and "--redo learned" in refusal
    troupe("run", "c.toml", "--out", "run", "--redo", "learned")
    troupe("run", "c.toml", "--out", "fresh")
    assert digest(troupe, "run") == digest(troupe, "fresh")


def test_an_experiment_that_is_kept_as_it_is_refuses_another_test(troupe):
    text = """
        [[experiment]]
        name = "learned"
        kind = "train"
        workflow = "montage:25"
        cloud = "tiered"
        episodes = 64
        samples = 2
        test = { workflow = ["sipht:30"] }
    """
    troupe("run", troupe.write("c.toml", text), "--out", "run")
    with sqlite3.connect(troupe.folder / "run/campaign.db") as store:
        store.execute("UPDATE jobs SET fingerprint = 'm0_feedface'")
    troupe("run", troupe.write("c.toml", "# A comment changes nothing." + text), "--out", "run")
    troupe.write("c.toml", text.replace("sipht:30", "inspiral:30"))
    assert "--redo learned" in troupe("run", "c.toml", "--out", "run", status=2).stderr


def test_resume_needs_only_the_run_folder(troupe):
    troupe("generate", "sipht:60", "--out", troupe.write("in/flows/a.json", ""))
    troupe.write("in/vms.csv", "runtime_scale\n1\n2.5\n")
    troupe.write("in/c.toml", """
        [[experiment]]
        name = "own files"
        kind = "simulate"
        workflow = "flows/a.json"
        cloud = "ideal"
        autoscaler = "react"
        samples = 5
        sweep.from_csv = "vms.csv"
    """)
    subprocess.run([BINARY, "run", "c.toml", "--out", "../run"], cwd=troupe.folder / "in", check=True)
    before = troupe("results", "run").stdout
    shutil.rmtree(troupe.folder / "in")
    shutil.move(troupe.folder / "run", troupe.folder / "moved")
    troupe("resume", "moved", "--redo", "own files")
    assert troupe("results", "moved").stdout == before
    assert before.count("\n") == 11


@pytest.mark.optimised
def test_damage_is_named_and_never_gives_a_wrong_row(troupe):
    troupe("run", troupe.write("c.toml", SMALL), "--out", "run")
    rows = troupe("results", "run").stdout
    whole = digest(troupe, "run")
    intact = (troupe.folder / "run/campaign.db").read_bytes()
    used = [offset for offset in range(0, len(intact), 16) if any(intact[offset:offset + 16])]
    choices = random.Random(2)
    outcomes = set()
    for trial in range(45):
        broken = bytearray(intact)
        offset = choices.choice(used) + choices.randrange(16)
        if trial % 5 == 0:
            del broken[offset:]
        elif trial % 5 == 1:
            broken[offset:offset + 600] = bytes(len(broken[offset:offset + 600]))
        else:
            broken[offset] ^= 1 << choices.randrange(8)
        shutil.rmtree(troupe.folder / "run")
        troupe.write("run/campaign.db", "").write_bytes(broken)

        printed = troupe("results", "run", status=None)
        assert printed.stdout == rows or (printed.returncode in (1, 2) and "damaged" in printed.stderr)
        assert rows.startswith(printed.stdout)
        resumed = troupe("resume", "run", status=None)
        if resumed.returncode == 0:
            assert digest(troupe, "run") == whole
            outcomes.add("redone" if "damaged" in resumed.stderr else "harmless")
        else:
            assert "damaged" in resumed.stderr
            assert (troupe.folder / "run/campaign.db").read_bytes() == broken
            outcomes.add("refused")
    assert outcomes >= {"redone", "refused"}


@pytest.mark.optimised
def test_a_full_disk_stops_the_run_clearly_and_resume_goes_on(troupe, calm):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    stopped = troupe("run", troupe.write("c.toml", mixed()), "--out", "run", status=1, preexec_fn=limit_files)
    assert "campaign.db" in stopped.stderr and "troupe resume run" in stopped.stderr
    troupe("resume", "run")
    assert digest(troupe, "run") == calm


def test_a_folder_of_other_files_is_left_alone(troupe):
    mine = troupe.write("mine/incoming/letter", "keep me")
    refusal = troupe("run", troupe.write("c.toml", SMALL), "--out", "mine", status=2).stderr
    assert "holds other files" in refusal
    assert list((troupe.folder / "mine").rglob("*")) == [mine.parent, mine]


def test_a_terminal_gets_a_bar_with_the_rate_and_the_time_left(troupe):
    troupe.write("c.toml", mixed(samples=10**7))
    terminal, program_side = pty.openpty()
    process = subprocess.Popen([BINARY, "run", "c.toml", "--slots", "1"], cwd=troupe.folder, stderr=program_side)
    troupe.started.append(process)
    os.close(program_side)
    shown = b""
    while b" left" not in shown:
        shown += os.read(terminal, 4096)
    os.close(terminal)
    assert "░".encode() in shown and b"/s" in shown
    assert troupe.status("runs/c")["name"] == "mixed"
