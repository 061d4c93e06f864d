"use strict";

// How the campaign ran: nodes, chunks, copies and failures.

const FATES = [
  ["delivered", COLOURS[0]],
  ["copy that delivered", COLOURS[2]],
  ["wasted", GREY],
  ["failed", RED],
  ["lost with its node", COLOURS[3]],
];

/** A series for each fate that some chunk met. */
function byFate(chunks, seriesOf) {
  return FATES.flatMap(([label, colour], fate) => {
    const own = chunks.filter((chunk) => chunk.fate === fate);
    return own.length > 0
      ? [{ label, ...seriesStyle(fate), borderColor: colour, backgroundColor: colour, ...seriesOf(own) }]
      : [];
  });
}

/** Each chunk as a bar. A node has as many lanes as it ran chunks at once. */
function chunksPlot(nodes, chunks, unit) {
  const lanes = nodes.map(() => []);
  for (const chunk of [...chunks].sort((left, right) => left.start - right.start)) {
    const free = lanes[chunk.node].findIndex((end) => end <= chunk.start + (chunk.end - chunk.start) / 20);
    chunk.lane = free < 0 ? lanes[chunk.node].length : free;
    lanes[chunk.node][chunk.lane] = chunk.end;
  }
  const height = ({ node, lane }, share) => node - 0.42 + (0.84 * (lane + share)) / lanes[node].length;
  const datasets = byFate(chunks, (own) => ({
    ...UNSEEN,
    data: own.map((chunk) => ({ x: unit.of((chunk.start + chunk.end) / 2), y: height(chunk, 0.5), tip: chunk.tip })),
    marks: own.map((chunk) => ({
      box: [
        [unit.of(chunk.start), height(chunk, 0.06)],
        [unit.of(chunk.end), height(chunk, 0.94)],
      ],
      gap: 1,
    })),
  }));
  const x = axis(unit.title, { min: 0, suggestedMax: unit.of(greatest(chunks.map(({ end }) => end))) });
  return {
    datasets,
    x,
    y: namedAxis(
      "",
      nodes.map(({ name }) => name),
      { reverse: true },
    ),
  };
}

/** For too many chunks to draw: how many were under way, stacked by node. */
function busyPlot({ nodes, bin_s: binSeconds }, unit) {
  const ordered = [...nodes].sort((left, right) => right.busy_s - left.busy_s);
  const layers = ordered.slice(0, 7).map((node) => [node.name, [node]]);
  if (nodes.length > 7) layers.push([plural(nodes.length - 7, "other node"), ordered.slice(7)]);
  let floor = nodes[0].running.map((mean, bin) => [unit.of((bin + 0.5) * binSeconds), 0]);
  const datasets = layers.map(([name, members], index) => {
    const top = floor.map(([x, y], bin) => [x, y + total(members, (node) => node.running[bin])]);
    const band = [...top, ...[...floor].reverse()];
    floor = top;
    return {
      label: clipped(name, 30),
      data: top.map(([x, y]) => ({ x, y, tip: name })),
      marks: [{ band, opacity: 0.85 }],
      ...seriesStyle(index),
      ...UNSEEN,
    };
  });
  return { datasets, x: axis(unit.title, { min: 0 }), y: axis("Chunks under way", { min: 0, grace: "5%" }) };
}

function nodeTable({ execution, status }) {
  const known = new Map(status.nodes.map((node) => [node.name, node]));
  const worked = new Map(execution.nodes.map((node) => [node.name, node]));
  const isDone = (node) => status.state === "finished" && node.state === "left" && !node.reason;
  const rows = folded("nodes", unique([...known.keys(), ...worked.keys()]), 12, "nodes", (name) => {
    const [node, work] = [known.get(name), worked.get(name)];
    return [
      [
        name,
        node && (isDone(node) ? "done" : [node.state, node.reason && `: ${node.reason}`]),
        node?.slots,
        rounded(node?.speed, 3),
        node && count(node.samples_done),
        ...["chunks", "copies", "failed", "lost"].map((key) => count(work?.[key] ?? 0)),
        ...["busy_s", "wasted_s"].map((key) => durationText(work?.[key] ?? 0)),
      ],
    ];
  });
  return table(
    [
      "Node",
      "State",
      ">Slots",
      ">Speed",
      ">Samples",
      ">Chunks",
      ">Copies",
      ">Failed",
      ">Lost",
      ">Slot time",
      ">Wasted",
    ],
    rows,
  );
}

function executionSection(report) {
  const { nodes, stride } = report.execution;
  const heading = element("h2", {}, "How it ran");
  if (nodes.length === 0)
    return [heading, report.status.nodes.length > 0 && nodeTable(report), note("No chunk has ended yet.")];
  const chunks = report.execution.chunks.map(([node, start, end, samples, fate]) => ({
    node,
    start,
    end,
    samples,
    fate,
    tip: `${nodes[node].name}: ${plural(samples, "sample")} in ${durationText(end - start)}`,
  }));
  const unit = timeUnit(report.status.elapsed_s);
  const sum = (key) => total(nodes, (node) => node[key]);
  const sized = chunks.filter(({ samples }) => samples > 0);
  const sizes = {
    datasets: byFate(sized, (own) => ({
      data: own.map(({ start, samples, tip }) => ({ x: unit.of(start), y: samples, tip })),
      pointRadius: chunks.length > 300 ? 1.5 : 3,
    })),
    x: axis(unit.title, { min: 0 }),
    y: fittingAxis(
      "Samples in the chunk",
      sized.map(({ samples }) => samples),
    ),
  };
  const drawsEach = stride === 1 && nodes.length <= 30 && chunks.length <= 2000;
  return [
    heading,
    element(
      "p",
      {},
      `${plural(sum("chunks"), "chunk")} on ${plural(nodes.length, "node")}`,
      sum("copies") > 0 ? `, with ${plural(sum("copies"), "copy", "copies")}. ` : ". ",
      sum("failed") > 0 && `Of these, ${count(sum("failed"))} failed. `,
      sum("lost") > 0 && `${plural(sum("lost"), "chunk was", "chunks were")} under way on a node that was lost. `,
      sum("wasted_s") > 0
        ? `Chunks that delivered nothing wasted ${percentText((100 * sum("wasted_s")) / sum("busy_s"))} of the slot time.`
        : "No chunk was wasted.",
    ),
    figures(
      figure({
        title: "Chunks per node over time",
        plot: drawsEach ? chunksPlot(nodes, chunks, unit) : busyPlot(report.execution, unit),
      }),
      figure({
        title: "Chunk sizes",
        plot: sizes,
        caption: [
          report.learning.groups.length > 0 && "A training's samples are its rounds. ",
          stride > 1 && `One chunk in ${stride} is shown.`,
        ],
      }),
    ),
    nodeTable(report),
  ];
}
