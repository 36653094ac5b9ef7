// Numbers, times and elements. Text from the ledger only ever becomes text nodes and attribute values.

const withMinus = (text) => text.replace("-", "−");
const numbers = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => withMinus(format(value));
};

export const whole = numbers({});
export const compact = numbers({ notation: "compact" });
export const dollars = numbers({ style: "currency", currency: "USD", maximumFractionDigits: 4 });
export const cents = numbers({ style: "currency", currency: "USD" });

export const tokens = (sums, count) => `${sums.estimated ? "≈" : ""}${whole(count)}`;
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
// Rounded down, so that 99.6 never reads as all.
export const percent = (part, total) => `${Math.floor((100 * part) / total)}%`;
export const tone = (saved) => (saved < 0 ? "loss" : saved > 0 ? "gain" : "quiet");

export function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 1 ? "<1 ms" : `${Math.round(ms)} ms`;
}

const times = (options) => {
  const { format } = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (seconds) => format(seconds * 1000);
};

export const day = times({ month: "short", day: "numeric" });
export const dayAndYear = times({ dateStyle: "medium" });
export const minute = times({ hour: "2-digit", minute: "2-digit" });
const second = times({ hour: "2-digit", minute: "2-digit", second: "2-digit" });

export function moment(seconds) {
  const [then, now] = [new Date(seconds * 1000), new Date()];
  if (then.getFullYear() !== now.getFullYear()) return dayAndYear(seconds);
  return then.toDateString() === now.toDateString() ? second(seconds) : `${day(seconds)}, ${minute(seconds)}`;
}

export const byId = (id) => document.getElementById(id);

export function filled(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const element = (tag, ...content) => filled(document.createElement(tag), ...content);

// Setting the same text again would end a selection, and make a screen reader repeat itself.
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}
