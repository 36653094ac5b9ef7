// The tables of tools, sessions and calls. A column is [heading, classes, the cell's content for a row, the key
// that sorts by it].
// The classes "wide" and "medium" name the narrowest window that has room for a column.

import { byId, duration, element, moment, percent, plural, setText, tokens, tone, whole } from "./format.js";

const OUTCOMES = { view: "folded", whole: "whole", error: "error" };
const TRIMS = {
  repeats: "Lines that the agent had seen or written",
  numbering: "Line numbers",
  paths: "Repeated paths",
  noise: "Passes, progress and colour codes",
  fold: "The bulk of large output",
  repeated: "Lost again: the agent asked for the whole text",
};
// Rows of the ledger that no agent called.
const EXPLAINED = {
  "tools/list": "skimfold's own tool list, counted once a session",
  compaction: "old results gave way to handles",
  deferral: "the client's rarely used tools wait for a search",
};
const KEPT_END = 18; // characters

let lastOrder = { asked: "", ids: [] };

const quiet = (text) => element("span", { class: "quiet" }, text);
// It gives way in the middle, so that a path keeps its file's name.
function literal(text, kind = "literal") {
  const characters = [...text];
  const [start, end] = [characters.slice(0, -KEPT_END), characters.slice(-KEPT_END)].map((part) => part.join(""));
  return element("bdi", { class: `${kind} cut`, title: text }, element("span", {}, start), element("span", {}, end));
}

export const sessionName = (session) => [session.folder, session.label || "Nothing touched"].filter(Boolean).join(" · ");

const saving = (row) => element("span", { class: tone(row.tokens_saved) }, tokens(row, row.tokens_saved));
const CLIENT = ["Client", "wide", (session) => quiet(session.client), "client"];
const CALLS = ["Calls", "number medium", (row) => whole(row.calls), "calls"];
const TOKENS = [
  ["In", "number", (row) => tokens(row, row.tokens_in), "tokens_in"],
  ["Out", "number", (row) => tokens(row, row.tokens_out), "tokens_out"],
  ["Saved", "number", saving, "tokens_saved"],
];

const TRIM_COLUMNS = [
  ["What was left out", "fill wraps", (trim) => TRIMS[trim.kind] ?? trim.kind],
  ["Results", "number medium", (trim) => whole(trim.results)],
  ["Saved", "number", saving],
];

const CARRY_COLUMNS = [
  ["What", "fill wraps", (row) => row.what],
  ["When", "", (row) => quiet(row.when)],
  ["Saved", "number", saving],
];

const TOOL_COLUMNS = [
  ["Tool", "fill", toolName],
  ["Expanded", "number medium", (tool) => (tool.views ? percent(tool.expanded, tool.views) : quiet("–"))],
  ["Median", "number medium", (tool) => duration(tool.median_ms)],
  ["95% within", "number wide", (tool) => duration(tool.p95_ms)],
  ["Errors", "number wide", (tool) => (tool.errors ? whole(tool.errors) : quiet("–"))],
  CALLS,
  ...TOKENS,
];

const CALL_COLUMNS = [
  ["Time", "wide", (call) => quiet(moment(call.time))],
  ["Tool", "medium", (call) => literal(call.tool)],
  ["Source", "fill", source],
  ["Reply", "medium", outcome],
  ["Took", "number wide", (call) => duration(call.latency_ms)],
  ...TOKENS,
];

function carried({ compaction, per_request: request }) {
  const rows = [
    [`Freed by ${plural(compaction.count, "compaction")}`, compaction.tokens_freed, "each later request"],
    ["History cached anew", -compaction.tokens_recached, "once"],
    [`Fetched again by ${plural(compaction.refetches, "call")}`, -compaction.tokens_refetched, "once"],
    ["The client's tools, deferred", request.tokens_deferred, "each request"],
    ["skimfold's own tool list", -request.tokens_added, "each request"],
  ];
  return rows.filter(([, saved]) => saved).map(([what, saved, when]) => ({ what, when, tokens_saved: saved }));
}

function toolName({ tool }) {
  const meaning = Object.hasOwn(EXPLAINED, tool) ? [element("span", { class: "quiet wraps" }, EXPLAINED[tool])] : [];
  return element("span", {}, literal(tool), ...meaning);
}

function source(call) {
  if (Object.hasOwn(EXPLAINED, call.tool)) return quiet(EXPLAINED[call.tool]);
  if (call.tool === "schemas") return quiet(`${whole(call.source_tokens)} tokens of schemas, counted apart`);
  const asked = element("bdi", { class: "quiet literal asked", title: call.asked }, call.asked);
  return element("span", { class: "source" }, literal(call.origin), " ", asked);
}

function outcome(call) {
  const word = call.exit_code ? `exit ${call.exit_code}` : OUTCOMES[call.outcome];
  const failed = call.exit_code || call.outcome === "error";
  return word ? element("span", { class: `tag ${failed ? "loss" : "quiet"}` }, word) : "";
}

function sessionButton(session, chosen) {
  const attributes = {
    type: "button",
    value: session.session,
    title: `${sessionName(session)}\n${session.session}`,
    class: session.label ? "" : "quiet",
    "aria-pressed": session.session === chosen,
    "aria-label": sessionName(session),
  };
  return element("button", attributes, literal(sessionName(session), ""));
}

// Under the pointer the rows keep their order, or a click would choose whichever session had just moved there.
function steady(sessions, query) {
  const asked = ["sort", "order", "page"].map((name) => query.get(name)).join();
  const place = (session) => lastOrder.ids.indexOf(session.session) + 1 || Infinity;
  if (asked !== lastOrder.asked) byId("sessions").parentElement.scrollTop = 0;
  const holds = asked === lastOrder.asked && byId("sessions").matches(":hover");
  const ordered = holds ? sessions.toSorted((one, other) => place(one) - place(other) || 0) : sessions;
  lastOrder = { asked, ids: ordered.map((session) => session.session) };
  return ordered;
}

export function showTables(figures, query) {
  const chosen = figures.session?.session;
  const sessionColumns = [
    ["Session", "fill", (session) => sessionButton(session, chosen), "name"],
    ...(figures.sessions.some((session) => session.client) ? [CLIENT] : []),
    ["Started", "number medium", (session) => quiet(moment(session.started)), "started"],
    ["Last active", "number wide", (session) => quiet(moment(session.last_active)), "last_active"],
    CALLS,
    ...TOKENS,
  ];
  const focused = byId("sessions").querySelector("button:focus")?.value;
  const sums = figures.session ?? figures;
  const [carries, requests] = [carried(sums), sums.compaction.requests_to_repay];
  byId("trimming").hidden = !sums.trimming.length;
  byId("carried").hidden = !carries.length;
  setText("repaid", requests ? `At cache prices, a compaction pays after ${plural(requests, "request")}` : "");
  fill("trims", TRIM_COLUMNS, sums.trimming);
  fill("carries", CARRY_COLUMNS, carries);
  fill("tools", TOOL_COLUMNS, sums.tools);
  fill("sessions", sessionColumns, steady(figures.sessions, query), query);
  fill("calls", CALL_COLUMNS, figures.recent);
  const buttons = [...byId("sessions").querySelectorAll("button")];
  buttons.find((button) => button.value === focused)?.focus({ preventScroll: true });
}

function heading([title, classes, , key], sorting) {
  const attributes = { scope: "col", class: classes };
  if (!sorting) return element("th", attributes, title);
  if (key === sorting.get("sort")) attributes["aria-sort"] = `${sorting.get("order")}ending`;
  return element("th", attributes, element("button", { type: "button", value: key }, title));
}

function fill(id, columns, rows, sorting) {
  const headings = columns.map((column) => heading(column, sorting));
  const cells = (row) => columns.map(([, classes, content]) => element("td", { class: classes }, content(row)));
  byId(id).replaceChildren(
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows.map((row) => element("tr", {}, ...cells(row)))),
  );
}
