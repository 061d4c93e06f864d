"""A run folder loses nothing silently, whatever the user or the disk does to it."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import BINARY, wait_for
from lab import require
from programs import campaign, files_under, lines_of, shell
from test_execute import write_diamond

OUTPUTS = 'outputs = ["part"]\n'
REDUCE = 'reduce = ["sh", "-c", "cat chunks/*/part > all"]\n'
# Root obeys permission bits only without these capabilities.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def counting(troupe):
    """A program that notes each sample that it runs in the file `ran`."""
    return shell(f"""echo {{sample}} | tee part >> {troupe.folder}/ran; echo '{{"x": {{sample}}}}'""") + OUTPUTS


def cell_folder(troupe, run="run"):
    [cell] = troupe.folder.glob(f"{run}/outputs/e0/*/")
    return cell


def run_under(troupe, prefix, *arguments):
    return subprocess.run([*prefix, BINARY, *arguments], cwd=troupe.folder, capture_output=True, text=True, timeout=300)


def test_redo_sets_the_old_results_aside_with_the_users_files(troupe):
    other = counting(troupe) + "samples = 2"
    campaign(troupe, counting(troupe) + "samples = 3", other)
    troupe("run", "c.toml", "--out", "run")
    rows = troupe("results", "run", "--experiment", "e0").stdout
    (cell_folder(troupe) / "1/plot.svg").write_text("mine")
    troupe.write("run/outputs/e0/notes.txt", "mine too")
    files = files_under(troupe.folder / "run/outputs/e0")

    campaign(troupe, shell("false") + "samples = 3\nretries = 0", other)
    assert "run/replaced/1" in troupe("run", "c.toml", "--out", "run", "--redo", "e0", status=1).stderr
    assert files_under(troupe.folder / "run/replaced/1/outputs/e0") == files
    assert troupe("results", "run/replaced/1", "--experiment", "e0").stdout == rows
    assert [troupe.status("run/replaced/1")[key] for key in ("state", "samples_done")] == ["finished", 3]
    assert len(lines_of(troupe.folder / "ran")) == 5 and len(files_under(troupe.folder / "run/outputs/e1")) == 2

    troupe("resume", "run", "--redo", "e1", status=1)
    assert [row["x"] for row in troupe.rows("run/replaced/2", "--experiment", "e1")] == ["0", "1"]
    assert troupe("results", "run/replaced/1", "--experiment", "e0").stdout == rows


def test_a_new_reduce_spares_what_the_user_wrote_or_edited(troupe):
    campaign(troupe, counting(troupe) + REDUCE + "samples = 1")
    troupe("run", "c.toml", "--out", "run")
    reduced = cell_folder(troupe) / "reduce"
    for samples, name in [(2, "plot.svg"), (3, "all")]:
        (reduced / name).write_text(f"my {name}")
        campaign(troupe, counting(troupe) + REDUCE + f"samples = {samples}")
        assert "moved to run/replaced/" in troupe("run", "c.toml", "--out", "run").stderr
    campaign(troupe, counting(troupe) + REDUCE + "samples = 4")
    assert "replaced" not in troupe("run", "c.toml", "--out", "run").stderr
    assert files_under(reduced) == {"all": "0\n1\n2\n3\n"}
    assert sorted(files_under(troupe.folder / "run/replaced").values()) == ["my all", "my plot.svg"]


def test_a_reduce_that_fails_leaves_the_last_good_files_aside(troupe):
    campaign(troupe, counting(troupe) + REDUCE)
    troupe("run", "c.toml", "--out", "run")
    campaign(troupe, counting(troupe) + 'reduce = ["false"]')
    assert "run/replaced/1" in troupe("run", "c.toml", "--out", "run", status=1).stderr
    assert files_under(cell_folder(troupe, "run/replaced/1")) == {"reduce/all": "0\n"}


def test_a_folder_of_the_users_is_not_overwritten_by_a_later_sample(troupe):
    campaign(troupe, counting(troupe))
    troupe("run", "c.toml", "--out", "run")
    troupe.write(cell_folder(troupe) / "1/by-hand", "mine")
    campaign(troupe, counting(troupe) + "samples = 2")
    troupe("run", "c.toml", "--out", "run")
    assert files_under(cell_folder(troupe, "run/replaced/1")) == {"1/by-hand": "mine"}
    assert files_under(cell_folder(troupe)) == {"0/part": "0\n", "1/part": "1\n"}


@pytest.mark.parametrize("deleted, again", [(["7", "8", "21/part"], [7, 8, 21]), (["reduce"], []), ([""], range(30))])
def test_resume_names_deleted_outputs_and_runs_just_those_again(troupe, deleted, again):
    campaign(troupe, counting(troupe) + REDUCE + "samples = 30\n", head="dispatch.replicate = false")
    troupe("run", "c.toml", "--out", "run", "--slots", 1)
    cell = cell_folder(troupe)
    files, rows = files_under(cell), troupe.rows("run")
    subprocess.run(["rm", "-r", troupe.folder / "ran", *(cell / name for name in deleted)], check=True)

    said = troupe("resume", "run").stderr.split()
    assert all(str((cell / name).relative_to(troupe.folder / "run")) in said for name in deleted)
    assert sorted(map(int, lines_of(troupe.folder / "ran"))) == list(again)
    assert (files_under(cell), troupe.rows("run")) == (files, rows)
    assert "missing" not in troupe("resume", "run").stderr


@pytest.mark.parametrize("settings, deleted", [
    ("replicate = false", "1"),
    ("replicate = false\ndeadline = '1h'", "1"),
    ('reduce = { command = ["touch", "all"], replicate = false }', "reduce"),
])
def test_deleted_outputs_of_work_with_side_effects_wait_for_the_users_word(troupe, settings, deleted):
    campaign(troupe, counting(troupe) + "samples = 3\n" + settings)
    troupe("run", "c.toml", "--out", "run")
    gone = cell_folder(troupe) / deleted
    shutil.rmtree(gone)
    said = troupe("resume", "run", status=1).stderr
    assert str(gone.relative_to(troupe.folder / "run")) in said and "--retry-failed" in said
    assert not gone.exists() and len(troupe.rows("run")) == 3
    troupe("resume", "run", "--retry-failed")
    assert gone.exists()


@pytest.mark.parametrize("lose", ["rm -r run", "rm -r run/*", "mv run moved"])
def test_a_coordinator_that_has_lost_its_folder_stops_and_leaves_the_new_one_alone(troupe, lose):
    gate = troupe.folder / "gate"
    waiting = shell(f"touch {gate}.reached; until [ -e {gate} ]; do sleep 0.05; done; echo old > part")
    campaign(troupe, waiting + OUTPUTS + "samples = 20")
    old = troupe.start("run", "c.toml", "--out", "run", "--slots", 1)
    wait_for(lambda: gate.with_suffix(".reached").exists() and troupe.status("run"), "the first sample")
    old.send_signal(signal.SIGSTOP)
    os.waitpid(old.pid, os.WUNTRACED)
    subprocess.run(lose, shell=True, cwd=troupe.folder, check=True)
    campaign(troupe, shell("echo new > part") + OUTPUTS)
    troupe("run", "c.toml", "--out", "run")

    def contents():
        return {path: path.read_bytes() for path in (troupe.folder / "run").rglob("*") if path.is_file()}

    before = contents()
    gate.touch()
    old.send_signal(signal.SIGCONT)
    assert old.wait(60) == 1 and "deleted, moved or taken over" in old.log.read_text()
    assert contents() == before


def test_deleting_a_rollback_journal_is_synced(troupe):
    require("strace")
    campaign(troupe, shell("true"))
    troupe("run", "c.toml", "--out", "run")
    # A finished store is one plain file, so the first commits of a resume use a rollback journal on any disk.
    watch = ["strace", "-y", "-o", "calls", "-e", "trace=unlink,unlinkat,fsync,fdatasync",
             "-E", "ASAN_OPTIONS=detect_leaks=0"]
    assert run_under(troupe, watch, "resume", "run").returncode == 0
    following = re.findall(r'campaign\.db-journal".*\n(?=(.*))', (troupe.folder / "calls").read_text())
    assert following and all(re.match(r"f(data)?sync\(\d+<.*/run>\)", call) for call in following)


@pytest.mark.parametrize("room", ["size=4k", "size=16k", "size=64k", "size=160k", "nr_inodes=1", "nr_inodes=2",
                                  "nr_inodes=3", "nr_inodes=5"])
def test_a_disk_that_is_full_at_the_first_start_is_named(troupe, room):
    require("unshare", "mount")
    campaign(troupe, shell("true"))
    (troupe.folder / "disk").mkdir()
    on_a_small_disk = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o {room} none disk && exec "$@"', "sh"]
    done = run_under(troupe, on_a_small_disk, "run", "c.toml", "--out", "disk/run")
    assert done.returncode == 1 and re.search("disk is full|No space left", done.stderr), done.stderr


def test_an_out_that_cannot_be_written_is_bad_input(troupe):
    campaign(troupe, shell("true"))
    troupe("run", "c.toml", "--out", "run")
    (troupe.folder / "closed").mkdir(0o555)
    (troupe.folder / "shut").mkdir(0o000)
    for command, outs in [(["report", "run"], ["closed/x.html", "absent/x.html", "c.toml/x.html", "run"]),
                          (["generate", "montage:20"], ["closed/x.json"]),
                          (["run", "c.toml"], ["closed", "closed/run", "shut", "c.toml/run"])]:
        for out in outs:
            done = run_under(troupe, AS_A_USER, *command, "--out", out)
            assert done.returncode == 2 and f"{out}: " in done.stderr, done.stderr


def test_a_read_only_copy_of_a_killed_run_opens_without_its_shm_file(troupe):
    campaign(troupe, shell("""[ {sample} -lt 3 ] || sleep 600; echo '{"x": {sample}}'""") + "samples = 4")
    killed = troupe.start("run", "c.toml", "--out", "run", "--slots", 4)
    wait_for(lambda: troupe.status("run").get("samples_done") == 3, "three samples")
    killed.kill()
    killed.wait()
    shutil.copytree(troupe.folder / "run", troupe.folder / "copy", ignore=shutil.ignore_patterns("*-shm"))
    subprocess.run(["chmod", "-R", "a-w", troupe.folder / "copy"], check=True)
    done = run_under(troupe, AS_A_USER, "results", "copy")
    assert done.stdout == troupe("results", "run").stdout and done.stdout.count("\n") == 4, done.stderr


@pytest.mark.parametrize("replicate, status, runs", [("true", 0, 6), ("false", 1, 5)])
def test_the_deleted_files_of_a_workflows_task_follow_the_same_rule(troupe, replicate, status, runs):
    write_diamond(troupe)
    troupe.write("flow/c.toml", f"""
        [[experiment]]
        name = "e0"
        kind = "execute"
        workflow = "flow.json"
        plan = "../plan.csv"
        replicate = {replicate}
    """)
    troupe("run", "flow/c.toml", "--out", "run")
    shutil.rmtree(cell_folder(troupe) / "upper")
    assert "/upper" in troupe("resume", "run", status=status).stderr
    assert len(lines_of(troupe.folder / "ran")) == runs
