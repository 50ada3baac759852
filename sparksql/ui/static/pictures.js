// The plan, the stage graph and the task timeline.

import { badge, bar, bytes, counted, duration, html, link, number, progress, svg } from "./dom.js";

const MARGIN = 20;

// Puts each node one level below the deepest node that reads it. The nodes come with readers before their inputs.
function place(nodes) {
  const spots = new Map(nodes.map((node) => [node.id, { node, level: 0, x: 0, below: [] }]));
  for (const spot of spots.values()) {
    for (const id of spot.node.inputs) {
      const input = spots.get(id);
      if (input && input.level <= spot.level) Object.assign(input, { level: spot.level + 1, above: spot });
    }
  }
  const top = { level: -1, x: 0, below: [] };
  for (const spot of spots.values()) (spot.above ?? top).below.push(spot);

  // Subtrees move together until their outlines touch. `x` counts from the node above for now.
  for (const spot of [...spots.values()].reverse().concat(top)) {
    const outline = [];
    for (const child of spot.below) {
      child.x = Math.max(0, ...outline.map(([, right], depth) => right + 1 - (child.outline[depth]?.[0] ?? Infinity)));
      child.outline.forEach(([left, right], depth) => {
        outline[depth] = [outline[depth]?.[0] ?? left + child.x, right + child.x];
      });
      child.outline = null;
    }
    const middle = (spot.below.at(-1)?.x ?? 0) / 2;
    for (const child of spot.below) child.x -= middle;
    spot.outline = [[0, 0], ...outline.map(([left, right]) => [left - middle, right - middle])];
  }
  const leftmost = Math.min(...top.outline.map(([left]) => left));
  for (const spot of spots.values()) spot.x += spot.above ? spot.above.x : -leftmost;
  return spots;
}

function graph(nodes, { width, height, gap }, draw, thickness = () => 1.5) {
  const spots = place(nodes);
  const left = (spot) => MARGIN + spot.x * (width + 18);
  const top = (spot) => MARGIN + spot.level * (height + gap);
  const size = { width: 0, height: 0 };
  const edges = [];
  const boxes = [];
  for (const spot of spots.values()) {
    size.width = Math.max(size.width, left(spot) + width + MARGIN);
    size.height = Math.max(size.height, top(spot) + height + MARGIN);
    const inputs = spot.node.inputs.filter((id) => spots.has(id)).map((id) => spots.get(id));
    inputs.sort((one, other) => one.x - other.x);
    inputs.forEach((input, position) => {
      const [x1, y1] = [left(spot) + (width * (position + 1)) / (inputs.length + 1), top(spot) + height];
      const [x2, y2] = [left(input) + width / 2, top(input)];
      const d = `M${x1} ${y1}C${x1} ${y1 + gap * 0.8} ${x2} ${y2 - gap * 0.8} ${x2} ${y2}`;
      edges.push(svg("path", { d, "stroke-width": thickness(input.node) }));
    });
    const box = draw(spot.node);
    const edgesOfBox = { left: left(spot), top: top(spot), width, height };
    for (const [side, pixels] of Object.entries(edgesOfBox)) box.style.setProperty(side, `${pixels}px`);
    boxes.push(box);
  }
  const style = { width: `${size.width}px`, height: `${size.height}px` };
  const picture = html("div", { class: "graph", style }, svg("svg", { ...size, "aria-hidden": true }, edges), boxes);
  return html("div", { class: "panel" }, picture);
}

// A box has room for the end of a path, which says the most.
const shortPaths = (name) => name.replace(/ \/(?:[^/ ]+\/)+(?=[^/ ]+\/[^/ ]+)/g, " …/");

export const scanNotes = ({ notes }) =>
  Object.entries(notes)
    .filter(([, count]) => count)
    .map(([name, count]) => `${name.replaceAll("_", " ")} ${name.startsWith("bytes") ? bytes(count) : number(count)}`)
    .join(", ");

export function planPicture(operators) {
  const total = operators.reduce((sum, operator) => sum + (operator.seconds ?? 0), 0);
  const draw = (operator) => {
    const share = total ? (operator.seconds ?? 0) / total : 0;
    return html(
      "div",
      {
        class: `node operator ${share >= 0.2 ? "hot" : ""}`,
        title: [operator.name, operator.details, scanNotes(operator)].filter(Boolean).join("\n"),
      },
      html("b", {}, shortPaths(operator.name)),
      html("code", {}, operator.details),
      html(
        "div",
        { class: "line figures" },
        html("span", {}, operator.rows == null ? "" : counted(operator.rows, "row")),
        operator.compiled && html("i", {}, "compiled"),
        html("span", {}, duration(operator.seconds)),
      ),
      bar(share),
    );
  };
  const thickness = ({ rows }) => 1 + Math.log10(1 + (rows ?? 0)) ** 2 / 6;
  return graph(operators, { width: 280, height: 64, gap: 20 }, draw, thickness);
}

// A stage starts after the stages that it reads, so the last to start comes first.
export function stagePicture(stages) {
  const nodes = stages.map((stage) => ({ ...stage, inputs: stage.parents })).reverse();
  const draw = (stage) =>
    html(
      "div",
      { class: "node stage", title: stage.name },
      html("div", { class: "line" }, html("b", {}, link("stages", stage.id, `Stage ${stage.id}`)), badge(stage.state)),
      html("code", {}, shortPaths(stage.name)),
      html("div", { class: "line figures" }, progress(stage), html("span", {}, duration(stage.seconds))),
    );
  return graph(nodes, { width: 280, height: 76, gap: 30 }, draw);
}

// A lane holds tasks of one place that did not overlap, so there are as many lanes as were busy at once.
function lanes(tasks) {
  const found = [];
  for (const task of tasks) {
    let lane = found.find(({ place, free }) => place === task.place && free <= task.started + 1e-6);
    if (!lane) found.push((lane = { place: task.place, tasks: [] }));
    lane.tasks.push(task);
    lane.free = task.started + task.seconds;
  }
  return found.sort((one, other) => one.place.localeCompare(other.place, "en", { numeric: true }));
}

export function timeline(tasks) {
  if (!tasks.length) return html("p", { class: "empty" }, "No tasks are remembered.");
  const start = tasks[0].started;
  const span = tasks.reduce((most, task) => Math.max(most, task.started + task.seconds - start), 1e-6);
  const percent = (seconds) => `${(100 * seconds) / span}%`;
  const mark = (task) =>
    html("a", {
      class: `task ${task.state} shade${task.stage % 6}`,
      href: `#/stages/${task.stage}`,
      tabindex: -1,
      title: `Stage ${task.stage}, partition ${task.partition}: ${task.state}, ${duration(task.seconds)}`,
      style: { left: percent(task.started - start), width: percent(task.seconds) },
    });
  const row = (label, kind, content) => [html("span", {}, label), html("div", { class: kind }, content)];
  const ticks = [0, 1, 2, 3, 4].map((step) => html("span", {}, step ? duration((span * step) / 4) : "0"));
  const stages = [...new Set(tasks.map((task) => task.stage))].slice(0, 24);
  const key = stages.map((id) => html("span", {}, html("i", { class: `shade${id % 6}` }), link("stages", id, `Stage ${id}`)));
  const rows = lanes(tasks).map((lane) => row(lane.place, "lane", lane.tasks.map(mark)));
  return html("div", { class: "panel timeline" }, rows, row("", "axis", ticks), row("", "key", key));
}
