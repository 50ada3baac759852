// Builds elements. Strings only ever become text nodes and attribute values, so no data is read as markup.

function filled(node, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Makes `shown` look like `wanted` but keeps its nodes, so that focus, selections and scrolling outlast a refresh.
export function update(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.isEqualNode(wanted)) return;
  if (shown instanceof Text) return void (shown.data = wanted.data);
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (name === "style") shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  after.forEach((child, place) => (before[place] ? update(before[place], child) : shown.append(child)));
  for (const child of before.slice(after.length)) child.remove();
}

export const number = (value) => (value == null ? "" : value.toLocaleString("en-US"));

export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const clock = (time) => new Date(time * 1000).toLocaleTimeString("en-GB");

export function duration(seconds) {
  if (seconds == null) return "";
  if (seconds < 0.01) return `${(seconds * 1000).toFixed(1)} ms`;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

export function bytes(count) {
  if (count == null) return "";
  const power = Math.min(4, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return power ? `${(count / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB` : `${count} B`;
}

export const link = (kind, id, text = id) => html("a", { href: `#/${kind}/${id}` }, text);

export const badge = (state) => html("span", { class: `badge ${state}` }, state);

export const bar = (share, state = "") =>
  html("span", { class: `bar ${state}` }, html("span", { style: { width: `${Math.min(1, share || 0) * 100}%` } }));

export const progress = ({ state, tasks_done: done, task_count: all }) =>
  html("span", { class: "progress" }, bar(done / all, state), `${number(done)} / ${number(all)}`);

export const section = (title, ...content) => html("section", {}, html("h2", {}, title), content);

export const facts = (pairs) =>
  html(
    "dl",
    {},
    Object.entries(pairs)
      .filter(([, value]) => value != null && value !== "")
      .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );

// A column is [title, function of a row, class].
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return html("p", { class: "empty" }, whenEmpty);
  const head = html("tr", {}, columns.map(([title, , kind]) => html("th", { class: kind }, title)));
  const line = (row) => html("tr", {}, columns.map(([, cell, kind]) => html("td", { class: kind }, cell(row))));
  return html("div", { class: "panel" }, html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(line))));
}
