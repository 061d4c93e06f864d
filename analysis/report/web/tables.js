"use strict";

// The report's answer: a sentence, and the ranked table.

const figureOf = (group, cell, metric) => {
  const [mean, reach, ...box] = cell.figures[group.metrics.indexOf(metric)] ?? [];
  return mean == null ? null : { mean, reach, box };
};

/** "react" for "react(factor=1)". Policies of one family share a colour all over the page. */
function familyOf(cell) {
  return cell.name.match(/^[^(= ]+(?=[( ]|$)/)?.[0] ?? cell.experiment;
}
let families = [];
const styleOf = (cell) => seriesStyle(families.indexOf(familyOf(cell)));

function intervalText(figure) {
  if (!figure) return "";
  if (!figure.reach) return rounded(figure.mean);
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(figure.reach)));
  const fixed = (number) =>
    number.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const isExtreme = decimals > 9 || Math.abs(figure.mean) >= 1e12;
  const [mean, reach] = isExtreme
    ? [rounded(figure.mean, 6), rounded(figure.reach, 2)]
    : [figure.mean, figure.reach].map(fixed);
  return [mean, element("span", { className: "soft" }, ` ± ${reach}`)];
}

const percentText = (percent) => `${percent.toFixed(Math.abs(percent) < 1 ? 2 : 1)}%`;

const TOO_FEW = "There are too few repetitions or samples to rule out luck.";

function answer(report) {
  const contests = report.groups.filter((group) => group.ranked && group.cells.length > 1 && !group.cells[0].failed);
  const lead = report.status.state === "finished" ? "" : "So far, ";
  const bold = (text) => element("b", {}, text);
  if (contests.length === 0) {
    const [group] = report.groups;
    if (report.groups.length !== 1 || group.cells.length > 1 || !group.cells[0].rows) return null;
    const [cell] = group.cells;
    const means = group.metrics
      .slice(0, 3)
      .map((metric, i) => [i > 0 && ", ", metric, " ", bold(intervalText(figureOf(group, cell, metric)))]);
    return [lead, bold(cell.name), group.ranked && ` on ${group.title}`, " averages ", means, "."];
  }
  if (contests.length === 1) {
    const [best, next] = contests[0].cells;
    const certainty = {
      worse: "That is more than luck.",
      same: "They give the same results.",
      "could be luck": "That could be luck.",
      "too few to tell": TOO_FEW,
    }[next.verdict];
    const gap = next.failed ? " failed some samples. " : ` is ${percentText(next.gap ?? 0)} behind. `;
    return [
      lead,
      bold(best.name),
      ` did best on ${contests[0].title}. The runner-up, `,
      bold(next.name),
      ",",
      gap,
      !next.failed && certainty,
    ];
  }
  const byName = unique(contests.map((group) => group.cells[0].name)).length <= 3;
  const winnerOf = (group) => (byName ? group.cells[0].name : familyOf(group.cells[0]));
  const wins = unique(contests.map(winnerOf)).map((name) => [
    name,
    contests.filter((group) => winnerOf(group) === name).length,
  ]);
  const [[first, most], ...others] = wins.sort((left, right) => right[1] - left[1]);
  const clear = contests.filter((group) =>
    group.cells.slice(1).every((cell) => cell.failed || cell.verdict === "worse"),
  ).length;
  const isTestable = contests.some((group) => group.cells[1].verdict !== "too few to tell");
  return [
    lead,
    bold(first),
    ` did best in ${most === contests.length ? "every scenario" : `${most} of ${contests.length} scenarios`}`,
    others.slice(0, 3).map(([name, won]) => [", ", bold(name), ` in ${won}`]),
    isTestable
      ? `. The lead is more than luck in ${clear === contests.length ? "each" : `${clear || "none"} of them`}.`
      : `. ${TOO_FEW}`,
  ];
}

function spanningRow(tag, ...content) {
  return element("tr", {}, element(tag, { colSpan: 20 }, content));
}

/** The first `few` items' rows, and a button for the rest. */
function folded(key, items, few, noun, rowsOf) {
  const isOpen = choices.get(key) || items.length <= few + 1;
  const toggle = element(
    "button",
    { className: "link", onclick: () => choose(key, !isOpen) },
    isOpen ? "Show fewer" : `Show all ${count(items.length)} ${noun}`,
  );
  return [
    ...(isOpen ? items : items.slice(0, few)).flatMap(rowsOf),
    ...(items.length > few + 1 ? [spanningRow("td", toggle)] : []),
  ];
}

const leftOutRows = (group) =>
  group.left_out
    ? [spanningRow("td", note(`${plural(group.left_out, "more cell")}: see troupe results --summary.`))]
    : [];
const failedText = (cell) => cell.failed > 0 && element("span", { className: "warn" }, `${count(cell.failed)} failed`);

function rankedTable(report, groups) {
  const rowOf = (group) => (cell, place) => {
    const isBest = place === 0 && group.cells.length > 1 && !cell.failed;
    const swatch = element("span", { className: "swatch", style: `background: ${styleOf(cell).borderColor}` });
    const p =
      cell.p == null || cell.verdict === "too few to tell"
        ? ""
        : cell.p < 1e-4
          ? " (p < 0.0001)"
          : ` (p = ${rounded(cell.p, 2)})`;
    return [
      Object.assign(
        [
          place + 1,
          [swatch, cell.name],
          ...group.metrics.slice(0, 3).map((metric) => intervalText(figureOf(group, cell, metric))),
          place > 0 && cell.gap != null && (cell.gap < 0 ? "" : "+") + percentText(cell.gap),
          failedText(cell) ||
            (isBest
              ? "best"
              : place > 0 &&
                element("span", { className: "whole" }, cell.verdict, element("span", { className: "soft" }, p))),
          cell.repetitions > 1
            ? `${cell.repetitions} × ${count(Math.round(cell.rows / cell.repetitions))}`
            : count(cell.rows),
        ],
        { className: isBest ? "best" : "" },
      ),
    ];
  };
  const isContest = groups.some((group) => group.cells.length > 1);
  const few = groups.length === 1 ? 10 : groups.length <= 4 ? 4 : 2;
  const rows = folded("groups", groups, 6, "scenarios", (group) => [
    spanningRow("th", group.title),
    ...folded(group.id, group.cells, few, "policies", rowOf(group)),
    ...leftOutRows(group),
  ]);
  return [
    table(
      [
        ">#",
        "Policy",
        ">Objective",
        ">Makespan (s)",
        ">Cost (US$)",
        ...(isContest ? [">Gap", "Against the best"] : ["", ""]),
        ">Samples",
      ],
      rows,
    ),
    note(
      "Means with 95% intervals; lower is better. The objective weighs makespan and cost, each over its ideal. ",
      isContest &&
        "Each policy is tested against the best by ranks, paired where both met the same luck, with Holm's correction. ",
      groups.some((group) => group.cells.some((cell) => cell.repetitions > 1)) &&
        "A training counts once for each repetition, and a test needs at least 6, or more among many policies. ",
      groups.some((group) => group.cells.some((cell) => cell.repetitions === 1)) &&
        "A training with one repetition is judged as the one policy that it gave; another seed may learn a better or a worse one. ",
      report.samples_tested > 0 &&
        `These tests take each cell's first ${count(report.samples_tested)} samples; troupe compare takes more.`,
    ),
  ];
}

function programTable(group) {
  const metrics = group.metrics.slice(0, 6);
  const missing = group.cells.some((cell) => cell.missing > 0) ? [">Missing"] : [];
  const rows = folded(group.id, group.cells, 12, "cells", (cell) => [
    [
      [cell.name, " ", failedText(cell)],
      count(cell.rows),
      ...missing.map(() => count(cell.missing)),
      ...metrics.map((metric) => intervalText(figureOf(group, cell, metric))),
    ],
  ]);
  return [
    element("h3", {}, group.title),
    table(["Cell", ">Rows", ...missing, ...metrics.map((metric) => ">" + metric)], [...rows, ...leftOutRows(group)]),
  ];
}

function resultTables(report) {
  const ranked = report.groups.filter((group) => group.ranked);
  const programs = report.groups.filter((group) => !group.ranked);
  const sentence = answer(report);
  return [
    sentence && element("p", { className: "answer" }, sentence),
    report.groups.length === 0 &&
      element(
        "p",
        { className: "answer" },
        "There are no numeric results",
        report.status.state === "finished" ? "." : " yet.",
      ),
    ranked.length > 0 && rankedTable(report, ranked),
    programs.map(programTable),
    programs.length > 0 && note("Means with 95% intervals."),
    report.groups_left_out > 0 &&
      note(`${plural(report.groups_left_out, "more scenario")}: see troupe results --summary.`),
  ];
}
