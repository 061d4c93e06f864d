"""Nodes over a real OpenSSH server."""
import os
import signal
import subprocess

import pytest

from harness import wait_for
from lab import AWKWARD, GatedCampaign, Lab, processes_with, wait_for_words

pytestmark = pytest.mark.optimised


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("ssh")) as lab:
        lab.ssh_options = lab.start_sshd()
        yield lab


@pytest.fixture
def campaign(troupe, lab):
    yield GatedCampaign(troupe, lab)
    troupe.stop_all()
    wait_for(lambda: not remote_nodes(lab) and not clients(lab), "nothing to be left running")


def host(lab, target, **keys):
    return {"ssh": target, "slots": 1, "options": lab.ssh_options, **keys}


def remote_nodes(lab):
    return processes_with(f"{lab.folder}/home/")


def clients(lab):
    return processes_with(f"{lab.folder}/ssh_config")


def listening(lab):
    return {line.split()[3] for line in lab("ss", "-ltnH").splitlines()}


def test_hosts_get_the_bundle_once_and_need_no_open_port(troupe, lab, campaign):
    run = campaign.start(host(lab, ["one", "two"]))
    assert set(campaign.working(2)) == {"one", "two"}
    assert {address.rsplit(":", 1)[0] for address in listening(lab)} <= {"127.0.0.1", "[::1]"}
    key = (troupe.folder / "run/ticket").read_text().split("node_key = '")[1][:40]
    assert not processes_with(key)
    campaign.finish(run)
    assert key not in run.log.read_text()
    assert len(list((lab.folder / "home/.cache/troupe").iterdir())) == 1

    campaign.out = "again"
    run = campaign.start(host(lab, "one"))
    campaign.finish(run)
    assert "copying" not in run.log.read_text()


def test_a_dropped_connection_is_made_again(lab, campaign):
    run = campaign.start(host(lab, "one"))
    campaign.working()
    first_node = set(remote_nodes(lab))
    (client,) = clients(lab)
    os.kill(client, signal.SIGKILL)
    wait_for_words(run, "one was lost")
    wait_for(lambda: not first_node & set(remote_nodes(lab)), "the cut-off node to leave")
    campaign.finish(run)


def test_a_killed_coordinator_leaves_nothing_and_resume_starts_its_hosts(lab, campaign):
    run = campaign.start(host(lab, "one"))
    campaign.working()
    run.kill()
    run.wait()
    wait_for(lambda: not clients(lab), "ssh to end")
    campaign.finish(campaign.resume())


def test_bad_hosts_are_named_with_the_cause_and_the_rest_go_on(troupe, lab, campaign):
    run = campaign.start(host(lab, ["closed", "stranger", "strict", "foreign", "-oProxyCommand=touch pwned"]),
                         host(lab, "full", install_dir="/proc/troupe"),
                         host(lab, "unready", setup="echo no such module >&2; false"),
                         host(lab, "strict", name="direct", tunnel=False))
    for words in ("Connection refused", "Host key verification failed", "set tunnel = false", "no such module",
                  "but this build of Troupe is for Linux", "cannot copy Troupe to /proc/troupe",
                  "-oProxyCommand=touch pwned cannot start", "The next try is in 2.0 s"):
        wait_for_words(run, words)
    campaign.finish(run)
    assert list(campaign.nodes()) == ["direct"]
    assert not (troupe.folder / "pwned").exists()


def test_the_users_master_connection_is_used_and_left_as_it_was(lab, campaign):
    config = lab.write("master_config", f"""
        ControlPath {lab.folder}/master%%
        RemoteForward 127.0.0.1:19000 127.0.0.1:22
        Include {lab.ssh_options[1]}
        """)
    shared = ["-F", str(config)]
    master = subprocess.Popen([*lab.prefix, "ssh", *shared, "-M", "-N", "one"])
    try:
        wait_for(lambda: (lab.folder / "master%").exists() and "127.0.0.1:19000" in listening(lab), "the master")
        before = listening(lab)
        run = campaign.start(host(lab, "one", options=[*shared, "-o", "PubkeyAuthentication=no"]))
        campaign.working()
        run.kill()
        wait_for(lambda: not remote_nodes(lab), "the node to leave")
        wait_for(lambda: listening(lab) == before, "the killed run's tunnel to close")
        campaign.finish(campaign.resume())
        wait_for(lambda: listening(lab) == before, "the tunnel to close")
        assert master.poll() is None
    finally:
        master.kill()
        master.wait()


@pytest.mark.parametrize("settings", [
    "ClearAllForwardings yes", "StdinNull yes\nForkAfterAuthentication yes\nSessionType none",
    "ControlMaster auto\nControlPersist 60\nControlPath {folder}/persisting"])
def test_the_users_settings_neither_break_the_session_nor_keep_it(lab, campaign, settings):
    before = listening(lab)
    options = [f"-o{line}" for line in settings.format(folder=lab.folder).splitlines()]
    run = campaign.start(host(lab, "one", options=[*options, *lab.ssh_options]))
    campaign.working()
    campaign.finish(run)
    wait_for(lambda: listening(lab) <= before, "the tunnel to close", seconds=30)


def test_setup_runs_in_bash(lab, campaign):
    (lab.folder / "home").mkdir(exist_ok=True)
    lab.write("home/activate", "[[ -n $BASH_VERSION ]] && export TMPDIR=~/venv && mkdir -p $TMPDIR")
    run = campaign.start(host(lab, "one", setup="source ~/activate"))
    wait_for(lambda: list(lab.folder.glob("home/venv/troupe-node-*")), "the node's folder")
    campaign.finish(run)


def test_awkward_names_and_paths_stay_data(lab, campaign):
    campaign.out = AWKWARD
    (lab.folder / "home" / AWKWARD).mkdir(parents=True)
    run = campaign.start(host(lab, "one", name=AWKWARD, install_dir=f"~/{AWKWARD}/a:b", work_dir=f"~/{AWKWARD}"))
    assert list(campaign.working()) == [AWKWARD]
    wait_for(lambda: list((lab.folder / "home" / AWKWARD).glob("troupe-node-*")), "the node's folder")
    campaign.finish(run)
    assert not list(lab.folder.rglob("pwned"))


def test_add_and_remove_on_a_run_that_had_no_port(troupe, lab, campaign):
    options = [f"--option={word}" for word in lab.ssh_options]
    run = campaign.start(options=("--slots", 1))
    wait_for(campaign.nodes, "the run")
    assert "one has joined" in troupe("add", "run", "ssh:one", "--slots", 1, *options).stderr
    assert "Connection refused" in troupe("add", "run", "ssh:closed", *options, status=1).stderr
    assert "did you mean 'one'" in troupe("remove", "run", "onee", status=2).stderr
    troupe.write("more.toml", campaign.tables(host(lab, "two")))
    troupe("add", "run", "more.toml")
    troupe("remove", "run", "one")
    wait_for(lambda: "one" in campaign.nodes("leaving", "left"), "the node to drain")
    troupe("stop", "run")
    run = campaign.resume("--slots", 0)
    campaign.finish(run)
    assert "node two joined" in run.log.read_text()
    assert "node one" not in run.log.read_text() and "closed" not in run.log.read_text()
