"""troupe.run and troupe.resume."""
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import troupe
from small_campaigns import command, program, simulation
from harness import wait_for

ROW = 'echo "{\\"x\\": $1}"'


def gated(folder):
    """Samples from 2 on wait for a file."""
    script = f'if [ $1 -ge 2 ]; then touch {folder}/waiting; until [ -e {folder}/gate ]; do sleep 0.05; done; fi; {ROW}'
    return {"experiment": [program(script)]}


def test_a_dict_gives_the_bytes_of_its_file_and_a_second_run_works(capsys):
    Path("study.toml").write_text("""
        seed = 3
        [[experiment]]
        name = "simulated"
        kind = "simulate"
        workflow = "montage:25"
        cloud = "tiered"
        samples = 8
        sweep.weight = [0.25, 1.0]
        sweep.autoscaler = { name = "fixed", vms = [1, 2], type = "small" }
        """)
    sweep = {"weight": np.array([0.25, 1]), "autoscaler": {"name": "fixed", "vms": range(1, 3), "type": "small"}}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    descriptors = os.listdir("/proc/self/fd")

    assert troupe.run("study.toml", slots=1) == Path("runs/study")
    assert troupe.run({"seed": np.int64(3), "experiment": [simulation(sweep=sweep)]}, "-dict") == Path("-dict")

    assert command("results", "./-dict").stdout == command("results", "runs/study").stdout
    assert troupe.resume("-dict") == Path("-dict")
    assert Path("-dict").stat().st_mode == Path("runs/study").stat().st_mode
    printed = capsys.readouterr()
    assert printed.err.count("finished 32 samples") == 3 and "fixed(vms=2 type=small)" in printed.out
    assert signal.pthread_sigmask(signal.SIG_BLOCK, []) == mask
    assert os.listdir("/proc/self/fd") == descriptors


def test_a_dicts_paths_are_the_working_directorys_and_resume_needs_no_dict():
    Path("row.json").write_text('{"x": 5}')
    folder = troupe.run({"name": "mine", "experiment": [program("cat row.json", inputs=[Path("row.json")])]})
    Path("row.json").unlink()
    assert troupe.resume(folder, redo=["program"], slots=1, retry_failed=False, nodes=None) == Path("runs/mine")
    assert list(troupe.results(folder).x) == [5] * 4


@pytest.mark.parametrize("words, options", [
    (["missing.toml"], {}), (["bad.toml"], {}), (["good.toml", "--slots=0"], {"slots": 0}),
    (["good.toml", "--slot=1"], {"slot": 1}), (["good.toml", "--log-level=loud"], {"log_level": "loud"})])
def test_bad_input_raises_the_commands_message(words, options):
    good = "[[experiment]]\nname = 'a'\nkind = 'command'\ncommand = ['true']\nsamples = 1\n"
    Path("good.toml").write_text(good)
    Path("bad.toml").write_text(good + "retrys = 2\n")
    with pytest.raises(troupe.InputError) as raised:
        troupe.run(words[0], **options)
    assert str(raised.value) == command("run", *words, status=2).stderr.removeprefix("troupe: ").strip()


@pytest.mark.parametrize("settings, message", [
    ({"autoscaler": "reactt"}, "^unknown autoscaler 'reactt'; did you mean 'react'.*\nin: autoscaler = "),
    ({"weight": None}, "^'weight' has no value"), ({"weight": {1, 2}}, "^'weight': {1, 2} is not a number"),
    ({"weight": np.nan}, "^'weight' must be a finite number"),
    ({"samples": 2**70}, "^'samples': .* does not fit"), ({"sweep": {1: 2}}, "^'sweep': 1 is not text")])
def test_a_bad_dict_is_refused_with_its_key(settings, message):
    with pytest.raises(ValueError, match=message):
        troupe.run({"experiment": [simulation(**settings)]}, "run")
    assert not Path("run").exists()


@pytest.mark.parametrize("log_level", ["info", "off"])
def test_failed_samples_raise_and_their_results_warn(log_level):
    campaign = {"experiment": [program(f"[ $1 != 2 ] || {{ echo out of luck >&2; exit 3; }}; {ROW}", retries=0)]}
    with pytest.raises(troupe.Error, match="--retry-failed") as raised:
        troupe.run(campaign, "run", log_level=log_level)
    assert not isinstance(raised.value, troupe.InputError)
    assert log_level == "off" or "out of luck" in str(raised.value)
    with pytest.warns(troupe.ResultsWarning, match="run: 1 failed sample"):
        assert list(troupe.results("run").x) == [0, 1, 3]


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to python alone", "to its group"])
def test_ctrl_c_leaves_a_run_that_the_same_interpreter_resumes(tmp_path, send):
    script = f"""if True:
        import pathlib, signal, troupe
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            troupe.run({gated(tmp_path)!r}, "run", slots=1)
        except KeyboardInterrupt:
            pathlib.Path("gate").touch()
            print("rows:", list(troupe.results(troupe.resume("run")).x))
        """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          start_new_session=True) as python:
        try:
            wait_for(Path("waiting").exists, "a sample to wait")
            send(python.pid, signal.SIGINT)
            printed, said = python.communicate(timeout=120)
        finally:
            Path("gate").touch()
    assert "rows: [0, 1, 2, 3]" in printed, said
    assert "stopped with" in said


def test_a_notebook_sees_progress_while_the_run_goes_on_and_a_stop_is_an_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    raised = []

    def run():
        with pytest.raises(troupe.Error) as error:
            troupe.run(gated(tmp_path), "run", slots=1)
        raised.append(str(error.value))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        wait_for(lambda: "░" in sys.stderr.getvalue(), "the progress bar")
        command("stop", "run")
    finally:
        thread.join(60)
        Path("gate").touch()
    assert "To go on: troupe resume run" in raised[0] and "░" not in raised[0]
    assert "\x1b" not in capsys.readouterr().err
