"""The report, the live page and the replay, opened in a real browser."""
import http.client
import shutil
import xml.dom.minidom

import pytest

from browser import Browser
from harness import wait_for

HOSTILE = '</script><img src=x onerror=alert(1)> "50%" <!--'
CAMPAIGN = f"""
    name = '{HOSTILE}'

    [[experiment]]
    name = "baselines"
    kind = "simulate"
    cloud = "tiered"
    samples = 30
    [experiment.sweep]
    workflow = ["montage:25", "sipht:30"]
    autoscaler = [{{ name = "fixed", type = "small", vms = [2, 4, 8] }},
                  {{ name = "react", type = "small", label = '{HOSTILE}' }}]

    [[experiment]]
    name = "learned"
    kind = "train"
    cloud = "tiered"
    workflow = "montage:25"
    episodes = 20_000
    repetitions = 2
    samples = 30
"""
# Each sample but the first waits for a file.
GATED = """
    [[experiment]]
    name = "gated"
    kind = "command"
    command = ["sh", "-c", '''until [ $0 = 0 -o -e $1 ]; do sleep 0.05; done; echo '{"x": {sample}}' ''',
               "{sample}", "GATE"]
    samples = 3
"""
# Each figure's title, and how many of its pixels have a colour, which text and grid lines have not.
COLOURED_PIXELS = """Object.fromEntries([...document.querySelectorAll("canvas")].map((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height - 70);
    const coloured = data.filter((red, i) => i % 4 === 0 && data[i + 3] > 40 && Math.abs(red - data[i + 2]) > 30);
    return [canvas.ariaLabel, coloured.length];
}))"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not installed")
    opened = Browser(program, tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


def drawn_charts(browser):
    return {title for title, pixels in browser.evaluate(COLOURED_PIXELS).items() if pixels > 10}


def serve(troupe):
    server = troupe.start("serve", "run", "--listen", "0")
    wait_for(lambda: "Serving" in server.log.read_text(), "the server")
    return server.log.read_text().split()[0]


@pytest.mark.optimised
def test_report_and_replay_draw_offline_and_save_their_charts(troupe, browser):
    troupe.write("campaign.toml", CAMPAIGN)
    troupe("run", "campaign.toml", "--out", "run")
    url = (troupe.folder / "run" / "report.html").as_uri()
    browser.open(url)
    assert drawn_charts(browser) == {
        "Learning curves",
        "Cost against makespan",
        "Distributions",
        "Sweep",
        "The learned policy",
        "Chunks per node over time",
        "Chunk sizes",
    }
    assert browser.evaluate("document.querySelector('h1').textContent") == HOSTILE
    assert browser.evaluate("document.images.length") == 0
    summary = [
        row for row in troupe.rows("run", "--summary") if (row["workflow"], row["metric"]) == ("sipht:30", "objective")
    ]
    best = min(summary, key=lambda row: float(row["mean"]))
    assert browser.evaluate("document.querySelectorAll('.best')[1].cells[1].textContent") == best["autoscaler"]

    saved = troupe.folder / "saved"
    browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(saved))
    browser.evaluate(
        "document.querySelectorAll('figure')[1].querySelectorAll('button').forEach((button) => button.click())"
    )
    wait_for(
        lambda: {path.name for path in saved.glob("*")} == {"cost-against-makespan.svg", "cost-against-makespan.png"},
        "the downloads",
    )
    assert (saved / "cost-against-makespan.png").read_bytes().startswith(b"\x89PNG")
    drawing = xml.dom.minidom.parse(str(saved / "cost-against-makespan.svg"))
    assert "Pareto front" in [text.firstChild.data for text in drawing.getElementsByTagName("text") if text.firstChild]

    browser.evaluate(
        """for (const { id } of [...document.querySelectorAll("select")].reverse()) {
        const menu = document.getElementById(id);
        menu.selectedIndex = 1;
        menu.onchange();
    }"""
    )
    assert "Learning curves" not in drawn_charts(browser)
    assert (browser.errors, browser.requests) == ([], [url])

    troupe("replay", "run", "--experiment", "learned", "--where", "repetition=0", "--out", "episode.html")
    url = (troupe.folder / "episode.html").as_uri()
    browser.open(url)
    assert drawn_charts(browser) == {"Tasks by VM", "Supply against demand"}
    assert (browser.errors, browser.requests) == ([], [url])


@pytest.mark.optimised
def test_live_page_follows_a_running_campaign(troupe, browser):
    troupe.write("campaign.toml", GATED.replace("GATE", str(troupe.folder / "gate")))
    running = troupe.start("run", "campaign.toml", "--out", "run", "--slots", "3")
    wait_for(lambda: troupe.status("run").get("samples_done") == 1, "the first sample")
    troupe("report", "run")
    browser.open((troupe.folder / "run" / "report.html").as_uri())
    assert "Running · 1 of 3 samples" in browser.text() and browser.errors == []

    url = serve(troupe)
    browser.open(url)
    assert "Running · 1 of 3 samples" in browser.text()
    troupe.write("gate", "")
    assert running.wait(60) == 0
    wait_for(lambda: "Finished · 3 samples" in browser.text(), "the page to refresh")
    assert "Distributions" in drawn_charts(browser)
    assert (browser.errors, set(browser.requests)) == ([], {url, url + "report.json"})
    browser.open("about:blank")


def test_server_gives_only_the_report_and_only_to_this_machine(troupe):
    troupe.write("campaign.toml", GATED.replace("GATE", "/"))
    troupe("run", "campaign.toml", "--out", "run")
    troupe.write("run/ticket", "secret")
    address, prefix = serve(troupe).split("/")[2:4]
    host, port = address.split(":")
    assert host == "127.0.0.1"

    def status(path, method="GET", **headers):
        connection = http.client.HTTPConnection(host, port, timeout=60)
        connection.request(method, f"/{prefix}{path}", headers=headers)
        response = connection.getresponse()
        assert b"secret" not in response.read()
        connection.close()
        return response.status

    assert [status("/"), status("/report.json"), status("/", Host="localhost:9000")] == [200, 200, 200]
    assert {
        status(path) for path in ("/ticket", "/campaign.db", "/troupe.log", "/../run/ticket", "/%2e%2e/campaign.toml")
    } == {404}
    assert (status("/", "POST"), status("/", Host="example.org")) == (405, 403)
    assert "taken" in troupe("serve", "run", "--listen", port, status=1).stderr


def test_a_lone_training_is_ranked_as_a_policy_and_compared_as_a_method(troupe):
    troupe.write("campaign.toml", CAMPAIGN.replace("repetitions = 2", "").replace("20_000", "256"))
    table = troupe("run", "campaign.toml", "--out", "run").stdout
    assert "One training speaks for its own policy" in table and "too few to tell" not in table
    assert "too few to tell" in troupe("compare", "run").stdout


@pytest.mark.optimised
def test_a_wide_sweep_gives_a_short_table_and_a_small_report(troupe):
    troupe.write(
        "campaign.toml",
        """
        [[experiment]]
        name = "wide"
        kind = "simulate"
        workflow = "montage:25"
        cloud = "ideal"
        samples = 2
        sweep.weight = { from = 0.1, to = 0.9, step = 0.1 }
        sweep.autoscaler = { name = "fixed", vms = { from = 300, to = 1 } }
    """,
    )
    table = troupe("run", "campaign.toml", "--out", "run").stdout
    assert len(table.splitlines()) < 60 and "and 296 more" in table
    summary = [row for row in troupe.rows("run", "--summary") if (row["weight"], row["metric"]) == ("0.1", "objective")]
    assert table.splitlines()[2].split()[0] == min(summary, key=lambda row: float(row["mean"]))["autoscaler"]
    assert (troupe.folder / "run" / "report.html").stat().st_size < 5e6
