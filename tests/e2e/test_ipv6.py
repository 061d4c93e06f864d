"""Names and machines that have only IPv6, in a network namespace with its own /etc/hosts."""
import re

import pytest

from harness import wait_for
from lab import Lab
from programs import campaign, json_rows, shell

HOSTS = "127.0.0.1 localhost\nfd00::6 six\n::1 loop\n127.0.0.9 both\n::1 both\n"


@pytest.fixture
def lab(troupe):
    with Lab(troupe.folder) as lab:
        lab.prefix += ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"',
                       str(lab.write("hosts", HOSTS))]
        lab("ip", "address", "add", "fd00::6/128", "dev", "lo")
        yield lab


def run_with_a_node(troupe, lab, *options):
    """Returns the hosts that the ticket named."""
    campaign(troupe, shell("echo '{\"x\": 1}'") + "samples = 2")
    run = troupe.start("run", "c.toml", "--out", "run", "--slots", 0, *options, prefix=lab.prefix)
    wait_for(lambda: (troupe.folder / "run/ticket").exists() or run.poll(), "the ticket")
    assert run.poll() is None, run.log.read_text()
    hosts = re.findall(r'"(\S+?):\d+"', (troupe.folder / "run/ticket").read_text().splitlines()[1])
    node = troupe.start("join", "run/ticket", "--give-up-after", "30s", prefix=lab.prefix)
    assert node.wait(120) == 0, node.log.read_text()
    assert run.wait(120) == 0 and len(json_rows(troupe)) == 2
    return hosts


@pytest.mark.parametrize("options, name", [
    (("--listen", "six:0"), "six"), (("--listen", "[::1]:0", "--advertise", "loop"), "loop"),
    (("--listen", "--advertise", "six"), "six"), (("--listen", "[::1]:0", "--advertise", "both"), "both")])
def test_a_name_is_listened_on_and_dialled_over_ipv6(troupe, lab, options, name):
    assert run_with_a_node(troupe, lab, *options) == [name]


def test_the_ticket_of_a_machine_without_ipv4_names_its_address(troupe, lab):
    lab("sh", "-c", "ip link add name left type veth peer name right && ip link set left up && "
                    "ip link set right up && ip address add fd00::1/64 dev left nodad")
    wait_for(lambda: "state UP" in lab("ip", "link", "show", "left"), "the link")
    assert run_with_a_node(troupe, lab, "--listen") == ["[fd00::1]"]
