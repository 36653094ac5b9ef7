// A bar for each step of time: tokens in behind, and in front what was saved, or below the axis what was lost.

import { byId, compact, day, dayAndYear, filled, minute, plural, setText, tokens, tone } from "./format.js";

const DAY_SECONDS = 86400;
const MARGIN = { top: 8, bottom: 20, left: 42 };
const LABEL_PIXELS = 90;
const MAX_BAR_PIXELS = 26;
const GRID_LINES = 5;

const chart = byId("chart");
const shape = (tag, ...content) => filled(document.createElementNS(chart.namespaceURI, tag), ...content);

let history = null;
let chosen = null; // the index of the step that is pointed at

export function showHistory(latest) {
  history = latest;
  if (chosen >= history.steps.length) chosen = null;
  draw();
}

function draw() {
  const { width, height } = chart.getBoundingClientRect();
  if (!history || !width) return;
  const { steps } = history;
  const { low, high, ticks } = valueAxis(steps);
  const stepPixels = (width - MARGIN.left) / steps.length;
  const x = (index) => MARGIN.left + index * stepPixels;
  const y = (value) => MARGIN.top + ((high - value) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);
  const marker = { class: "chosen", x: x(chosen), y: y(high), width: stepPixels, height: y(low) - y(high) };
  chart.replaceChildren(
    ...(chosen === null ? [] : [shape("rect", marker)]),
    ...ticks.flatMap((value) => gridLine(value, y(value), width)),
    ...steps.flatMap((step, index) => bars(step, x(index), stepPixels, y)),
    ...timeLabels(x, stepPixels, width, height),
  );
  setText("readout", readout());
}

function valueAxis(steps) {
  const low = Math.min(0, ...steps.map((step) => step.tokens_saved));
  const high = Math.max(GRID_LINES, ...steps.map((step) => step.tokens_in));
  const rough = (high - low) / GRID_LINES;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const ticks = [];
  for (let count = Math.ceil(low / gap); count * gap <= high; count++) ticks.push(count * gap || 0);
  return { low, high, ticks };
}

function gridLine(value, y, width) {
  return [
    shape("line", { class: value ? "" : "zero", x1: MARGIN.left, x2: width, y1: y, y2: y }),
    shape("text", { x: MARGIN.left - 6, y: y + 4, "text-anchor": "end" }, compact(value)),
  ];
}

function bars(step, left, stepPixels, y) {
  const width = Math.min(MAX_BAR_PIXELS, stepPixels * 0.76);
  const bar = (kind, value) => {
    const height = Math.max(2, Math.abs(y(value) - y(0))); // a small loss must still show
    const top = value < 0 ? y(0) : y(0) - height;
    return value ? [shape("rect", { class: kind, x: left + (stepPixels - width) / 2, y: top, width, height })] : [];
  };
  return [...bar("in", step.tokens_in), ...bar(tone(step.tokens_saved), step.tokens_saved)];
}

function timeLabels(x, stepPixels, width, height) {
  const { steps, step_seconds: stepSeconds } = history;
  const days = (steps.length * stepSeconds) / DAY_SECONDS;
  const name = days > 365 ? dayAndYear : days > 2 ? day : minute;
  const stepsInDay = name === day ? Math.ceil(DAY_SECONDS / stepSeconds) : 1; // so that no day is named twice
  const every = Math.ceil(LABEL_PIXELS / stepPixels / stepsInDay) * stepsInDay;
  return steps.flatMap((step, index) => {
    const place = { x: x(index + 0.5), y: height - 3, "text-anchor": "middle" };
    return index % every || place.x > width - LABEL_PIXELS / 4 ? [] : [shape("text", place, name(step.start))];
  });
}

function readout() {
  const { steps, step_seconds: seconds } = history;
  if (chosen === null) {
    if (!steps.some((step) => step.calls)) return "No calls in this period";
    const [size, unit] = [[DAY_SECONDS, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size);
    return `Each bar is ${plural(seconds / size, unit)}`;
  }
  const { start, calls, tokens_in: tokensIn, tokens_saved: saved } = steps[chosen];
  const when = seconds < DAY_SECONDS ? `${day(start)}, ${minute(start)}` : dayAndYear(start);
  return `${when}: ${plural(calls, "call")}, ${tokens(history, tokensIn)} in, ${tokens(history, saved)} saved`;
}

function choose(index) {
  const next = index === null ? null : Math.max(0, Math.min(history.steps.length - 1, index));
  if (next === chosen) return;
  chosen = next;
  draw();
}

function point(event) {
  const { left, width } = chart.getBoundingClientRect();
  choose(Math.floor(((event.clientX - left - MARGIN.left) / (width - MARGIN.left)) * history.steps.length));
}

export function startChart() {
  new ResizeObserver(draw).observe(chart);
  chart.addEventListener("pointermove", point);
  chart.addEventListener("click", point);
  chart.addEventListener("pointerleave", () => choose(null));
  chart.addEventListener("focus", () => byId("readout").setAttribute("aria-live", "polite"));
  chart.addEventListener("blur", () => {
    byId("readout").removeAttribute("aria-live");
    choose(null);
  });
  chart.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) choose(chosen === null ? history.steps.length - 1 : chosen + move);
  });
}
