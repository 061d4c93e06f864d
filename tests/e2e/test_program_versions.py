"""No cell holds rows of two versions of a program."""
import json

import pytest

from harness import wait_for
from programs import campaign, coordinate, join, json_rows, lines_of, shell


def install(troupe, version):
    return troupe.write("bin/model", f"""
        #!/bin/sh
        if [ "$1" = --version ]; then echo model {version} >&2; else echo '{{"version": {version}}}'; fi
        """, executable=True)


def versions(troupe):
    return [row["version"] for row in json_rows(troupe)]


def test_a_change_of_cores_is_refused_also_for_a_cell_that_comes_back(troupe):
    def run(cores, values, *options, status=0):
        campaign(troupe, shell("""echo '{"version": '$OMP_NUM_THREADS}""") +
                 f"cores = {cores}\nsamples = {cores}\nsweep.n = {values}")
        return troupe("run", "c.toml", "--out", "run", "--slots", 2, *options, status=status).stderr

    run(1, [1])
    assert "'cores' has changed from 1 to 2" in run(2, [1], status=2)
    run(2, [2])
    assert "--redo" in run(2, [1, 2], status=2)
    run(2, [1], "--redo", "e0")
    assert versions(troupe) == [2, 2]


@pytest.mark.parametrize("command", [["MODEL"], ["sh", "MODEL"], ["sh", "-c", "MODEL {seed} | cat"]])
def test_an_edited_program_at_an_absolute_path_is_refused(troupe, command):
    path = install(troupe, 1)
    settings = f"command = {json.dumps(command).replace('MODEL', str(path))}\n"
    campaign(troupe, settings)
    troupe("run", "c.toml", "--out", "run")
    install(troupe, 2)
    campaign(troupe, settings + "samples = 2")
    assert f"'{path}' has changed" in troupe("run", "c.toml", "--out", "run", status=2).stderr
    troupe("resume", "run", status=2)
    install(troupe, 1)
    troupe("run", "c.toml", "--out", "run")
    assert versions(troupe) == [1, 1]


def test_a_program_that_is_edited_during_the_run_fails_its_samples(troupe):
    path = install(troupe, 1)
    campaign(troupe, shell(f"{path}; sed -i 's/: 1/: 2/' {path}") + "samples = 2")
    assert "has changed while" in troupe("run", "c.toml", "--out", "run", "--slots", 1, status=1).stderr
    assert [row["version"] for row in troupe.rows("run") if row["version"]] == ["1"]


def test_so_does_one_that_is_edited_before_a_node_joins(troupe):
    campaign(troupe, f'command = ["{install(troupe, 1)}"]')
    coordinator = coordinate(troupe)
    install(troupe, 2)
    join(troupe, "late")
    wait_for(lambda: "has changed while" in coordinator.log.read_text(), "the failure")
    assert troupe.status("run")["samples_done"] == 0


def test_a_reduce_at_an_absolute_path_runs_again_when_it_is_edited(troupe):
    for word in ("old", "new"):
        path = troupe.write("add", f"#!/bin/sh\necho {word} > sum\n", executable=True)
        campaign(troupe, f'command = ["true"]\nreduce = ["{path}"]')
        troupe("run", "c.toml", "--out", "run")
        assert lines_of(next(troupe.folder.glob("run/outputs/e0/*/reduce/sum"))) == [word]


def test_a_version_command_tells_of_a_program_that_only_nodes_have(troupe):
    def run(samples, *options, status=0):
        campaign(troupe, f"""command = ["model"]\nversion = ["model", "--version"]\nsamples = {samples}
                             setup = 'PATH={troupe.folder}/bin:$PATH'\nsweep.n = [1, 2]""")
        return troupe("run", "c.toml", "--out", "run", *options, status=status).stderr

    assert "`version` failed" in run(1, status=1)
    install(troupe, 1)
    run(1)
    assert versions(troupe) == [1, 1]
    install(troupe, 2)
    assert "prints 'model 2', not 'model 1'" in run(2, status=1)
    assert {row["version"] for row in troupe.rows("run")} - {""} == {"1"}
    install(troupe, 1)
    troupe("resume", "run", "--retry-failed")
    assert versions(troupe) == [1] * 4
    install(troupe, 2)
    run(2, "--redo", "e0")
    assert versions(troupe) == [2] * 4


def test_a_version_command_stands_in_for_the_hash(troupe):
    path = install(troupe, 1)
    campaign(troupe, f'command = ["{path}"]')
    troupe("run", "c.toml", "--out", "run")
    path.write_text(path.read_text() + "# A comment\n")
    campaign(troupe, f'command = ["{path}"]\nversion = ["{path}", "--version"]\nsamples = 2')
    troupe("run", "c.toml", "--out", "run")
    assert versions(troupe) == [1, 1]


def test_a_swept_version_stays_a_parameter(troupe):
    campaign(troupe, 'command = ["echo", "{version}"]\nsweep.version = ["a", "b"]')
    troupe("run", "c.toml", "--out", "run")
    assert troupe("logs", "run", "--raw").stdout == "a\nb\n"
