// Keeps the page in step with the ledger, and answers its buttons.

import { showHistory, startChart } from "./chart.js";
import { byId, cents, dollars, element, moment, percent, plural, setText, tone, whole } from "./format.js";
import { sessionName, showTables } from "./tables.js";

const POLL_MS = 1000;
const NO_ANSWER = "The meter is not answering, so these figures may be old. Start it again with: skimfold meter";

const query = new URLSearchParams({ window: "all" });
let paused = false;
let latestRequest = 0;
let shown = "";

async function request(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(NO_ANSWER)));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function refresh() {
  const number = ++latestRequest;
  try {
    const figures = await request(`figures.json?${query}`);
    if (number === latestRequest) show(figures);
  } catch (error) {
    showStatus("Offline", error.message);
  }
}

async function poll() {
  if (!paused && (!document.hidden || !shown)) await refresh();
  setTimeout(poll, POLL_MS);
}

function showStatus(state, warning) {
  byId("status").dataset.state = state;
  setText("status", state);
  setText("warning", warning);
  byId("warning").hidden = !warning;
}

function show({ history, ...figures }) {
  if (query.has("session") && !figures.session) return chooseSession(null); // a Clear took it away
  const empty = !figures.recent.length;
  byId("empty").hidden = !empty;
  byId("figures").hidden = byId("clear").disabled = empty;
  showStatus(paused ? "Paused" : "Live", figures.warnings.join(" "));
  showHistory(history);
  const state = JSON.stringify([figures, new Date().toDateString()]); // times are worded by today's date
  if (state === shown) return;
  shown = state;
  showTotals(figures);
  showFacts(figures);
  showTables(figures);
  showNotes(figures);
}

function showTotals({ tokens_in: tokensIn, tokens_out: tokensOut, tokens_saved: saved }) {
  setText("saved", whole(saved));
  byId("saved").className = tone(saved);
  const share = tokensIn ? `${percent(saved, tokensIn)} less than the plain route` : "";
  setText("share", saved < 0 ? "A loss: skimfold added more than it kept out" : share);
  for (const [side, tokens] of [["in", tokensIn], ["out", tokensOut]]) {
    setText(`tokens-${side}`, whole(tokens));
    byId(`bar-${side}`).style.width = `${(100 * tokens) / Math.max(tokensIn, tokensOut, 1)}%`;
  }
}

function showFacts(figures) {
  const { calls, errors, views, expanded, schema_tokens: schemas, value_saved: value } = figures;
  const failed = errors ? `; ${whole(errors)} failed` : "";
  const expansion = views
    ? [percent(expanded, views), `${whole(expanded)} of ${plural(views, "folded view")} needed more`]
    : ["–", "nothing was folded yet"];
  const facts = [
    ["Calls", whole(calls), `in ${plural(figures.session_count, "session")}${failed}`],
    ["Views expanded", ...expansion],
  ];
  if (schemas) facts.push(["Schemas kept out", whole(schemas), "not in the total: some clients hide them too"]);
  if (value !== null) {
    const price = `saved tokens, once each, at ${dollars(figures.price_per_mtok)} a million`;
    facts.push(["Value", (Math.abs(value) < 0.01 ? dollars : cents)(value), price]);
  }
  byId("facts").replaceChildren(...facts.map(factCard));
}

function factCard([name, figure, meaning]) {
  const details = [element("dd", { class: "figure" }, figure), element("dd", { class: "quiet" }, meaning)];
  return element("div", { class: "card" }, element("dt", {}, name), ...details);
}

function showNotes({ archives, caveat, estimated, session, sessions, session_count: sessionCount }) {
  const notes = estimated ? [`Estimated from characters (≈): ${plural(estimated, "call")}.`] : [];
  if (archives.length) {
    const archived = plural(archives.reduce((sum, archive) => sum + archive.calls, 0), "earlier call");
    notes.push(`Cleared ${moment(archives.at(-1).time)}; the ledger keeps ${archived}.`);
  }
  setText("notes", notes.join(" "));
  setText("caveat", caveat);
  setText("empty-title", archives.length ? "No calls since the last Clear" : "No calls yet");
  const some = sessionCount > sessions.length ? `The latest ${sessions.length} of ${whole(sessionCount)}. ` : "";
  setText("sessions-note", `${some}Choose one to see its calls`);
  setText("calls-of", session ? `of ${sessionName(session)}` : "");
  byId("all-calls").hidden = !session;
}

function chooseSession(id) {
  if (id === null || id === query.get("session")) query.delete("session");
  else query.set("session", id);
  refresh();
}

function onButton(id, act) {
  byId(id).addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) act(button);
  });
}

onButton("sessions", (button) => chooseSession(button.value));
onButton("all-calls", () => chooseSession(null));
onButton("windows", (chosen) => {
  for (const button of byId("windows").children) button.setAttribute("aria-pressed", button === chosen);
  query.set("window", chosen.value);
  refresh();
});
onButton("pause", (button) => {
  paused = !paused;
  button.textContent = paused ? "Resume" : "Pause";
  refresh();
});
onButton("clear", () => byId("confirm").showModal());
onButton("archive", () => {
  request("clear", { method: "POST" }).then(refresh, (error) => alert(`Nothing was cleared. ${error.message}`));
});

startChart();
poll();
