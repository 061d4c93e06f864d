"use strict";

// One episode: a Gantt chart by VM, supply against demand, and the autoscaler's decisions.

const episode = pageData();
const attempts = [...episode.tasks, ...episode.lost_attempts];
const endSeconds = greatest([
  ...attempts.map((task) => task.end_s),
  ...episode.vms.map((vm) => vm.stopped_s),
  episode.load.at(-1)?.time_s ?? 0,
]);
const unit = timeUnit(endSeconds);
/** Both charts get the same plot area, so that their times line up. */
const timeAxis = () =>
  axis(unit.title, {
    min: 0,
    max: unit.of(endSeconds) * 1.01 || 1,
    ticks: { includeBounds: false },
    afterFit: (scale) => {
      scale.paddingRight = 24;
    },
  });
const sideAxis = {
  afterFit: (scale) => {
    scale.width = 130;
  },
};

function ganttFigure() {
  const used = new Map(episode.vms.map((vm) => [vm.vm, 1]));
  for (const task of attempts) used.set(task.vm, Math.max(used.get(task.vm), greatest(task.cores) + 1));
  const tops = new Map();
  let lanes = 0;
  for (const vm of episode.vms) {
    tops.set(vm.vm, lanes);
    lanes += used.get(vm.vm) + 0.25;
  }
  const box = (from, to, top, bottom) => [
    [unit.of(from), top],
    [unit.of(to), bottom],
  ];
  const leases = (label, colour, until) => ({
    label,
    backgroundColor: colour,
    borderColor: colour,
    ...UNSEEN,
    data: [],
    marks: episode.vms
      .filter((vm) => until(vm) > vm.launched_s)
      .map((vm) => ({ box: box(vm.launched_s, until(vm), tops.get(vm.vm), tops.get(vm.vm) + used.get(vm.vm)) })),
  });
  const bars = (label, colour, tasks, from, to) => ({
    label,
    backgroundColor: colour,
    borderColor: colour,
    ...UNSEEN,
    data:
      attempts.length > 20000
        ? []
        : tasks.map((task) => ({
            x: unit.of((task[from] + task[to]) / 2),
            y: tops.get(task.vm) + task.cores[0] + 0.5,
            tip: `${task.task} (${task.fate ?? task.type}): ${durationText(task.end_s - task.start_s)} from ${durationText(task.start_s)}`,
          })),
    marks: tasks.flatMap((task) =>
      task.cores.map((core) => ({
        box: box(task[from], task[to], tops.get(task.vm) + core + 0.08, tops.get(task.vm) + core + 0.92),
        gap: 1,
      })),
    ),
  });

  // The types with the most work get a colour each. Vermilion is kept for lost attempts.
  const work = new Map();
  for (const task of episode.tasks) work.set(task.type, (work.get(task.type) ?? 0) + task.end_s - task.start_s);
  const colours = COLOURS.filter((colour) => colour !== RED);
  const types = [...work.keys()].sort((left, right) => work.get(right) - work.get(left)).slice(0, colours.length);
  const datasets = [
    leases("rented, idle", "#e9edf1", (vm) => vm.stopped_s),
    leases("booting", "#c3ccd6", (vm) => Math.min(vm.ready_s, vm.stopped_s)),
    bars(
      "fetching inputs",
      "#f0e442",
      episode.tasks.filter((task) => task.fetched_s > task.start_s),
      "start_s",
      "fetched_s",
    ),
    ...types.map((type, i) =>
      bars(
        clipped(type || "task", 30),
        colours[i],
        episode.tasks.filter((task) => task.type === type),
        "fetched_s",
        "end_s",
      ),
    ),
    bars(
      "other tasks",
      "#7d8894",
      episode.tasks.filter((task) => !types.includes(task.type)),
      "fetched_s",
      "end_s",
    ),
    bars("lost attempt", RED, episode.lost_attempts, "start_s", "end_s"),
  ].filter(({ marks }) => marks.length > 0);
  const names = episode.vms.map((vm) => `${clipped(vm.type, 14)} #${vm.vm}${vm.interrupted ? " †" : ""}`);
  const y = namedAxis(
    "",
    names,
    { reverse: true, min: -0.25, max: lanes, ...sideAxis },
    episode.vms.map((vm) => tops.get(vm.vm) + used.get(vm.vm) / 2),
  );
  return figure({
    title: "Tasks by VM",
    wide: true,
    height: Math.round(Math.min(Math.max(110 + 15 * lanes, 220), 900)),
    plot: { datasets, x: timeAxis(), y },
    caption: [
      "A VM has a lane for each core that it used.",
      episode.vms.some((vm) => vm.interrupted) && " † Interrupted by the provider.",
    ],
  });
}

const targetsText = ({ targets }) =>
  Object.entries(targets)
    .map(([type, vms]) => `${vms} × ${type}`)
    .join(", ") || "no VM";

function loadFigure() {
  const steps = (label, index) => ({
    label,
    ...seriesStyle(index),
    ...LINE,
    stepped: true,
    data: [...episode.load, ...episode.load.slice(-1).map((last) => ({ ...last, time_s: endSeconds }))].map((load) => ({
      x: unit.of(load.time_s),
      y: load[label],
    })),
  });
  const decisions = episode.decisions.map((decision) => ({
    x: unit.of(decision.time_s),
    y: 0,
    tip: `${targetsText(decision)} ${decision.note}`,
  }));
  const datasets = [
    steps("supply", 0),
    steps("demand", 1),
    { label: "decision", data: decisions, ...seriesStyle(6), pointStyle: "triangle", pointRadius: 4, clip: false },
  ];
  return figure({
    title: "Supply against demand",
    wide: true,
    height: 280,
    plot: { datasets, x: timeAxis(), y: axis("Cores", { min: 0, grace: "5%", ticks: { precision: 0 }, ...sideAxis }) },
  });
}

const metrics = Object.entries(episode.metrics);
const title = `${episode.labels.experiment}, sample ${episode.sample}`;
show(
  title,
  element("h1", {}, title),
  element(
    "p",
    { className: "soft" },
    Object.entries(episode.labels)
      .slice(1)
      .map(([key, value]) => `${key} = ${value}`)
      .join(" · "),
  ),
  element(
    "p",
    { className: "answer" },
    episode.failure
      ? `The episode failed: ${episode.failure}`
      : `${plural(episode.tasks.length, "task")} on ${plural(episode.vms.length, "VM")} in ${durationText(episode.metrics.makespan_s)}, for $${rounded(episode.metrics.cost_usd)}.`,
  ),
  figures(ganttFigure(), loadFigure()),
  element("h2", {}, "Decisions"),
  table(
    [">Time (s)", ">Demand (cores)", "Fleet asked for", "Note"],
    episode.decisions
      .slice(0, 500)
      .map((decision) => [rounded(decision.time_s, 6), count(decision.demand), targetsText(decision), decision.note]),
  ),
  episode.decisions.length > 500 &&
    note(`These are the first 500 of ${count(episode.decisions.length)}; --format json has all.`),
  metrics.length > 0 && [
    element("h2", {}, "Metrics"),
    table(
      ["Metric", ">Value"],
      metrics.map(([name, value]) => [name, rounded(value)]),
    ),
  ],
);
