"""The manual's examples run as written.

On each page, in order and in one empty folder: a block opened as ```LANGUAGE file=NAME is saved as NAME, and a
block opened as ```sh run is run by bash, with `troupe` on the path and a copy of configs/ at hand.
"""
import os
import re
import shutil
import subprocess

import pytest

from harness import BINARY, ROOT

pytestmark = pytest.mark.optimised

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```\w+ (run|file=\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if page.exists() and EXAMPLE.search(page.read_text())],
                         ids=lambda page: page.stem)
def test_examples_run(troupe, page):
    shutil.copytree(ROOT / "configs", troupe.folder / "configs")
    environment = {**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    for role, text in EXAMPLE.findall(page.read_text()):
        if role == "run":
            done = subprocess.run(["bash", "-euc", text], cwd=troupe.folder, env=environment, timeout=300,
                                  capture_output=True, text=True)
            assert done.returncode == 0, f"{text}\n{done.stderr}"
        else:
            troupe.write(role.removeprefix("file="), text, executable=text.startswith("#!"))


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}, (
                f"{page.name}: {target}#{anchor}")


def test_every_example_campaign_is_valid(troupe):
    configs = shutil.copytree(ROOT / "configs", troupe.folder / "configs")
    (configs / "ppo/ppo.zip").touch()  # Its training makes it.
    campaigns = [path for path in configs.rglob("*.toml") if "[[experiment]]" in path.read_text()]
    assert len(campaigns) >= 4
    for campaign in campaigns:
        assert "is valid" in troupe("check", campaign).stdout
