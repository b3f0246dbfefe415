// One profile: totals, caveats, the icicle and the tables. A host gives `section(name)` and `plotly()`.

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  document.querySelectorAll(".plot").forEach((plot) => plot.redraw?.());
}

// Shows what `build` yields, unless a later call for the same element has overtaken it.
async function fill(element, build) {
  const ticket = (element.ticket = {});
  element.setAttribute("aria-busy", true);
  const content = await build().catch(problem);
  if (element.ticket !== ticket) return;
  element.replaceChildren(...[content].flat().filter(Boolean));
  element.removeAttribute("aria-busy");
}

function heading(summary) {
  const chips = summary.inputs.map((text) => el("span", { className: "chip" }, text));
  return [el("h1", {}, summary.name), ...chips];
}

function totalCard({ key, title, value, kind, bound, detail }) {
  const figure = value == null ? "unknown" : formatted(value, kind, bound, SHORT);
  const isCount = value != null && ["count", "change"].includes(kind);
  const whole = isCount && el("span", { className: "exact" }, formatted(value, kind, bound));
  return el(
    "div",
    { className: "card", "data-total": key },
    el("h2", {}, title),
    el("div", { className: "figure" }, figure),
    el("div", { className: "detail" }, whole, whole && detail ? " · " : "", detail),
  );
}

function icicleCard(host, summary, state) {
  const body = el("div", { className: "chart" });
  const show = (change) => {
    Object.assign(state, change);
    const { tree, metric } = state;
    fill(body, async () => new Icicle(host, await host.section(`${tree}-${metric}`), metric, state).element);
  };
  const offered = (options, chosen) => (options.some(([key]) => key === chosen) ? chosen : options[0][0]);
  show({ tree: offered(summary.trees, state.tree), metric: offered(summary.metrics, state.metric) });
  const bar = [
    el("h2", {}, "Where the cost is"),
    summary.trees.length > 1 && switcher("Group by", summary.trees, state.tree, (tree) => show({ tree, zoomed: null })),
    switcher("Size by", summary.metrics, state.metric, (metric) => show({ metric })),
  ];
  return el("section", { className: "card" }, el("div", { className: "bar" }, bar), body);
}

// The layers and ops that a selector picks, found by the browser's own engine in an inert document.
function matchedElements(elements, selector, wholeLayers) {
  if (!elements.tree) {
    const inert = document.implementation.createHTMLDocument();
    const nodes = [];
    elements.tree = inert.createDocumentFragment();
    for (const [tag, attributes, parent, op, layer] of elements) {
      const node = inert.createElement(/^[a-z_][\w-]*$/.test(tag) ? tag : "_");
      for (const name in attributes) node.setAttribute(name, attributes[name]);
      node.item = { op, layer };
      (nodes[parent] ?? elements.tree).append(node);
      nodes.push(node);
    }
  }
  const matched = new Set(elements.tree.querySelectorAll(selector));
  // A word such as Conv2D names both a layer and an op in it.
  for (const node of wholeLayers ? [] : [...matched]) {
    if (node.item.op != null && node.tagName === node.parentNode.tagName) matched.delete(node.parentNode);
  }
  for (const node of matched) for (let child = node.firstChild; child; child = child.nextSibling) matched.add(child);
  return [...matched].map(({ item }) => item);
}

function selectedRows(sheet, elements, selector) {
  const items = matchedElements(elements, selector, sheet.selects === "layer");
  if (sheet.selects === "op") return new Set(items.map(({ op }) => op));
  const names = new Set(items.map(({ layer }) => layer));
  return new Set(sheet.columns[0].values.flatMap((name, row) => (names.has(name) ? [row] : [])));
}

function selectableTable(host, sheet, state) {
  const placeholder = "CSS selector, such as #encoder > Dense";
  const input = el("input", { type: "search", className: "css", placeholder, "aria-label": "CSS selector" });
  const table = new Table(sheet, state, { tools: [input] });
  input.value = state.css ?? "";
  input.oninput = async () => {
    const elements = await host.section("elements");
    const css = input.value.trim();
    try {
      table.selection = css ? selectedRows(sheet, elements, css) : null;
      input.removeAttribute("aria-invalid");
    } catch (error) {
      if (error.name !== "SyntaxError") throw error;
      table.selection = null;
      input.setAttribute("aria-invalid", true);
    }
    table.draw(PAGE, { css });
  };
  if (state.css) input.oninput();
  return table;
}

function sheetPanel(host, sheet, state) {
  const table = sheet.selects ? selectableTable(host, sheet, state) : new Table(sheet, state);
  const chart = sheet.name === "time" ? rooflineChart(host, sheet) : sheet.curve && memoryChart(host, sheet.curve);
  const appendices = sheet.appendices.map((appendix) => new Table(appendix, {}, { searchable: false }).element);
  return [chart?.element, table.element, ...appendices];
}

// The tabs and the table of the chosen one. A host may add tabs of its own, as [key, title, build].
function tablesCard(host, summary, state) {
  const panel = async (key) => sheetPanel(host, await host.section(key), (state.tables[key] ??= {}));
  const tabs = [...summary.tabs.map(([key, title]) => [key, title, () => panel(key)]), ...(host.tabs ?? [])];
  const body = el("div", { className: "panel", style: "min-height:50vh;align-content:start" });
  const show = (wanted) => {
    const [key, , build] = tabs.find(([name]) => name === wanted) ?? tabs[0];
    state.tab = key;
    fill(body, build);
  };
  show(state.tab);
  return el("section", { className: "card panel" }, switcher("Table", tabs, state.tab, show, "tabs"), body);
}

function profileCards(host, summary, state) {
  const caveats = summary.caveats.map((text) => el("p", {}, text));
  return [
    el("section", { className: "totals" }, summary.totals.map(totalCard)),
    caveats.length && el("section", { className: summary.complete ? "caveats" : "caveats incomplete" }, caveats),
    icicleCard(host, summary, state),
    tablesCard(host, summary, state),
  ];
}

// Wraps `read`, so that each section is read once.
function remembered(read) {
  const known = new Map();
  return (name) => known.get(name) ?? known.set(name, read(name)).get(name);
}
