"use strict";

// Charts of the cells' results.

const titleIn = (group) => (group.ranked ? metricTitle : (metric) => metric);

/** An interval's ends, cut where a very wide one would squeeze everything else on its axis. */
const ends = ({ mean, reach }) => [-1, 1].map((side) => mean + side * Math.min(reach, Math.abs(mean) / 5));

function paretoFigure(group) {
  const points = group.cells
    .filter((cell) => !cell.failed)
    .flatMap((cell) => {
      const [time, cost] = ["makespan_s", "cost_usd"].map((metric) => figureOf(group, cell, metric));
      return time && cost
        ? [
            {
              x: time.mean,
              y: cost.mean,
              time,
              cost,
              cell,
              tip: `${cell.name}: ${rounded(time.mean)} s, $${rounded(cost.mean)}`,
            },
          ]
        : [];
    });
  if (points.length < 2) return null;
  const front = [];
  for (const point of [...points].sort((left, right) => left.x - right.x || left.y - right.y)) {
    if (front.length === 0 || point.y < front.at(-1).y) front.push(point);
  }
  const seriesOf = points.length <= 6 ? (cell) => cell.name : familyOf;
  const datasets = unique(points.map(({ cell }) => seriesOf(cell))).map((name, index) => {
    const data = points.filter(({ cell }) => seriesOf(cell) === name);
    const marks = data.flatMap(({ x, y, time, cost }) => [
      {
        line: [
          [x - time.reach, y],
          [x + time.reach, y],
        ],
      },
      {
        line: [
          [x, y - cost.reach],
          [x, y + cost.reach],
        ],
      },
    ]);

    return {
      label: clipped(name, 44),
      data,
      marks,
      ...styleOf(data[0].cell),
      pointStyle: SHAPES[index % SHAPES.length],
      pointRadius: data.length > 20 ? 2.5 : 5,
      order: data.length,
    };
  });
  const steps = front.flatMap((point, i) => (i === 0 ? [point] : [{ x: point.x, y: front[i - 1].y }, point]));
  datasets.push({
    label: "Pareto front",
    data: steps,
    ...LINE,
    pointHitRadius: 0,
    pointStyle: front.length <= 12 ? "circle" : "line",
    backgroundColor: "transparent",
    pointRadius: steps.map((step) => (step.cell && front.length <= 12 ? 9 : 0)),
    borderColor: GREY,
    borderDash: [5, 4],
    borderWidth: 1.5,
    order: Infinity,
  });
  return figure({
    title: "Cost against makespan",
    plot: {
      datasets,
      x: fittingAxis(
        "Makespan (s)",
        points.flatMap(({ time }) => ends(time)),
      ),
      y: fittingAxis(
        "Cost (US$)",
        points.flatMap(({ cost }) => ends(cost)),
      ),
    },
    caption: "Means with 95% intervals. No policy is both faster and cheaper than one on the front.",
  });
}

/** Logarithmic if the numbers span a wide range. */
function fittingAxis(title, numbers) {
  const room = roomFor(numbers);
  if (!(room.suggestedMin > 0 && room.suggestedMax / room.suggestedMin > 10)) {
    return axis(title, { ...room, grace: "4%", min: room.suggestedMin === 0 ? 0 : undefined });
  }
  const [min, max] = [room.suggestedMin / 1.2, room.suggestedMax * 1.2];
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); power <= Math.log10(max); ++power) {
    for (const digit of max / min > 3000 ? [1] : [1, 2, 5]) ticks.push({ value: digit * 10 ** power });
  }
  return axis(`${title}, log scale`, {
    type: "logarithmic",
    min,
    max,
    ticks: { callback: (value) => rounded(value) },
    afterBuildTicks: (scale) => {
      scale.ticks = ticks.filter(({ value }) => value >= min && value <= max);
    },
  });
}

function distributionFigure(group) {
  const withBoxes = group.metrics.filter((name) => group.cells.some((cell) => figureOf(group, cell, name)?.box.length));
  if (withBoxes.length === 0) return null;
  const [metric, control] = picker("distribution", "", withBoxes);
  const all = group.cells.filter((cell) => figureOf(group, cell, metric)?.box.length);
  const cells = all.slice(0, 16);
  const datasets = cells.map((cell, y) => {
    const {
      mean,
      box: [low, lower, median, upper, high],
    } = figureOf(group, cell, metric);
    const half = Math.min(0.3, 0.05 * cells.length + 0.05);
    return {
      ...styleOf(cell),
      pointStyle: "circle",
      pointRadius: 3,
      pointBackgroundColor: "#fff",
      pointBorderColor: INK,
      pointHitRadius: 12,
      data: [
        {
          x: mean,
          y,
          tip: `mean ${rounded(mean)}, median ${rounded(median)}, 90% within ${rounded(low)} to ${rounded(high)}`,
        },
      ],
      marks: [
        {
          line: [
            [low, y],
            [high, y],
          ],
        },
        {
          box: [
            [lower, y - half],
            [upper, y + half],
          ],
          opacity: 0.75,
        },
        {
          line: [
            [median, y - half],
            [median, y + half],
          ],
          colour: INK,
          width: 1.5,
        },
      ],
    };
  });
  const numbers = cells.flatMap((cell) => figureOf(group, cell, metric).box);
  return figure({
    title: "Distributions",
    controls: [control],
    plot: {
      datasets,
      legend: false,
      x: fittingAxis(titleIn(group)(metric), numbers),
      y: namedAxis(
        "",
        cells.map((cell) => cell.name),
        { reverse: true },
      ),
    },
    caption: [
      "Boxes hold the middle half and whiskers 5% to 95%; a bar is the median, a dot the mean.",
      all.length > cells.length &&
        ` These are the ${group.ranked ? "best" : "first"} ${cells.length} of ${count(all.length)}.`,
    ],
  });
}

function histogramFigure(group) {
  const metrics = group.metrics.filter((metric, i) => group.histograms[i]);
  if (metrics.length === 0) return null;
  const [metric, control] = picker("distribution", "", metrics);
  const [start, width, ...counts] = group.histograms[group.metrics.indexOf(metric)];
  const kept = total(counts);
  const bins = counts.map((inBin, i) => ({ x: start + (i + 0.5) * width, y: (100 * inBin) / kept }));
  const marks = bins.map(({ x, y }) => ({
    box: [
      [x - width / 2, y],
      [x + width / 2, 0],
    ],
    gap: 1,
    opacity: 0.8,
  }));
  return figure({
    title: "Histogram",
    controls: [control],
    plot: {
      datasets: [{ label: "%", data: bins, marks, ...styleOf(group.cells[0]), ...UNSEEN }],
      legend: false,
      x: axis(titleIn(group)(metric), roomFor([start, start + counts.length * width])),
      y: axis("Share of samples (%)", { min: 0 }),
    },
    caption: kept < group.cells[0].rows && `From ${count(kept)} samples, spread over all.`,
  });
}

/** A cell's swept values, with a policy's parameters as keys of their own: "autoscaler.vms". */
function sweptValues(cell) {
  return new Map(
    cell.labels.flatMap(([key, value]) => {
      const [, name, inner] =
        value.match(/^([^(=]*)\(((?:\w+=[^\s()]+ ?)+)\)$/) ?? value.match(/^()((?:\w+=[^\s()]+ ?)+)$/) ?? [];
      if (!inner) return [[key, value]];
      return [
        [key, name],
        ...inner
          .split(" ")
          .map((pair) => pair.split("="))
          .map(([part, text]) => [`${key}.${part}`, text]),
      ];
    }),
  );
}

/** One metric against one swept number. The chosen scenario's other conditions stay fixed. */
function sweepFigure(report, group) {
  const pointsFor = (key) =>
    report.groups.flatMap((other) => {
      const rest = ({ conditions }) => JSON.stringify(conditions.filter(([name]) => name !== key));
      if (rest(other) !== rest(group)) return [];
      return other.cells.flatMap((cell) => {
        const values = sweptValues(cell);
        const x = values.get(key)?.trim() ? Number(values.get(key)) : NaN;
        const others = [...values].filter(
          ([name, value]) => name !== key && value && !group.conditions.some(([fixed]) => fixed === name),
        );
        const words = others.map(([name, value]) =>
          /^(autoscaler|scheduler|learner)$/.test(name) ? value : `${name.split(".").at(-1)}=${value}`,
        );
        const isNamed = others.some(([name]) => name === "autoscaler") || (!group.ranked && words.length > 0);
        return Number.isFinite(x)
          ? [{ x, cell, group: other, series: [...(isNamed ? [] : [cell.experiment]), ...words].join(" ") }]
          : [];
      });
    });
  const bySeries = (points) =>
    unique(points.map(({ series }) => series))
      .map((name) => points.filter(({ series }) => series === name))
      .filter((series) => unique(series.map(({ x }) => x)).length > 1);
  const keys = unique(group.cells.flatMap((cell) => [...sweptValues(cell).keys()])).filter(
    (key) => bySeries(pointsFor(key)).length > 0,
  );
  if (keys.length === 0) return null;
  const [metric, metricControl] = picker("sweep metric", "", group.metrics);
  const [key, keyControl] = picker("sweep key", "against", keys);
  const all = bySeries(pointsFor(key));
  const datasets = all.slice(0, COLOURS.length).map((series, index) => {
    const points = series
      .flatMap(({ x, cell, group: other }) => {
        const result = figureOf(other, cell, metric);
        return result ? [{ x, y: result.mean, reach: result.reach }] : [];
      })
      .sort((left, right) => left.x - right.x);
    return banded(clipped(series[0].series, 44), points, {
      ...LINE,
      ...seriesStyle(index),
      pointRadius: points.length > 40 ? 0 : 3.5,
    });
  });
  const points = datasets.flatMap(({ data }) => data);
  return figure({
    title: "Sweep",
    controls: [metricControl, keyControl],
    wide: group.ranked || group.cells.length === 1,
    plot: {
      datasets,
      legend: datasets.length > 1 || group.ranked,
      x: fittingAxis(
        key,
        points.map(({ x }) => x),
      ),
      y: fittingAxis(
        titleIn(group)(metric),
        points.flatMap(({ y, reach }) => ends({ mean: y, reach })),
      ),
    },
    caption: [
      "Means with 95% intervals.",
      all.length > datasets.length &&
        ` These are the ${group.ranked ? "best" : "first"} ${datasets.length} of ${count(all.length)} series.`,
    ],
  });
}
