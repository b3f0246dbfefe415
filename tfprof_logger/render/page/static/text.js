// Elements and numbers. Text reaches the page only as text nodes, so a model's names cannot act as markup.

function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

function choice(label, options, chosen, onChange) {
  const items = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  const select = el("select", { "aria-label": label, onchange: () => onChange(select.value) }, items);
  return el("label", { className: "choice" }, label, select);
}

function switcher(label, options, chosen, onChange, className = "switch") {
  const buttons = options.map(([value, text]) =>
    el("button", { "aria-pressed": value === chosen, onclick: () => pick(value) }, text),
  );
  function pick(picked) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", options[index][0] === picked));
    onChange(picked);
  }
  return el("div", { className, role: "group", "aria-label": label }, buttons);
}

const problem = (error) => el("p", { className: "problem", role: "alert" }, error.message);

// Integers past 2^53 arrive as strings, so that they stay exact.
const WHOLE = new Intl.NumberFormat("en-US");
const exact = (value) => WHOLE.format(BigInt(value));

// A number in the largest unit that it fills. A lower bound is rounded down, so that it stays one.
function scaled(value, base, units, isBound) {
  let number = Number(value);
  let power = 0;
  for (; Math.abs(number) >= base && power < units.length - 1; power++) number /= base;
  const digits = Math.abs(number) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  const roundingMode = isBound ? "floor" : "halfExpand";
  return number.toLocaleString("en-US", { ...digits, roundingMode }) + units[power];
}

const SHORT = {
  count: (value, isBound) => scaled(value, 1000, ["", " k", " M", " G", " T", " P", " E"], isBound),
  bytes: (value, isBound) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"], isBound),
  nanoseconds: (value, isBound) => scaled(value, 1000, [" ns", " µs", " ms", " s"], isBound),
  change: (value) => signed(value, SHORT.count(value)),
};

const signed = (value, text) => (Number(value) > 0 ? "+" : "") + text;
const [ONE_PLACE, THREE_PLACES] = [1, 3].map(
  (n) => new Intl.NumberFormat("en-US", { minimumFractionDigits: n, maximumFractionDigits: n }),
);
const portion = (value) => (value > 0 && value < 0.05 ? "<0.1%" : ONE_PLACE.format(value) + "%");
const NUMERIC = {
  count: exact,
  change: (value) => signed(value, exact(value)),
  bytes: SHORT.bytes,
  number: THREE_PLACES.format,
  nanoseconds: (value) => THREE_PLACES.format(value / 1e6),
  percent: (value) => signed(value, ONE_PLACE.format(value)) + "%",
  portion,
  share: portion,
};

function formatted(value, kind, isBound, formats = NUMERIC) {
  if (value == null) return "";
  return (isBound ? "≥ " : "") + (kind in formats ? formats[kind](value, isBound) : value);
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  el("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
