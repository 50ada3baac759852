// Shows the page that the address names, and keeps it current.

import { counted, html, update } from "./dom.js";
import { DETAILS, LISTS } from "./pages.js";

const REFRESH_MILLISECONDS = 700;
const main = document.querySelector("main");
const notice = document.querySelector("#notice");

let application;
let shownPath;
let timer;
let isPressed = false;

function route() {
  const [, kind, id] = location.hash.match(/^#\/([a-z]+)(?:\/(\d+))?$/) ?? [];
  const pages = id ? DETAILS : LISTS;
  if (!Object.hasOwn(pages, kind)) return { kind: "queries", path: "api/queries", page: LISTS.queries };
  return { kind, path: id ? `api/${kind}/${id}` : `api/${kind}`, page: pages[kind] };
}

const cancel = (kind, { id, state }) =>
  state === "running" && application.can_cancel && html("button", { value: `api/${kind}/${id}/cancel` }, "Cancel");

function show({ kind, path, page }, data, exists) {
  const content = html("div", {}, exists ? page(data, cancel) : html("p", { class: "empty" }, data.error));
  if (path === shownPath) {
    // Rows move as others start, and a click must end on the button where it began.
    if (!isPressed) update(main.firstChild, content);
    return;
  }
  shownPath = path;
  main.replaceChildren(content);
  scrollTo(0, 0);
  for (const root of main.querySelectorAll(".node:first-of-type")) {
    const pane = root.closest(".panel");
    pane.scrollLeft = root.offsetLeft - pane.clientWidth / 3;
  }
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${kind}` ? "page" : null;
  document.querySelector("#json").href = path;
  document.querySelector("#application").textContent = `${application.name} · ${counted(application.cores, "core")}`;
  document.title = `${main.querySelector("h1")?.textContent ?? "Not found"} · ${application.name}`;
}

async function load(path) {
  try {
    const response = await fetch(path);
    if (response.status === 403) return null; // another application has the port now
    application ??= await (await fetch("api/application")).json();
    return [await response.json(), response.ok];
  } catch {
    return null;
  }
}

async function refresh() {
  const wanted = route();
  const answer = document.hidden && shownPath ? undefined : await load(wanted.path);
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MILLISECONDS);
  notice.hidden = answer !== null;
  notice.textContent = "The application does not answer. It may have stopped.";
  if (answer && wanted.path === route().path) show(wanted, ...answer);
}

main.addEventListener("click", ({ target }) => {
  if (target.matches("button")) fetch(target.value, { method: "POST" }).finally(refresh);
});
addEventListener("hashchange", refresh);
addEventListener("pointerdown", (event) => (isPressed = event.button === 0));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (isPressed = false));
refresh();
