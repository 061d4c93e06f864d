"use strict";

// Puts the report together, and keeps a live one fresh.

let report = pageData();
let isOutOfTouch = false;
const isLive = "live" in document.body.dataset;

/** What the reader has picked or unfolded. It outlasts a refresh. */
const choices = new Map();

function choose(key, value) {
  choices.set(key, value);
  render();
  document.getElementById(key)?.focus({ preventScroll: true });
}

/** The chosen one of `options`, and the menu that changes it. */
function picker(key, label, options, names = options) {
  const chosen = options.includes(choices.get(key)) ? choices.get(key) : options[0];
  const menu = element(
    "select",
    { id: key, ariaLabel: key, onchange: () => choose(key, options[menu.selectedIndex]) },
    names.map((name, i) => element("option", { selected: options[i] === chosen }, name)),
  );
  return [chosen, options.length > 1 && element("label", {}, label, " ", menu)];
}

function header({ name, status, failures }) {
  const isFinished = status.state === "finished";
  const ofTotal =
    status.samples_done < status.samples_total && status.samples_total < 1e15
      ? ` of ${count(status.samples_total)}`
      : "";
  return [
    element("h1", {}, name),
    element(
      "p",
      { className: "soft" },
      [
        element("b", { className: isFinished || status.state === "running" ? "" : "warn" }, metricTitle(status.state)),
        `${count(status.samples_done)}${ofTotal} samples`,
        status.samples_failed > 0 && element("span", { className: "warn" }, `${count(status.samples_failed)} failed`),
        durationText(status.elapsed_s),
        plural(status.nodes.length, "node"),
        isLive && (isOutOfTouch ? element("span", { className: "warn" }, "no answer from troupe serve") : "live"),
      ]
        .filter(Boolean)
        .map((part, i) => [i > 0 && " · ", part]),
    ),
    status.steps_done < status.steps_total &&
      !isFinished &&
      element("progress", { value: status.steps_done / status.steps_total }),
    status.error && element("p", { className: "warn" }, status.error),
    failures.length > 0 &&
      element(
        "ul",
        { className: "failures warn" },
        failures.map((failure) => element("li", {}, failure)),
      ),
  ];
}

function chartsSection() {
  // In the order of the tables: the policies, then the programs.
  const groups = [...report.groups].sort((left, right) => right.ranked - left.ranked);
  const titles = new Map([...groups, ...report.learning.groups].map(({ id, title }) => [id, title]));
  if (titles.size === 0) return null;
  const [id, control] = picker("scenario", "Charts for", [...titles.keys()], [...titles.values()]);
  const group = report.groups.find((other) => other.id === id);
  const learning = report.learning.groups.find((other) => other.id === id);
  return element(
    "section",
    {},
    element("h2", {}, control ? "Results" : `Results: ${titles.get(id)}`),
    control && element("div", { className: "picker" }, control),
    figures(
      learning && curveFigure(learning, group),
      group && [paretoFigure(group), distributionFigure(group), histogramFigure(group), sweepFigure(report, group)],
      learning && policyFigure(learning),
    ),
    report.learning.left_out > 0 &&
      note(`${plural(report.learning.left_out, "more training")}: see troupe results --curve.`),
  );
}

function provenanceSection({ version, file, text, experiments, inputs, inputs_left_out: leftOut }) {
  const code = (content) => element("code", {}, content);
  return [
    element("h2", {}, "To repeat it"),
    element("p", {}, `Troupe ${version} ran `, code(file), ":"),
    element("pre", {}, text),
    table(
      ["Experiment", "Kind", ">Cells", "Simulator's fingerprint"],
      folded("experiments", experiments, 12, "experiments", ([name, kind, cells, fingerprint]) => [
        [name, kind, count(cells), code(fingerprint)],
      ]),
    ),
    inputs.length > 0 &&
      table(
        ["Input", ">Bytes", "XXH3-128 hash"],
        folded("inputs", inputs, 12, "inputs", ([name, bytes, hash]) => [[name, count(bytes), code(hash)]]),
      ),
    leftOut > 0 && note(`${plural(leftOut, "more input")}: see the run folder.`),
  ];
}

function render() {
  families = unique([...families, ...report.groups.flatMap((group) => group.cells.map(familyOf))]);
  show(
    report.name,
    header(report),
    resultTables(report),
    chartsSection(),
    executionSection(report),
    provenanceSection(report.provenance),
  );
}

async function follow() {
  for (let shown = JSON.stringify([report, false]); ;) {
    await new Promise((resume) => {
      setTimeout(resume, 1000);
    });
    // Redrawing would close an open menu.
    if (document.hidden || document.querySelector("select:hover")) continue;
    const fresh = await fetch("report.json")
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    isOutOfTouch = !fresh;
    report = fresh ?? report;
    const before = shown;
    shown = JSON.stringify([report, isOutOfTouch]);
    if (shown !== before) render();
  }
}

render();
if (isLive) follow();
