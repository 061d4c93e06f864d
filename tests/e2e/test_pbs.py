"""The PBS example of the manual, against a mock that answers as PBS Professional's commands do."""
import os
import re
import subprocess

import pytest

from harness import ROOT, wait_for
from lab import GatedCampaign, wait_for_words
from programs import lines_of

pytestmark = pytest.mark.optimised

# A job is a copy of its script, in the server's folder.
MOCK = """
    #!/bin/bash
    server=$(dirname "$0") name=$(basename "$0")
    if [ -e "$server/down" ]; then
      echo "$name" >>"$server/down"
      echo "$name: cannot connect to server lab (errno=111)" >&2
      exit 255
    elif [ "$name" = qsub ]; then
      echo "$*" >>"$server/submitted"
      id=$(wc -l <"$server/submitted").lab
      cp "${@: -1}" "$server/$id" && echo "$id"
    elif [ ! -e "$server/$1" ]; then
      echo "$name: $1 Job has finished, use -x or -H to obtain historical job information" >&2
      exit 35
    elif [ "$name" = qdel ]; then
      rm "$server/$1"
    fi
"""


def test_the_example_outlasts_an_outage_and_replaces_a_deleted_job(troupe):
    server = troupe.folder / "server"
    for name in ("qsub", "qstat", "qdel"):
        troupe.write(f"server/{name}", MOCK, executable=True)
    example = re.search(r"file=pbs.toml\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL)[1]
    troupe.write("pbs.toml", example.replace("pilots = 10", "pilots = 1"))
    campaign = GatedCampaign(troupe)
    campaign.options = {"env": {**os.environ, "PATH": f"{server}:{os.environ['PATH']}"}}
    run = campaign.start(options=("--nodes", "pbs.toml", "--listen", "127.0.0.1:0"))
    wait_for_words(run, "submitted pilot")

    (server / "down").touch()
    wait_for(lambda: len(lines_of(server / "down")) >= 2, "two calls")
    assert set(lines_of(server / "down")) == {"qstat"}, "the job is not taken for gone"
    (server / "down").unlink()
    (server / "1.lab").unlink()
    wait_for((server / "2.lab").exists, "another job")
    wait_for(lambda: run.log.read_text().count("submitted pilot") == 2, "its script")
    options = "-r n -j oe -o /dev/null -l select=1:ncpus=16:mem=32768mb -l walltime=14400"
    assert all(options in line for line in lines_of(server / "submitted"))

    job = subprocess.Popen([server / "2.lab"], cwd="/", env={"PATH": os.environ["PATH"]})
    troupe.started.append(job)
    ((_, node),) = campaign.working().items()
    assert node["slots"] == 16
    campaign.finish(run)
    assert job.wait(60) == 0 and not list(server.glob("*.lab"))
