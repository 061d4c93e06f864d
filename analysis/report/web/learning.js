"use strict";

// Learning curves, and the map of a learned policy.

function curveFigure(learning, group) {
  const metrics = unique(learning.trainings.flatMap((training) => Object.keys(training.curves)));
  if (metrics.length === 0) return null;
  const [metric, control] = picker("curve", "", metrics);
  const all = learning.trainings.filter((training) => training.curves[metric]);
  // A training keeps its colour from the table, unless another here has it too.
  const places = all.map((training) => families.indexOf(familyOf(training)));
  const keepsColours = unique([-1, ...places]).length > all.length;
  const datasets = all.slice(0, 12).map((training, index) => {
    const points = training.curves[metric].map(([x, y, reach]) => ({ x, y, reach }));
    return banded(clipped(training.name, 44), points, {
      ...seriesStyle(keepsColours ? places[index] : index),
      ...LINE,
      pointRadius: points.length > 1 ? 0 : 3,
    });
  });
  const points = datasets.flatMap(({ data }) => data);
  const last = greatest(points.map(({ x }) => x));
  // On a linear axis, a short training beside a long one would be a blot.
  const isUneven = datasets.some(({ data }) => data.at(-1).x * 10 < last);
  const first = isUneven ? Math.min(...datasets.map(({ data }) => data[0].x)) : 0;
  const untrained = group?.cells.find((cell) => !cell.repetitions && !cell.failed);
  const level = untrained && figureOf(group, untrained, metric.replace("validation_", ""))?.mean;
  if (level) {
    const data = [
      { x: first, y: level },
      { x: last, y: level },
    ];
    datasets.push({
      label: clipped(`best untrained: ${untrained.name}`, 60),
      data,
      ...LINE,
      borderColor: INK,
      borderDash: [5, 4],
      borderWidth: 1.25,
    });
  }
  const heights = points.flatMap(({ y, reach }) => ends({ mean: y, reach }));
  return figure({
    title: "Learning curves",
    controls: [control],
    wide: true,
    height: 340 + 24 * Math.floor(datasets.length / 4),
    plot: {
      datasets,
      x: isUneven ? fittingAxis("Episodes played", [first, last]) : axis("Episodes played", { min: 0, max: last }),
      y: fittingAxis(metricTitle(metric), [...heights, level || heights[0]]),
    },
    caption: [
      metric.startsWith("validation")
        ? "The greedy policy on validation samples. "
        : "Episodes as played in training, exploration included. ",
      all.some((training) => training.repetitions > 1) && "Bands are 95% intervals over the repetitions. ",
      all.length > 12 && `These are the first 12 of ${all.length} trainings.`,
    ],
  });
}

/** For a policy whose state is one thing, such as a task: a dot for each state's action. */
function actionsPlot({ features: [[name, values]], actions, states }) {
  const data = states.map(([visits, y, x]) => ({
    x,
    y,
    tip: `${values[x]}: ${actions[y]} (${plural(visits, "visit")})`,
  }));
  return {
    datasets: [{ data, ...seriesStyle(0) }],
    legend: false,
    x: namedAxis(name, values),
    y: namedAxis("Action", actions),
  };
}

/** A square for each pair of values of two features, with the action of its most visited state. */
function squaresPlot({ features, actions, states, vm_types: vmTypes }, across, up) {
  const squares = new Map();
  for (const [visits, action, ...values] of states) {
    const key = `${values[across]} ${values[up]}`;
    if (!squares.has(key)) squares.set(key, { visits, action, values });
  }
  const shown = [...squares.values()];
  const [columns, rows] = [across, up].map((feature) =>
    unique(shown.map(({ values }) => values[feature])).sort((left, right) => left - right),
  );
  // Actions on one VM type share a hue, and the rest are grey. The text tells them apart.
  const kindOf = (action) => vmTypes.find((type) => ` ${action} `.includes(` ${type} `)) ?? "no type";
  const kinds = [...vmTypes, "no type"];
  const datasets = kinds
    .map((kind, index) => {
      const own = shown.filter(({ action }) => kindOf(actions[action]) === kind);
      const data = own.map(({ visits, action, values }) => ({
        x: columns.indexOf(values[across]),
        y: rows.indexOf(values[up]),
        action: actions[action],
        tip: [
          `${actions[action]} (${plural(visits, "visit")})`,
          ...features.map(([name, names], i) => `${name}: ${names[values[i]]}`),
        ],
      }));
      const marks = data.map(({ x, y, action }) => ({
        box: [
          [x - 0.49, y + 0.47],
          [x + 0.49, y - 0.47],
        ],
        text: action,
        opacity: 0.45,
      }));
      const style = index < vmTypes.length ? seriesStyle(index) : { backgroundColor: GREY, borderColor: GREY };
      return { label: kind, data, marks, ...style, ...UNSEEN, pointHitRadius: 18 };
    })
    .filter(({ data }) => data.length > 0);
  const featureAxis = (feature, used) =>
    namedAxis(
      features[feature][0],
      used.map((value) => features[feature][1][value]),
    );
  return { datasets, x: featureAxis(across, columns), y: featureAxis(up, rows) };
}

function policyFigure(learning) {
  const mapped = learning.trainings.filter((training) => training.map?.states.length);
  if (mapped.length === 0) {
    return (
      learning.trainings.some((training) => training.map) &&
      note("There is no policy to map: no trained table has beaten the empty one on validation samples.")
    );
  }
  const [name, trainingControl] = picker(
    "training",
    "",
    mapped.map((training) => training.name),
  );
  const { map } = mapped.find((training) => training.name === name);
  const common = { title: "The learned policy", wide: true, height: 380 };
  if (map.features.length === 1) {
    return figure({
      ...common,
      controls: [trainingControl],
      plot: actionsPlot(map),
      caption: "What the first repetition does in each state.",
    });
  }
  const names = map.features.map(([feature]) => feature);
  const [across, acrossControl] = picker("map across", "across", names);
  const [up, upControl] = picker(
    "map up",
    "up",
    names.filter((feature) => feature !== across),
  );
  const controls = [trainingControl, acrossControl, upControl];
  let { states } = map;
  map.features.forEach(([feature, values], i) => {
    if (feature === across || feature === up) return;
    const present = values.filter((value, number) => states.some((state) => state[2 + i] === number));
    const [chosen, control] = picker(`map where ${feature}`, feature, ["(usual)", ...present]);
    if (values.includes(chosen)) states = states.filter((state) => values[state[2 + i]] === chosen);
    controls.push(control);
  });
  return figure({
    ...common,
    controls,
    plot: squaresPlot({ ...map, states }, names.indexOf(across), names.indexOf(up)),
    caption:
      "What the first repetition does. Where a square holds several states, it shows the most visited. Blank squares were not reached.",
  });
}
