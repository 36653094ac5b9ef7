// Keeps the page in step with the ledger, and answers its buttons.

import { showHistory, startChart } from "./chart.js";
import { byId, cents, dollars, element, moment, percent, plural, setText, tokens, tone, whole } from "./format.js";
import { sessionName, showTables } from "./tables.js";

const POLL_MS = 1000;
const PATIENCE_MS = 5000; // a suspended meter takes the connection and never answers
const NO_ANSWER = `The meter is not answering, so these figures may be old. If it was suspended, resume it.
Otherwise run skimfold meter again, and open the new address.`;

const query = new URLSearchParams({ window: "all", sort: "last_active", order: "desc", page: 1 });
let paused = false;
let latestRequest = 0;
let shown = "";
let pressed = false; // a click is lost if its button is replaced between the press and the release

async function request(path, options) {
  const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS), ...options }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function refresh() {
  const number = ++latestRequest;
  try {
    const figures = await request(`figures.json?${query}`);
    if (number === latestRequest && !pressed) show(figures);
  } catch (error) {
    if (number === latestRequest) showStatus("Offline", error.message);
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
  showHistory({ ...history, estimated: figures.estimated });
  const state = JSON.stringify([figures, `${query}`, new Date().toDateString()]); // times are worded by today's date
  if (state === shown) return;
  shown = state;
  showTotals(figures);
  showFacts(figures);
  showTables(figures, query);
  showPages(figures);
  showNotes(figures);
}

function showTotals(figures) {
  const { tokens_in: tokensIn, tokens_out: tokensOut, tokens_saved: saved } = figures;
  setText("saved", tokens(figures, saved));
  byId("saved").className = tone(saved);
  const share = tokensIn ? `${percent(saved, tokensIn)} less than the plain route` : "";
  setText("share", saved < 0 ? "A loss: skimfold added more than it kept out" : share);
  for (const [side, count] of [["in", tokensIn], ["out", tokensOut]]) {
    setText(`tokens-${side}`, tokens(figures, count));
    byId(`bar-${side}`).style.width = `${(100 * count) / Math.max(tokensIn, tokensOut, 1)}%`;
  }
}

function showFacts(figures) {
  const { calls, errors, views, expanded, repeated, schema_tokens: schemas, value_saved: value } = figures;
  const failed = errors ? `; ${whole(errors)} failed` : "";
  const ways = `of ${plural(views, "folded view")}: ${whole(expanded)} expanded, ${whole(repeated)} asked for again`;
  const more = views ? [percent(Math.min(views, expanded + repeated), views), ways] : ["–", "nothing was folded yet"];
  const facts = [
    ["Calls", whole(calls), `in ${plural(figures.session_count, "session")}${failed}`],
    ["Needed more", ...more],
  ];
  if (schemas) facts.push(["Schemas kept out", whole(schemas), "not in the total: some clients hide them too"]);
  if (value === null) {
    facts.push(["Value", "–", "--price-per-mtok 3 would value the saving at $3 a million tokens"]);
  } else {
    const price = `saved tokens, once each, at ${dollars(figures.price_per_mtok)} a million, from --price-per-mtok`;
    facts.push(["Value", `≈${(Math.abs(value) < 0.01 ? dollars : cents)(value)}`, price]);
  }
  byId("facts").replaceChildren(...facts.map(factCard));
}

function factCard([name, figure, meaning]) {
  const details = [element("dd", { class: "figure" }, figure), element("dd", { class: "quiet" }, meaning)];
  return element("div", { class: "card" }, element("dt", {}, name), ...details);
}

function showPages({ page, pages }) {
  query.set("page", page);
  byId("pages").hidden = pages === 1;
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
  setText("page-number", `Page ${whole(page)} of ${whole(pages)}`);
}

function showNotes({ archives, caveat, estimated, session }) {
  const notes = estimated ? [`Estimated (≈) from characters or samples: ${plural(estimated, "call")}.`] : [];
  if (archives.length) {
    const archived = plural(archives.reduce((sum, archive) => sum + archive.calls, 0), "earlier call");
    notes.push(`Cleared ${moment(archives.at(-1).time)}; the ledger keeps ${archived}.`);
  }
  setText("notes", notes.join(" "));
  setText("caveat", caveat);
  setText("empty-title", archives.length ? "No calls since the last Clear" : "No calls yet");
  for (const id of ["trims-of", "carries-of", "tools-of", "calls-of"]) setText(id, session ? `of ${sessionName(session)}` : "");
  byId("sessions-note").hidden = Boolean(session);
  byId("all-calls").hidden = !session;
}

function chooseSession(id) {
  if (id === null || id === query.get("session")) query.delete("session");
  else query.set("session", id);
  refresh();
}

function sortBy(key) {
  const first = ["name", "client"].includes(key) ? "asc" : "desc";
  const reversed = query.get("order") === "asc" ? "desc" : "asc";
  query.set("order", query.get("sort") === key ? reversed : first);
  query.set("sort", key);
  query.set("page", 1);
  refresh();
}

function onButton(id, act) {
  byId(id).addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) act(button);
  });
}

addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => (pressed = false));
onButton("sessions", (button) => (button.closest("th") ? sortBy : chooseSession)(button.value));
onButton("pages", (button) => {
  query.set("page", Math.max(1, Number(query.get("page")) + Number(button.value)));
  refresh();
});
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
