// Each page is a function from its JSON to elements. `cancel(kind, item)` gives a button if the item can be cancelled.

import { badge, bar, bytes, clock, duration, facts, html, link, number, progress, section, table } from "./dom.js";
import { planPicture, scanNotes, stagePicture, timeline } from "./pictures.js";

const STATE = ["State", (item) => badge(item.state)];
const STARTED = ["Started", (item) => clock(item.started), "number"];
const DURATION = ["Duration", (item) => duration(item.seconds), "number"];
const TASKS = ["Tasks", progress];

const heading = (title, ...beside) => html("div", { class: "heading" }, html("h1", {}, title), beside);
const failure = ({ error }) => error && html("pre", { class: "error" }, error);
const firstOf = (shown, all, noun) =>
  shown.length < all && html("p", { class: "hint" }, `${number(shown.length)} of ${number(all)} ${noun} are shown.`);

const jobTable = (jobs, cancel) =>
  table(
    [
      ["Job", (job) => link("jobs", job.id), "number"],
      ["Description", (job) => link("jobs", job.id, job.description), "text code"],
      ["Query", (job) => job.query != null && link("queries", job.query), "number"],
      STATE,
      TASKS,
      STARTED,
      DURATION,
      ["", (job) => cancel("jobs", job)],
    ],
    jobs,
    "No jobs have run.",
  );

const stageTable = (stages) =>
  table(
    [
      ["Stage", (stage) => link("stages", stage.id), "number"],
      ["Name", (stage) => link("stages", stage.id, stage.name), "text code"],
      ["Job", (stage) => link("jobs", stage.job), "number"],
      STATE,
      TASKS,
      ["Failed", (stage) => stage.tasks_failed || "", "number"],
      STARTED,
      DURATION,
    ],
    stages,
    "No stages have run.",
  );

const queries = (all, cancel) => [
  heading("Queries"),
  table(
    [
      ["Query", (query) => link("queries", query.id), "number"],
      ["Text", (query) => link("queries", query.id, query.text), "text code"],
      STATE,
      TASKS,
      ["Rows", (query) => number(query.rows), "number"],
      STARTED,
      DURATION,
      ["", (query) => cancel("queries", query)],
    ],
    all,
    "No queries have run. They appear here as they start.",
  ),
];

const query = (one, cancel) => [
  heading(`Query ${one.id}`, badge(one.state), cancel("queries", one)),
  facts({
    Started: clock(one.started),
    Duration: duration(one.seconds),
    Planning: duration(one.planning_seconds),
    Rows: number(one.rows),
    Tasks: progress(one),
  }),
  html("pre", { class: "statement" }, one.text),
  failure(one),
  one.operators.length > 0 && [
    section("Plan", planPicture(one.operators)),
    section(
      "Operators",
      table(
        [
          ["Operator", (operator) => operator.name],
          ["Details", (operator) => [operator.details, html("small", {}, scanNotes(operator))], "wrapped code"],
          ["Rows", (operator) => number(operator.rows), "number"],
          ["Time in tasks", (operator) => duration(operator.seconds), "number"],
        ],
        one.operators,
      ),
    ),
  ],
  section("Jobs", jobTable(one.jobs, cancel)),
];

const INPUT = ["Input rows", (batch) => number(batch.input_rows), "number"];
const SPEED = ["Rows per second", (batch) => number(batch.rows_per_second), "number"];
const KEPT = ["Rows of state", (batch) => number(batch.state_rows), "number"];

const streams = (all) => [
  heading("Streams"),
  table(
    [
      ["Stream", (stream) => link("streams", stream.id), "number"],
      ["Name", (stream) => link("streams", stream.id, stream.name), "text code"],
      STATE,
      STARTED,
      ["Last batch", (stream) => number(stream.batch), "number"],
      INPUT,
      SPEED,
      KEPT,
    ],
    all,
    "No streams have run.",
  ),
];

function stream(one) {
  const longest = Math.max(...one.batches.map((batch) => batch.seconds));
  return [
    heading(`Stream ${one.id}`, badge(one.state)),
    facts({ Name: one.name, Started: clock(one.started), Reads: one.sources?.join(", "), Writes: one.sink }),
    failure(one),
    section(
      "Latest batches",
      table(
        [
          ["Batch", (batch) => number(batch.batch), "number"],
          ["Duration", (batch) => html("span", { class: "progress" }, bar(batch.seconds / longest), duration(batch.seconds))],
          INPUT,
          SPEED,
          ["Output rows", (batch) => number(batch.output_rows), "number"],
          KEPT,
          ["Late rows", (batch) => number(batch.late_rows), "number"],
          ["Watermark", (batch) => batch.watermark],
        ],
        one.batches,
        "No batch has run.",
      ),
    ),
  ];
}

const job = (one, cancel) => [
  heading(`Job ${one.id}`, badge(one.state), cancel("jobs", one)),
  facts({
    Started: clock(one.started),
    Duration: duration(one.seconds),
    Query: one.query == null ? null : link("queries", one.query),
    Group: one.group,
    Tasks: progress(one),
  }),
  html("pre", { class: "statement" }, one.description),
  failure(one),
  section("Task timeline", timeline(one.tasks), firstOf(one.tasks, one.tasks_started, "tasks")),
  one.stages.length > 0 && section("Stage graph", stagePicture(one.stages)),
  section("Stages", stageTable(one.stages)),
];

function stage(one) {
  const times = one.tasks.filter((task) => task.state === "succeeded").map((task) => task.seconds);
  times.sort((a, b) => a - b);
  return [
    heading(`Stage ${one.id}`, badge(one.state)),
    facts({
      Started: clock(one.started),
      Duration: duration(one.seconds),
      Job: link("jobs", one.job),
      "Median task": duration(times[times.length >> 1]),
      "Longest task": duration(times.at(-1)),
      Tasks: progress(one),
    }),
    html("pre", { class: "statement" }, one.name),
    section("Task timeline", timeline(one.tasks)),
    section(
      "Tasks",
      table(
        [
          ["Task", (task) => task.id, "number"],
          ["Partition", (task) => task.partition, "number"],
          ["Attempt", (task) => task.attempt, "number"],
          ["Worker", (task) => task.place],
          STATE,
          STARTED,
          DURATION,
          ["Error", (task) => task.error, "wrapped code"],
        ],
        one.tasks,
        "No tasks are remembered.",
      ),
      firstOf(one.tasks, one.tasks_started, "tasks"),
    ),
  ];
}

const storage = ({ memory, cached }) => [
  heading("Storage"),
  facts({
    "Memory in use": html("span", { class: "progress" }, bar(memory.used / memory.limit), bytes(memory.used)),
    Peak: bytes(memory.peak),
    Limit: bytes(memory.limit),
    "Spilled to disk": bytes(memory.spilled),
  }),
  section(
    "Cached data",
    table(
      [
        ["Name", (item) => item.name, "text code"],
        ["Partitions kept", (item) => `${number(item.partitions_kept)} / ${number(item.partitions)}`, "number"],
        ["In memory", (item) => bytes(item.memory_bytes), "number"],
        ["On disk", (item) => bytes(item.disk_bytes), "number"],
      ],
      cached,
      "Nothing is cached. CACHE TABLE and cache() keep rows here.",
    ),
  ),
];

const workers = (all) => [
  heading("Workers"),
  table(
    [
      ["Worker", (worker) => worker.name, "text"],
      ["Running", (worker) => number(worker.running), "number"],
      ["Succeeded", (worker) => number(worker.succeeded), "number"],
      ["Failed", (worker) => number(worker.failed), "number"],
      ["Killed", (worker) => number(worker.killed), "number"],
      ["Time in tasks", (worker) => duration(worker.seconds), "number"],
    ],
    all,
    "No tasks have run.",
  ),
];

function settings(all) {
  const columns = [
    ["Setting", (setting) => [setting.key, html("small", {}, setting.doc?.replaceAll("`", ""))], "wrapped code half"],
    ["Value", (setting) => setting.value, "wrapped code half"],
  ];
  const part = (isSet) => table(columns, all.filter((setting) => setting.is_set === isSet), "None.");
  return [heading("Settings"), section("Given at the start", part(true)), section("Defaults", part(false))];
}

export const LISTS = {
  queries,
  streams,
  jobs: (all, cancel) => [heading("Jobs"), jobTable(all, cancel)],
  stages: (all) => [heading("Stages"), stageTable(all)],
  storage,
  workers,
  settings,
};
export const DETAILS = { queries: query, streams: stream, jobs: job, stages: stage };
