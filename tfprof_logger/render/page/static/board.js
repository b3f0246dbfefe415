// The host inside TensorBoard. Addresses are relative, so that --path_prefix works.

const address = (route, query) => `${route}?${new URLSearchParams(query)}`;

async function get(route, query = {}) {
  const response = await fetch(address(route, query));
  if (!response.ok) throw new Error(`TensorBoard answered ${response.status} ${response.statusText}.`);
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

// A place is a run and a step. The step "" is the last call's.
function placeChoices(runs, place, onChange, runLabel = "Run") {
  const steps = runs.find(({ name }) => name === place.run).steps;
  const stepOptions = [["", "latest"], ...steps.map((step) => [step, step]).reverse()];
  return [
    choice(
      runLabel,
      runs.map(({ name }) => [name, name]),
      place.run,
      (run) => onChange({ run, step: "" }),
    ),
    steps.length > 0 &&
      choice(`${runLabel === "Run" ? "Step" : "Baseline step"}`, stepOptions, place.step, (step) =>
        onChange({ ...place, step }),
      ),
  ];
}

function existing(runs, place) {
  const run = runs.find(({ name }) => name === place?.run);
  return run && { run: run.name, step: run.steps.includes(place.step) ? place.step : "" };
}

// The step before this one, else another run.
function firstBaseline(runs, place) {
  const steps = runs.find(({ name }) => name === place.run).steps;
  const earlier = steps[(place.step ? steps.indexOf(place.step) : steps.length - 1) - 1];
  return earlier
    ? { run: place.run, step: earlier }
    : { run: runs.find(({ name }) => name !== place.run)?.name, step: "" };
}

async function comparePanel(host, runs, place, state) {
  const panel = el("div", { className: "panel" });
  const show = (old) => {
    const body = el("div", { className: "panel" });
    const pick = (picked) => show((state.baseline = picked));
    panel.replaceChildren(el("div", { className: "bar" }, placeChoices(runs, old, pick, "Baseline")), body);
    fill(body, async () => {
      const sheet = await get("diff", { ...place, old_run: old.run, old_step: old.step });
      return [
        el("div", { className: "totals" }, sheet.totals.map(totalCard)),
        ...sheetPanel(host, sheet, (state.tables.diff ??= {})),
      ];
    });
  };
  const old = existing(runs, state.baseline) ?? existing(runs, firstBaseline(runs, place));
  if (!old)
    return el("p", { className: "empty" }, "There is nothing to compare with yet. Log another run, or pass step=.");
  show(old);
  return panel;
}

export function render() {
  const library = el("script", { src: "plotly.js" });
  const loaded = new Promise((resolve) => (library.onload = resolve));
  const [title, controls] = [el("div", { className: "heading" }), el("div", { className: "bar" })];
  const body = el("div", { className: "profile" });
  const state = { tables: {} };
  let shown;

  async function refresh() {
    const runs = await get("runs");
    if (!runs.length)
      throw new Error("There is no tfprof_log under the log directory. Write one with tfprof_logger.write_op_log.");
    const place = (state.place = existing(runs, state.place) ?? { run: runs[0].name, step: "" });
    const seen = JSON.stringify([runs, place, await get("section", { ...place, name: "version" })]);
    if (seen === shown || state.place !== place) return;
    shown = seen;
    const pick = (picked) => {
      state.place = picked;
      reload();
    };
    const save = el(
      "a",
      { className: "button", href: address("page", place), download: "profile.html", hidden: true },
      "Save as HTML",
    );
    controls.replaceChildren(...placeChoices(runs, place, pick).filter(Boolean), save);
    const host = { section: remembered((name) => get("section", { ...place, name })), plotly: () => loaded };
    host.tabs = [["diff", "Compare", () => comparePanel(host, runs, place, state)]];
    title.replaceChildren(el("h1", {}, place.run));
    await fill(body, async () => {
      const summary = await host.section("summary");
      if (seen !== shown) return [];
      title.replaceChildren(...heading(summary));
      save.hidden = false;
      return profileCards(host, summary, state);
    });
  }

  function reload() {
    refresh().catch((error) => {
      shown = null;
      body.replaceChildren(problem(error));
    });
  }

  // TensorBoard tells a plugin of neither its theme nor its reload button, except in these two ways.
  const outer = parent.document.body;
  const follow = () => setTheme(outer.classList.contains("dark-mode"));
  new MutationObserver(follow).observe(outer, { attributeFilter: ["class"] });
  if (frameElement) frameElement.reload = reload;

  follow();
  document.head.append(el("style", {}, STYLE), library);
  document.body.append(el("main", { className: "app" }, el("header", {}, title, controls), body));
  reload();
}
