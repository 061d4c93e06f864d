"""The main job, outside the checkout, from each way of installing Troupe."""
import json
import os
import re
import shutil
import stat
import subprocess
import tarfile
import textwrap

import pytest

from harness import BINARY, ROOT
from lab import require

pytestmark = pytest.mark.optimised

BUILD = BINARY.parent
PROGRAM = """
[[experiment]]
name = "program"
kind = "command"
samples = 2
command = ["sh", "-c", 'echo "{\\"leaks\\": $(env | grep -c -e ^LD_ -e ^troupe_)}"']
"""
MAIN_JOB = """
unset LD_LIBRARY_PATH
"$1" init
printf %s "$2" >>campaign.toml
"$1" run campaign.toml --out run --work-dir . >&2
"$1" report run >&2
"$1" --version
"$1" results run --format jsonl
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def main_job(program, folder, prefix=()):
    folder.mkdir(exist_ok=True)
    output = run(*prefix, "sh", "-ec", MAIN_JOB, "sh", program, PROGRAM, cwd=folder)
    assert (folder / "run/report.html").stat().st_size > 10_000
    return output


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    output = main_job(BINARY, tmp_path_factory.mktemp("expected"))
    assert output.count('"leaks":0') == 2 and output.count("makespan_s") == 1400
    return output


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    if not (BUILD / "CPackConfig.cmake").exists() or not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs a build folder, and dpkg-dev")
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "-B", folder, cwd=BUILD)
    return folder


def test_the_debian_package(packages, expected, tmp_path):
    (package,) = packages.glob("troupe_*.deb")
    assert "libzmq5" in run("dpkg-deb", "--field", package, "Depends")
    # With a copy of this machine's list of packages, dpkg checks the dependencies and changes only the scratch root.
    database = tmp_path / "root/var/lib/dpkg"
    (database / "info").mkdir(parents=True)
    for name in ("status", "info/format"):
        shutil.copy(f"/var/lib/dpkg/{name}", database / name)
    run("dpkg", f"--root={tmp_path}/root", "--log=/dev/null", "--force-not-root,bad-path", "--install", package)
    assert main_job(tmp_path / "root/usr/bin/troupe", tmp_path / "work") == expected

    def complete(*words):
        script = 'source "$0"; COMP_WORDS=(troupe "$@") COMP_CWORD=$#; _troupe; echo "${COMPREPLY[@]}"'
        return run("bash", "-c", script, tmp_path / "root/usr/share/bash-completion/completions/troupe", *words).split()

    assert complete("resu") == ["results", "resume"]
    assert complete("run", "--sl") == ["--slots"]
    assert complete("join", "--log-level", "d") == ["debug"]


def unpack(packages, folder):
    (tarball,) = packages.glob("troupe-*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder.parent)
    return (folder.parent / tarball.name.removesuffix(".tar.gz")).rename(folder)


def test_the_tarball_moved_elsewhere_and_its_own_copy(packages, expected, tmp_path):
    moved = unpack(packages, tmp_path / "it's: here")
    assert (moved / "share/doc/troupe/licences/libc6").exists()
    (tmp_path / "link").symlink_to(moved / "bin/troupe")
    assert main_job(tmp_path / "link", tmp_path / "work") == expected
    run("./link", "bundle", "copy", cwd=tmp_path)
    files = sorted(os.listdir(moved / "lib/troupe"))
    assert sorted(os.listdir(tmp_path / "copy/lib/troupe")) == files
    assert run(tmp_path / "copy/bin/troupe", "--version") == expected.splitlines(keepends=True)[0]


def test_the_tarball_without_root_beside_only_a_static_shell(packages, expected, tmp_path):
    require("busybox", "chroot")
    root = tmp_path / "root"
    for folder in ("bin", "dev", "work"):
        (root / folder).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), root / "bin")
    for tool in set(run("busybox", "--list").split()) - {"busybox"}:
        (root / "bin" / tool).symlink_to("busybox")
    os.mknod(root / "dev/null", stat.S_IFCHR, os.makedev(1, 3))
    (root / "dev/null").chmod(0o666)
    unpack(packages, root / "opt")
    (root / "work").chmod(0o777)
    prefix = [shutil.which("chroot", path="/usr/sbin:/usr/bin"), "--userspec=4242:4242", root,
              "/bin/sh", "-c", 'cd /work && PATH=/bin exec "$@"', "sh"]
    assert main_job("/opt/bin/troupe", root / "work", prefix) == expected


def test_a_build_of_a_clone(expected, tmp_path):
    if not (ROOT / ".git").exists() or run("git", "status", "--porcelain", "--untracked-files=no", cwd=ROOT):
        pytest.skip("needs a checkout whose changes are committed")
    run("git", "clone", "--quiet", f"file://{ROOT}", tmp_path / "clone")
    run("cmake", "--preset", "release", cwd=tmp_path / "clone")
    run("cmake", "--build", "build", "--target", "troupe", cwd=tmp_path / "clone")
    run("cmake", "--install", "build", "--prefix", tmp_path / "prefix", cwd=tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")
    assert main_job(tmp_path / "prefix/bin/troupe", tmp_path / "work") == expected


def test_the_manuals_project_links_the_simulator(packages, expected, tmp_path):
    (package,) = packages.glob("libtroupe-dev_*.deb")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    for name, text in re.findall(r"```\w+ file=(\S+)\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL):
        (tmp_path / name).write_text(text)
    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path}/root/usr", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert float(run(tmp_path / "build/mine")) == json.loads(expected.splitlines()[1])["makespan_s"]


@pytest.mark.parametrize("table, cause", [
    ("slots = 2", "needs one of"),
    ('ssh = "a"\nslurm = "b"', "only one of"),
    ('ssh = "a"\nslot = 2', "c.toml:12:8: in [[nodes]]: unknown key 'slot'; did you mean 'slots'?"),
    ('ssh = ""', "is empty"),
    ('ssh = "a"\noptions = ["b"]', "neither an option"),
    ('slurm = "a"\ntime = 30', "needs a unit"),
    ('slurm = "a"\npilots = 0', "pilots"),
    ('slurm = "a"\noptions = ["--array=1-9"]', "cannot take"),
    ('provider = "a"\nsubmit = ["qsub", "{scirpt}"]\ncancel = ["qdel"]', "did you mean 'script'"),
    ('provider = "a"\nsubmit = ["qsub"]', "cancel"),
])
def test_bad_nodes_are_refused_before_anything_is_written(troupe, table, cause):
    head = """
        name = "n"
        seed = 1

        [[experiment]]
        name = "e"
        kind = "command"
        command = ["true"]
        samples = 1

        [[nodes]]
        """
    troupe.write("c.toml", textwrap.dedent(head) + table)
    for command in ("check", "run"):
        assert cause in troupe(command, "c.toml", status=2).stderr
    assert os.listdir(troupe.folder) == ["c.toml"]


def test_init_overwrites_nothing(troupe):
    troupe.write("campaign.toml", "mine")
    assert "exists already" in troupe("init", status=2).stderr
    assert (troupe.folder / "campaign.toml").read_text() == "mine"
    troupe("init", "study/first.toml")
    troupe("check", "study/first.toml")
