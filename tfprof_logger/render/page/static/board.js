// The host inside TensorBoard. Addresses are relative, so that --path_prefix works.

const address = (route, query) => `${route}?${new URLSearchParams(query)}`;
const runNamed = (runs, run) => runs.find(({ name }) => name === run);

async function get(route, query = {}) {
  const response = await fetch(address(route, query));
  if (!response.ok) throw new Error(`TensorBoard answered ${response.status} ${response.statusText}.`);
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

// The menus that choose a place: a run, and one of its steps. The step "" is the last call's.
function placeChoices(runs, place, onChange, [runLabel, stepLabel] = ["Run", "Step"]) {
  const steps = runNamed(runs, place.run).steps;
  const runOptions = runs.map(({ name }) => [name, name]);
  const stepOptions = [["", "latest"], ...steps.map((step) => [step, step]).reverse()];
  return [
    choice(runLabel, runOptions, place.run, (run) => onChange({ run, step: "" })),
    steps.length > 0 && choice(stepLabel, stepOptions, place.step, (step) => onChange({ ...place, step })),
  ];
}

// A place as far as it still exists: undefined without its run, and the latest step without its step.
function existing(runs, place) {
  const run = runNamed(runs, place?.run);
  return run && { run: run.name, step: run.steps.includes(place.step) ? place.step : "" };
}

// What a place is compared with at first: the step before it, else another run.
function firstBaseline(runs, place) {
  const steps = runNamed(runs, place.run).steps;
  const earlier = steps[(place.step ? steps.indexOf(place.step) : steps.length - 1) - 1];
  if (earlier) return { run: place.run, step: earlier };
  return { run: runs.find(({ name }) => name !== place.run)?.name, step: "" };
}

async function comparePanel(host, runs, place, state) {
  const panel = el("div", { className: "panel" });
  const show = (old) => {
    const body = el("div", { className: "panel" });
    const pick = (picked) => show((state.baseline = picked));
    const choices = placeChoices(runs, old, pick, ["Baseline", "Baseline step"]);
    panel.replaceChildren(el("div", { className: "bar" }, choices), body);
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
    const link = { className: "button", href: address("page", place), download: "profile.html", hidden: true };
    const save = el("a", link, "Save as HTML");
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
