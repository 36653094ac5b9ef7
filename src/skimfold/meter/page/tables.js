// The tables of tools, sessions and calls. A column is [heading, classes, the cell's content for a row].
// The classes "wide" and "medium" name the narrowest window that has room for a column.

import { byId, duration, element, moment, percent, tone, whole } from "./format.js";

const OUTCOMES = { view: "folded", whole: "whole", error: "error" };

const quiet = (text) => element("span", { class: "quiet" }, text);
const literal = (text) => element("bdi", { class: "literal", title: text }, text);
const count = (row, tokens) => `${row.estimated === true ? "≈" : ""}${whole(tokens)}`;

export const sessionName = (session) => session.label || "Nothing touched";

const CLIENT = ["Client", "wide", (session) => quiet(session.client)];
const CALLS = ["Calls", "number medium", (row) => whole(row.calls)];
const TOKENS = [
  ["In", "number wide", (row) => count(row, row.tokens_in)],
  ["Out", "number wide", (row) => count(row, row.tokens_out)],
  ["Saved", "number", (row) => element("span", { class: tone(row.tokens_saved) }, count(row, row.tokens_saved))],
];

const TOOL_COLUMNS = [
  ["Tool", "fill", (tool) => literal(tool.tool)],
  ["Expanded", "number", (tool) => (tool.views ? percent(tool.expanded, tool.views) : quiet("–"))],
  ["Median", "number medium", (tool) => duration(tool.median_ms)],
  ["95% within", "number wide", (tool) => duration(tool.p95_ms)],
  ["Errors", "number wide", (tool) => (tool.errors ? whole(tool.errors) : quiet("–"))],
  CALLS,
  ...TOKENS,
];

const CALL_COLUMNS = [
  ["Time", "medium", (call) => quiet(moment(call.time))],
  ["Tool", "", (call) => literal(call.tool)],
  ["Source", "fill", source],
  ["Reply", "medium", outcome],
  ["Took", "number wide", (call) => duration(call.latency_ms)],
  ...TOKENS,
];

function source(call) {
  if (call.tool === "schemas") return quiet(`${whole(call.source_tokens)} tokens of schemas, counted apart`);
  const asked = element("span", { class: "quiet asked" }, literal(call.asked));
  return element("span", {}, literal(call.origin), " ", asked);
}

function outcome(call) {
  const word = OUTCOMES[call.outcome];
  return word ? element("span", { class: `tag ${word === "error" ? "loss" : "quiet"}` }, word) : "";
}

function sessionButton(session, chosen) {
  const attributes = {
    type: "button",
    value: session.session,
    title: `${sessionName(session)}\n${session.session}`,
    class: session.label ? "" : "quiet",
    "aria-pressed": session.session === chosen,
  };
  return element("button", attributes, element("bdi", {}, sessionName(session)));
}

export function showTables(figures) {
  const chosen = figures.session?.session;
  const sessionColumns = [
    ["Session", "fill", (session) => sessionButton(session, chosen)],
    ...(figures.sessions.some((session) => session.client) ? [CLIENT] : []),
    ["Last active", "number", (session) => quiet(moment(session.last_active))],
    CALLS,
    ...TOKENS,
  ];
  const focused = byId("sessions").querySelector("button:focus")?.value;
  fill("tools", TOOL_COLUMNS, figures.tools);
  fill("sessions", sessionColumns, figures.sessions);
  fill("calls", CALL_COLUMNS, figures.recent);
  const buttons = [...byId("sessions").querySelectorAll("button")];
  buttons.find((button) => button.value === focused)?.focus({ preventScroll: true });
}

function fill(id, columns, rows) {
  const headings = columns.map(([heading, classes]) => element("th", { scope: "col", class: classes }, heading));
  const cells = (row) => columns.map(([, classes, content]) => element("td", { class: classes }, content(row)));
  byId(id).replaceChildren(
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows.map((row) => element("tr", {}, ...cells(row)))),
  );
}
