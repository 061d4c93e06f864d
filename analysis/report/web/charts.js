"use strict";

// What the report and the replay share: elements, numbers, colours and figures.

/** Okabe and Ito's colours, which stay apart for colour-blind readers. Shapes and dashes differ too. */
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#3b3b3b", "#b8a900"];
const SHAPES = ["circle", "rect", "triangle", "rectRot", "star", "crossRot"];
const DASHES = [[], [6, 3], [2, 2]];
const INK = "#1c2530";
const GREY = "#9aa5b1";
const RED = "#d55e00";

Chart.defaults.font.family = 'Helvetica, Arial, "Liberation Sans", sans-serif';
Chart.defaults.color = INK;
Chart.defaults.borderColor = "#e8ecf0";

/** Strings among the children become text, never markup. */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const note = (...text) => element("p", { className: "note" }, text);
const unique = (items) => [...new Set(items)];
const total = (items, of = (item) => item) => items.reduce((sum, item) => sum + of(item), 0);
const greatest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text);
const count = (number) => number.toLocaleString("en-US");
const plural = (number, one, many = one + "s") => `${count(number)} ${number === 1 ? one : many}`;

function rounded(number, digits = 4) {
  if (number == null) return "";
  const size = Math.abs(number);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return number.toExponential(digits - 1);
  return size >= 10 ** digits
    ? count(Math.round(number))
    : number.toLocaleString("en-US", { maximumSignificantDigits: digits });
}

function durationText(seconds) {
  if (seconds > 0 && seconds < 0.1) return `${rounded(seconds * 1000, 2)} ms`;
  if (seconds < 120) return `${rounded(seconds, 3)} s`;
  return seconds < 7200 ? `${rounded(seconds / 60, 3)} min` : `${rounded(seconds / 3600, 3)} h`;
}

/** A unit in which a span of so many seconds reads well. */
function timeUnit(seconds) {
  const [name, size] = seconds < 600 ? ["s", 1] : seconds < 18000 ? ["min", 60] : ["h", 3600];
  return { title: `Time (${name})`, of: (time) => time / size };
}

/** The endings of a metric's name that are units, and how each is written. */
const UNITS = { s: "s", ms: "ms", usd: "US$", gb: "GB", kwh: "kWh" };

/** "makespan_s" as "Makespan (s)". */
function metricTitle(metric) {
  const [, name, unit] = metric.match(new RegExp(`^(.*?)(?:_(${Object.keys(UNITS).join("|")}))?$`, "s"));
  const words = name.replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1) + (unit ? ` (${UNITS[unit]})` : "");
}

/** `columns` are titles, with a leading ">" for a numeric column. A row is a list of contents, or a ready element. */
function table(columns, rows) {
  const cells = (tag, contents) =>
    contents.map((content, i) => element(tag, { className: columns[i].startsWith(">") ? "number" : "" }, content));
  const head = element(
    "tr",
    {},
    cells(
      "th",
      columns.map((title) => title.replace(/^>/, "")),
    ),
  );
  const body = rows.map((row) =>
    Array.isArray(row) ? element("tr", { className: row.className ?? "" }, cells("td", row)) : row,
  );
  return element(
    "div",
    { className: "scroll" },
    element("table", {}, element("thead", {}, head), element("tbody", {}, body)),
  );
}

function seriesStyle(index) {
  const colour = COLOURS[index % COLOURS.length];
  const round = Math.floor(index / COLOURS.length);
  return {
    borderColor: colour,
    backgroundColor: colour,
    pointStyle: SHAPES[(index + round) % 4],
    borderDash: DASHES[round % DASHES.length],
  };
}
const LINE = { showLine: true, pointRadius: 0, pointHitRadius: 6, borderWidth: 2, pointStyle: "line" };
/** Points that only carry tooltips and a legend entry, for shapes that `marks` draws. */
const UNSEEN = { pointRadius: 0, pointHoverRadius: 0, pointHitRadius: 10, pointStyle: "rect" };

function axis(title, options = {}) {
  return { type: "linear", title: { display: !!title, text: title }, ...options };
}

/** An axis with the nth name at n. `places` moves them. */
function namedAxis(title, names, options = {}, places = names.map((name, i) => i)) {
  const shown = new Map(places.map((place, i) => [place, clipped(names[i], 44)]));
  return axis(title, {
    min: -0.5,
    max: names.length - 0.5,
    grid: { display: false },
    afterBuildTicks: (scale) => {
      scale.ticks = places.map((value) => ({ value }));
    },
    ticks: { callback: (value) => shown.get(value), autoSkip: names.length > 30 },
    ...options,
  });
}

/** Centred and wrapped, or not at all if they do not fit. */
function drawWords(ctx, words, x, y, width, height) {
  Object.assign(ctx, {
    font: `11px ${Chart.defaults.font.family}`,
    globalAlpha: 1,
    fillStyle: INK,
    textAlign: "center",
    textBaseline: "middle",
  });
  const fits = (line) => ctx.measureText(line).width <= width;
  const lines = [];
  for (const word of words)
    lines.push(lines.length > 0 && fits(`${lines.at(-1)} ${word}`) ? `${lines.pop()} ${word}` : word);
  if (lines.length * 12 > height || !lines.every(fits)) return;
  lines.forEach((line, i) => ctx.fillText(line, x, y + 12 * (i - (lines.length - 1) / 2)));
}

/** Draws each visible dataset's `marks`: bands, boxes and lines in the axes' units. */
const marksPlugin = {
  id: "marks",
  beforeDatasetsDraw(chart) {
    const {
      ctx,
      scales: { x, y },
    } = chart;
    Chart.helpers.clipArea(ctx, chart.chartArea);
    chart.data.datasets.forEach((dataset, index) => {
      for (const mark of chart.isDatasetVisible(index) ? (dataset.marks ?? []) : []) {
        ctx.fillStyle = ctx.strokeStyle = mark.colour ?? dataset.backgroundColor;
        ctx.globalAlpha = mark.opacity ?? 1;
        const points = (mark.box ?? mark.band ?? mark.line).map(([across, up]) => [
          x.getPixelForValue(across),
          y.getPixelForValue(up),
        ]);
        if (mark.box) {
          const [[left, top], [right, bottom]] = points;
          const gap = right - left > 4 ? (mark.gap ?? 0) : 0;
          ctx.fillRect(left, top, Math.max(right - left - gap, 0.75), bottom - top);
          if (mark.text)
            drawWords(
              ctx,
              mark.text.split(" "),
              (left + right) / 2,
              (top + bottom) / 2,
              right - left - 2,
              bottom - top,
            );
        } else {
          ctx.beginPath();
          for (const point of points) ctx.lineTo(...point);
          ctx.lineWidth = mark.width ?? 1.25;
          mark.band ? ctx.fill() : ctx.stroke();
        }
      }
    });
    Chart.helpers.unclipArea(ctx);
  },
};

/** A series with a shaded interval, from points of {x, y, reach}. */
function banded(label, points, style) {
  const edge = (side) => points.map(({ x, y, reach }) => [x, y + side * (reach ?? 0)]);
  return { label, data: points, ...style, marks: [{ band: [...edge(1), ...edge(-1).reverse()], opacity: 0.18 }] };
}

/** Axis options that leave room for marks, which Chart.js does not measure. */
function roomFor(numbers) {
  const sorted = Float64Array.from(numbers).sort();
  return { suggestedMin: sorted[0], suggestedMax: sorted.at(-1) };
}

function chartConfig({ datasets, x, y, legend = true }, options = {}) {
  return {
    type: "scatter",
    // With `segment`, lines are drawn call by call and not as a Path2D, which SvgContext could not read.
    data: { datasets: datasets.map((dataset) => ({ segment: {}, ...dataset })) },
    plugins: [marksPlugin],
    options: {
      animation: false,
      maintainAspectRatio: false,
      locale: "en-US",
      scales: { x, y },
      plugins: {
        legend: {
          display: legend,
          position: "bottom",
          labels: { usePointStyle: true, boxHeight: 8, filter: (item) => item.text },
        },
        tooltip: {
          callbacks: {
            label: ({ raw, dataset }) => raw.tip ?? `${dataset.label}: ${rounded(raw.y)} at ${rounded(raw.x)}`,
          },
          filter: (item, index) => index < 6,
        },
      },
      ...options,
    },
  };
}

/** The chart as an SVG document, or with a `pixelRatio`, as a PNG's address. */
function exported(plot, width, height, pixelRatio) {
  const canvas = pixelRatio ? element("canvas", { width, height }) : new SvgContext(width, height).canvas;
  const config = chartConfig(plot, { responsive: false, devicePixelRatio: pixelRatio ?? 1 });
  config.plugins.unshift({
    id: "paper",
    beforeDraw: ({ ctx }) => Object.assign(ctx, { fillStyle: "#fff" }).fillRect(0, 0, width, height),
  });
  const chart = new Chart(canvas, { ...config, platform: Chart.BasicPlatform });
  const content = pixelRatio ? canvas.toDataURL() : canvas.getContext().text();
  chart.destroy();
  return content;
}

const undrawn = [];

/** `plot` has `datasets` and the axes `x` and `y`. It is drawn by the next `show`. */
function figure({ title, plot, height = 340, wide = false, controls = [], caption }) {
  const canvas = element("canvas", { role: "img", ariaLabel: title });
  undrawn.push(() => new Chart(canvas, chartConfig(plot)));
  const saver = (kind) =>
    element(
      "button",
      {
        title: `Save this chart as ${kind}`,
        onclick() {
          const content = exported(plot, canvas.clientWidth, height, kind === "PNG" ? 4 : undefined);
          const href = kind === "PNG" ? content : URL.createObjectURL(new Blob([content], { type: "image/svg+xml" }));
          element("a", { href, download: `${title.toLowerCase().replace(/\W+/g, "-")}.${kind.toLowerCase()}` }).click();
        },
      },
      kind,
    );
  return element(
    "figure",
    { className: wide ? "wide" : "" },
    element("figcaption", {}, element("b", {}, title), controls, saver("SVG"), saver("PNG")),
    element("div", { className: "plot", style: `height: ${height}px` }, canvas),
    caption && note(caption),
  );
}

function figures(...items) {
  const shown = items.flat().filter(Boolean);
  return shown.length > 0 && element("div", { className: "charts" }, shown);
}

/** Replaces the page's content. */
function show(title, ...content) {
  document.title = `${title} · Troupe`;
  const old = Object.values(Chart.instances);
  document.querySelector("main").replaceWith(element("main", {}, content));
  for (const chart of old) chart.destroy();
  for (const draw of undrawn.splice(0)) draw();
}

const pageData = () => JSON.parse(document.getElementById("data").textContent);
