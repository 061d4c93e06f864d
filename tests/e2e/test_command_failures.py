"""Users' programs that fail, hang, flood or lose their node."""
import os
import re
import resource
import shutil
import signal
import subprocess

import pytest

from harness import BINARY, wait_for
from programs import campaign, coordinate, files_under, is_alive, join, json_rows, lines_of, shell


def finishes(process, status=0):
    assert process.wait(60) == status, process.log.read_text()
    return process.log.read_text()


def test_a_failing_sample_is_retried_reported_and_run_again_on_request(troupe):
    campaign(troupe, shell(f"""
        echo {{sample}} {{seed}} >> {troupe.folder}/tries
        echo '{{"x": {{sample}}}}'
        [ {{sample}} != 3 ] || [ -e {troupe.folder}/mended ] || {{ seq 100 >&2; echo no mesh >&2; exit 7; }}
        """) + "samples = 8")
    # One slot, as an idle one may repeat a sample of a late chunk, and the tries are counted.
    message = troupe("run", "c.toml", "--out", "run", "--slots", 1, status=1).stderr
    assert all(part in message for part in ("sample 3", "exit status 7", "no mesh"))
    assert "no mesh" in troupe("logs", "run", "--failed").stdout
    assert [row["x"] for row in json_rows(troupe)] == [0, 1, 2, 4, 5, 6, 7]
    (troupe.folder / "mended").touch()
    troupe("resume", "run", "--retry-failed")
    assert [row["x"] for row in json_rows(troupe)] == list(range(8))
    tries = lines_of(troupe.folder / "tries")
    assert len(tries) == 7 + 3 + 1 and len(set(tries)) == 8


@pytest.mark.parametrize("joined", [False, True])
def test_a_failed_samples_logs_and_outputs_are_kept_apart(troupe, joined):
    campaign(troupe, shell("""
        echo '{"x": {sample}}'
        echo "state of {sample}" > crash.log
        [ {sample} != 1 ] || { seq 50; seq 101 150 >&2; exit 3; }
        touch result""") + 'samples = 3\noutputs = ["result", "*.log"]')
    if joined:
        coordinator = coordinate(troupe)
        join(troupe, "node")
        finishes(coordinator, 1)
    else:
        troupe("run", "c.toml", "--out", "run", status=1)
    left = {"stdout": '{"x": 1}\n' + "".join(f"{line}\n" for line in range(1, 51)),
            "stderr": "".join(f"{line}\n" for line in range(101, 151)), "outputs/crash.log": "state of 1\n"}
    [folder] = troupe.folder.glob("run/failed/e0/*/*")
    assert (folder.name, files_under(folder)) == ("1", left)
    for stream in ("stdout", "stderr"):
        assert troupe("logs", "run", "--failed", "--stream", stream, "--raw").stdout == left[stream]
    assert f"{folder.relative_to(troupe.folder)}/outputs/crash.log" in troupe("logs", "run", "--sample", 1).stdout
    assert [row["x"] for row in json_rows(troupe)] == [0, 2]
    assert sorted(path.name for path in troupe.folder.glob("run/outputs/e0/*/*")) == ["0", "2"]
    troupe("resume", "run", "--retry-failed", "--slots", 1, status=1)
    assert files_under(folder) == left and files_under(troupe.folder / "run/incoming") == {}


def test_a_failed_samples_log_is_capped(troupe):
    campaign(troupe, shell("printf start; seq 100000; exit 1") +
             "log_limit = 10\nretries = 0")
    troupe("run", "c.toml", "--out", "run", status=1)
    kept = troupe("logs", "run", "--stream", "stdout", "--raw").stdout
    assert kept.startswith("start\n[") and "bytes left out" in kept and len(kept) < 50


@pytest.mark.parametrize("settings, cause", [
    ('command = ["no-such-program"]', "not in the node's PATH"),
    ('command = ["crlf.sh"]\ninputs = ["crlf.sh"]', "write './crlf.sh'"),
    ('command = ["./crlf.sh"]', "Windows line ends"),
    ('command = ["true"]\nsetup = "echo no such module >&2; false"', "no such module"),
    (shell("kill -SEGV $$"), "signal 11"),
])
def test_a_command_that_fails_everywhere_stops_early(troupe, settings, cause):
    troupe.write("crlf.sh", "#!/bin/sh\r\n", executable=True)
    campaign(troupe, settings + "\nsamples = 100_000_000")
    assert cause in troupe("run", "c.toml", "--out", "run", status=1).stderr


@pytest.mark.optimised
@pytest.mark.skipif(not shutil.which("linux.uml"), reason="user-mode-linux is not installed")
def test_an_out_of_memory_kill_is_named(troupe):
    # A real kernel runs out of memory: User-mode Linux, with 128 MB and this machine's files to read.
    troupe.write("hungry.toml", '[[experiment]]\nname = "e"\nkind = "command"\nretries = 0\n' + shell("tail /dev/zero"))
    campaign(troupe, shell("kill -9 $$") + "retries = 0")
    init = troupe.write("init", f"""
        #!/bin/sh
        export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/mnt
        mount -t proc proc /proc
        mount -t tmpfs tmpfs /mnt
        for name in hungry c; do
          '{BINARY}' run '{troupe.folder}'/$name.toml --out /mnt/$name 2>&1 | sed "s/^/$name: /"
        done
        sleep 0.2
        echo o > /proc/sysrq-trigger
        """, executable=True)
    console = subprocess.run(["linux.uml", "mem=128M", "root=/dev/root", "rootfstype=hostfs", "ro", "quiet",
                              f"init={init}", f"uml_dir={troupe.folder}", "con=null", "con0=null,fd:1"],
                             stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
                             start_new_session=True, timeout=120).stdout
    assert re.search("^hungry: .*out of memory: the kernel killed it", console, re.MULTILINE), console
    assert re.search("^c: .*killed by signal 9", console, re.MULTILINE), console


@pytest.mark.parametrize("slots", [1, 30])
def test_a_cell_whose_first_samples_fail_is_given_up_on_any_number_of_slots(troupe, slots):
    campaign(troupe, shell("""[ {sample} -ge 20 ] || { sleep 0.0{sample}; exit 1; }; echo '{"x": 1}' | tee out""") +
             'samples = 60\nretries = 0\noutputs = ["out"]')
    troupe("run", "c.toml", "--out", "run", "--slots", slots, status=1)
    assert "samples 20 to 59: failed <==\ngiven up" in troupe("logs", "run", "--failed").stdout
    assert json_rows(troupe) == [] and files_under(troupe.folder / "run/outputs") == {}


@pytest.mark.optimised
def test_a_program_that_prints_without_end_is_capped(troupe):
    campaign(troupe, shell("yes | head -c 30000000; head -c 200000000 /dev/zero >&2; echo the end"),
             'command = ["yes", "{}"]\nretries = 0', 'command = ["yes"]\nretries = 0\ntime_limit = 0.2')
    message = troupe("run", "c.toml", "--out", "run", status=1).stderr
    assert "500,000 rows" in message and "time limit" in message
    log = troupe("logs", "run", "--experiment", "e0").stdout
    assert "bytes left out" in log and "the end" in log
    assert sum(path.stat().st_size for path in (troupe.folder / "run").rglob("*")) < 2_000_000


def family(troupe, then):
    """Starts a child, an orphan in a session of its own and a child of that, and notes their numbers."""
    return shell(f"""
        pids={troupe.folder}/pids
        trap '' TERM HUP INT
        sleep 100 & echo $! >> $pids
        (setsid sh -c "sleep 100 & echo \\$! >> $pids; echo \\$\\$ >> $pids; wait" &)
        until [ $(wc -l < $pids) -ge 3 ]; do sleep 0.01; done
        echo $$ >> $pids
        {then}""")


def survivors(troupe):
    pids = lines_of(troupe.folder / "pids")
    assert len(pids) == 4
    return [pid for pid in pids if is_alive(pid)]


@pytest.mark.parametrize("then, limit, status",
                         [("exit", 0, 0), ("sleep 100", 3, 1), ("kill -9 $PPID; sleep 100", 0, 1)])
def test_no_descendant_outlives_its_attempt(troupe, then, limit, status):
    campaign(troupe, family(troupe, then) + f"retries = 0\ntime_limit = {limit}")
    troupe("run", "c.toml", "--out", "run", status=status)
    assert survivors(troupe) == []


@pytest.mark.parametrize("number, status", [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_no_descendant_outlives_its_node(troupe, number, status):
    campaign(troupe, family(troupe, "sleep 100") + "retries = 0")
    node = troupe.start("run", "c.toml", "--out", "run", start_new_session=True)
    wait_for(lambda: len(lines_of(troupe.folder / "pids")) == 4, "the program")
    os.killpg(node.pid, number)  # As a terminal does.
    finishes(node, status)
    wait_for(lambda: not survivors(troupe), "the descendants to go", 10)
    assert troupe("logs", "run", "--failed").stdout == ""


def test_a_killed_nodes_folder_goes_when_the_next_starts_and_a_live_ones_stays(troupe):
    campaign(troupe, shell(f"touch {troupe.folder}/$NODE; sleep 100") + "samples = 3")
    coordinate(troupe)

    def start(name):
        before = set(troupe.folder.glob("troupe-node-*"))
        node = join(troupe, name)
        wait_for((troupe.folder / name).exists, "its program")
        [folder] = set(troupe.folder.glob("troupe-node-*")) - before
        return node, folder

    (_, live), (doomed, abandoned) = start("live"), start("doomed")
    doomed.kill()
    doomed.wait()
    # As a node leaves it that is killed while it makes or removes its folder.
    live.with_name(live.name[:-6] + "halved").joinpath("cache").mkdir(parents=True)
    _, new = start("next")
    assert set(troupe.folder.glob("troupe-node-*")) == {live, new} and not abandoned.exists()


def test_a_program_cannot_wait_at_the_terminal(troupe):
    campaign(troupe, shell("read password < /dev/tty"))
    terminal, device = os.openpty()
    node = troupe.start("run", "c.toml", "--out", "run", stdin=device, prefix=("setsid", "--ctty"))
    assert "/dev/tty" in finishes(node, 1)
    os.close(terminal)
    os.close(device)


def test_a_node_at_its_wall_time_uses_up_no_retry(troupe):
    campaign(troupe, shell(f"""
        [ $NODE = second ] || {{ echo $$ > {troupe.folder}/pid; exec sleep 100; }}
        echo '{{"x": 1}}'""") + "retries = 0")
    coordinator = coordinate(troupe)
    first = join(troupe, "first")
    [program] = wait_for(lambda: lines_of(troupe.folder / "pid"), "the program")
    os.kill(int(program), signal.SIGTERM)  # Slurm signals every process of the job.
    first.terminate()
    first.wait(60)
    join(troupe, "second")
    finishes(coordinator)
    assert len(json_rows(troupe)) == 1


def test_a_bad_node_is_set_aside_and_a_bad_sample_blames_none(troupe):
    campaign(troupe, shell("""sleep 0.01; [ $NODE != bad ] && [ {sample} != 5 ] && echo '{"x": 1}'""") + "samples = 80",
             head="dispatch.min_nodes = 3")
    coordinator = coordinate(troupe)
    for name in ("bad", "good1", "good2"):
        join(troupe, name)
    finishes(coordinator, 1)
    status = troupe.status("run")
    assert (status["samples_done"], status["samples_failed"]) == (79, 1)
    assert [node["name"] for node in status["nodes"] if node["state"] == "set aside"] == ["bad"]


def test_an_attempt_with_side_effects_is_not_repeated_unasked(troupe):
    sent = troupe.folder / "sent"
    campaign(troupe, shell(f"""
        echo {{sample}} >> {sent}
        [ {{sample}} != 2 ] || [ -e {troupe.folder}/go ] || sleep 100""") + "samples = 5\nreplicate = false")
    node = troupe.start("run", "c.toml", "--out", "run", "--slots", 1)
    wait_for(lambda: "2" in lines_of(sent) and troupe.status("run").get("samples_done") == 2, "the third sample")
    node.kill()
    node.wait()
    (troupe.folder / "go").touch()
    assert "unknown" in troupe("resume", "run", status=1).stderr
    assert lines_of(sent) == list("01234")
    troupe("resume", "run", "--retry-failed")
    assert lines_of(sent) == list("012342")


def test_a_checkpoint_moves_to_the_next_node(troupe):
    campaign(troupe, shell("""
        if [ $NODE = second ]; then echo "{\\"from\\": $(cat state)}"; exit; fi
        echo 41 > new; mv new state; sleep 100""") + 'checkpoint = "state"')
    coordinator = coordinate(troupe)
    first = join(troupe, "first")
    wait_for(lambda: list(troupe.folder.glob("run/checkpoints/*")), "the checkpoint")
    first.kill()
    join(troupe, "second")
    finishes(coordinator)
    assert json_rows(troupe)[0]["from"] == 41
    assert files_under(troupe.folder / "run/checkpoints") == {}


def test_a_retry_goes_on_from_the_last_whole_checkpoint(troupe):
    campaign(troupe, shell("""
        case $(cat state) in
          "") echo one > state; exit 1 ;;
          one) echo two > new; mv new state; kill -9 $$ ;;
          two) [ -e $0 ] && echo '{"x": 1}' && exit; touch $0; exec > state; echo torn; sleep 100 ;;
          *) exit 2 ;;
        esac""", str(troupe.folder / "tore")) + 'checkpoint = "state"\nretries = 3\ntime_limit = 3')
    troupe("run", "c.toml", "--out", "run")
    assert len(json_rows(troupe)) == 1


def test_a_cut_upload_keeps_nothing_partial(troupe):
    campaign(troupe, shell("""
        if [ $NODE = first ]; then truncate -s 400M big; else echo small > big; fi
        echo "{\\"node\\": \\"$NODE\\"}" """) + 'outputs = ["big"]')
    coordinator = coordinate(troupe)
    first = join(troupe, "first")
    wait_for(lambda: list(troupe.folder.glob("run/incoming/*")), "the upload to begin")
    first.kill()
    join(troupe, "second")
    finishes(coordinator)
    assert json_rows(troupe)[0]["node"] == "second"
    assert list(files_under(troupe.folder / "run/outputs").values()) == ["small\n"]
    assert files_under(troupe.folder / "run/incoming") == {}


def test_a_full_disk_stops_the_run_and_resume_finishes_it(troupe):
    campaign(troupe, shell("yes {sample} | head -c 3000000 > big") + 'outputs = ["big"]\nsamples = 2')
    coordinator = coordinate(troupe, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2))
    join(troupe, "node")
    assert "troupe resume" in finishes(coordinator, 1)
    assert files_under(troupe.folder / "run/outputs") == {}
    troupe("resume", "run", "--slots", 1)
    assert sorted(files_under(troupe.folder / "run/outputs").values()) == ["0\n" * 1_500_000, "1\n" * 1_500_000]


def test_a_node_starts_only_what_fits(troupe):
    campaign(troupe, shell(f"mkdir {troupe.folder}/busy && sleep 0.03 && rmdir {troupe.folder}/busy") +
             "samples = 6\nretries = 0\ncores = 2")
    troupe("run", "c.toml", "--out", "run", "--slots", 3)
    assert "2 cores" in troupe("run", "c.toml", "--out", "small", "--slots", 1, status=2).stderr
    troupe("resume", "run", "--slots", 1)  # Nothing is left that would not fit.
    campaign(troupe, 'command = ["true"]\nreduce = { command = ["true"], memory = "1000T" }')
    assert "lower 'memory'" in troupe("run", "c.toml", "--out", "small", status=2).stderr
    assert not (troupe.folder / "small").exists()
