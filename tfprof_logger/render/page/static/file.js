// The host of a page that is one file. Its sections and plotly are in the document.

const loaded = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
const find = (name) => document.getElementById(`section-${name}`);
async function read(name) {
  if (!find(name)?.nextSibling) await loaded; // Until something follows it, it may be only half read.
  return JSON.parse(find(name).textContent);
}
const host = { section: remembered(read), plotly: () => {} };
const toggle = () => setTheme(!document.documentElement.classList.contains("dark"));
const app = el("main", { className: "app" });

setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
document.body.append(app);
fill(app, async () => {
  const summary = await host.section("summary");
  const title = el("div", { className: "heading" }, heading(summary));
  const header = el("header", {}, title, el("button", { onclick: toggle }, "Theme"));
  return [header, ...profileCards(host, summary, { tables: {} })];
});
