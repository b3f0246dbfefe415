// A sheet as a table. Only a page of rows is ever in the document, so size costs little.

const PAGE = 100;
const OPEN_LEVELS = 2;

// Adds to a sheet each row's parent, and the children of each row and of the root, -1. Rows are in preorder.
function linked(sheet) {
  if (sheet.children) return sheet;
  const path = [-1];
  sheet.children = new Map([[-1, []]]);
  sheet.parents = sheet.columns[0].values.map((_, row) => {
    const depth = sheet.depths?.[row] ?? 0;
    const parent = path[depth];
    path[depth + 1] = row;
    if (!sheet.children.has(parent)) sheet.children.set(parent, []);
    sheet.children.get(parent).push(row);
    return parent;
  });
  return sheet;
}

const columnOf = (sheet, key) => sheet.columns.find((column) => column.key === key);
const isBound = (sheet, row, key) => sheet.bounds[row]?.includes(key) ?? false;
const labelOf = (sheet, row) => sheet.labels?.[row] ?? sheet.columns[0].values[row];

const largest = (column) => (column.largest ??= column.values.reduce((a, b) => Math.max(a, b), 0) || 1);

function comparison(column, descending) {
  const sign = descending ? -1 : 1;
  if (column.kind in NUMERIC) {
    const keys = column.values.map((value) => (value == null ? sign * 1e300 : Number(value)));
    return (a, b) => sign * (keys[a] - keys[b]);
  }
  // Padded digits put layer_2 before layer_10, far more quickly than a collator does.
  column.keys ??= column.values.map((text) => (text ?? "").toLowerCase().replace(/\d+/g, (n) => n.padStart(9, "0")));
  const keys = column.keys;
  return (a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0);
}

function csvOf(sheet, rows) {
  const quoted = (text) => `"${(/^\s*[=+\-@]/.test(text) ? "'" + text : text).replaceAll('"', '""')}"`;
  const cell = ({ kind, values }, row) =>
    values[row] == null ? "" : kind in NUMERIC ? values[row] : quoted(values[row]);
  const extra = (row) => [(sheet.bounds[row] ?? []).join(" "), ...(sheet.depths ? [sheet.depths[row]] : [])];
  const head = [...sheet.columns.map(({ key }) => key), "lower_bounds", ...(sheet.depths ? ["depth"] : [])];
  const body = rows.map((row) => [...sheet.columns.map((column) => cell(column, row)), ...extra(row)]);
  return [head, ...body].map((cells) => cells.join(",") + "\n").join("");
}

function summed(sheet, rows) {
  const values = {};
  for (const { key, kind, values: all } of sheet.columns) {
    if (kind === "share") values[key] = rows.reduce((sum, row) => sum + all[row], 0);
    else if (kind !== "number" && kind in NUMERIC && sheet.total.values[key] != null) {
      values[key] = String(rows.reduce((sum, row) => sum + BigInt(all[row] ?? 0), 0n));
    }
  }
  return { values, bounds: [...new Set(rows.flatMap((row) => sheet.bounds[row] ?? []))] };
}

function footerCell({ key, kind }, { values, bounds }, label) {
  return el("td", { className: kind, "data-key": key }, label || formatted(values[key], kind, bounds.includes(key)));
}

class Table {
  // `state` outlives the table, so that a reload keeps the order and the filters.
  constructor(sheet, state = {}, { tools = [], searchable = true } = {}) {
    Object.assign(this, { sheet: linked(sheet), state, limit: PAGE, toggled: new Set(), selection: null });
    this.grid = el("table");
    this.count = el("span", { className: "tally", role: "status" });
    this.more = el("button", { className: "more", onclick: () => this.draw(this.limit + 5 * PAGE) }, "Show more");
    const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search" });
    search.value = state.search ?? "";
    search.oninput = () => this.draw(PAGE, { search: search.value });
    const csv = () => download(`${sheet.name}.csv`, csvOf(sheet, this.rows(true)));
    const bar = [search, ...tools, this.count, el("button", { onclick: csv }, "Download CSV")];
    this.element = el(
      "div",
      { className: "sheet", "data-sheet": sheet.name },
      searchable ? el("div", { className: "bar" }, bar) : el("h3", {}, sheet.title),
      el("div", { className: "scroll" }, this.grid),
      this.more,
      sheet.notes.map((note) => el("p", { className: "note" }, note)),
    );
    this.draw();
  }

  // The rows that the search and the selection leave, with their ancestors. Null if all are left.
  kept() {
    const { sheet, selection } = this;
    const words = (this.state.search ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length && !selection) return null;
    const texts = sheet.columns.filter(({ kind }) => !(kind in NUMERIC));
    const textOf = (row) => texts.map(({ values }) => values[row] ?? "").join("\n");
    sheet.searched ??= sheet.parents.map((_, row) => textOf(row).toLowerCase());
    const kept = new Set();
    sheet.searched.forEach((text, row) => {
      if ((selection && !selection.has(row)) || !words.every((word) => text.includes(word))) return;
      for (let at = row; at >= 0 && !kept.has(at); at = sheet.parents[at]) kept.add(at);
    });
    return kept;
  }

  isOpen(row) {
    const startsOpen = this.sheet.depths[row] < OPEN_LEVELS;
    return this.toggled.has(row) ? !startsOpen : startsOpen;
  }

  rows(unfolded = false) {
    const { sheet, state } = this;
    const kept = this.kept();
    const column = columnOf(sheet, state.sort);
    const compare = column && comparison(column, state.descending);
    const under = (row) => {
      const children = sheet.children.get(row).filter((child) => !kept || kept.has(child));
      return (compare ? children.sort(compare) : children).reverse();
    };
    const rows = [];
    for (const pending = under(-1); pending.length;) {
      const row = pending.pop();
      rows.push(row);
      if (sheet.children.has(row) && (unfolded || kept || this.isOpen(row))) under(row).forEach((r) => pending.push(r));
    }
    return rows;
  }

  draw(limit = this.limit, change = {}) {
    const { sheet } = this;
    Object.assign(this.state, change);
    this.limit = limit;
    const rows = this.rows();
    const columns = sheet.columns.filter(({ hidden }) => !hidden);
    const line = (cellOf) => el("tr", {}, columns.map(cellOf));
    const footer = (label, row) => line((column, at) => footerCell(column, row, at ? "" : label));
    const head = line((column) => this.heading(column));
    const body = rows.slice(0, limit).map((row) => line((column) => this.cell(column, row)));
    const why = this.selection || this.state.search ? "Nothing matches." : "No rows.";
    if (!rows.length) body.push(el("tr", {}, el("td", { colSpan: columns.length, className: "empty" }, why)));
    const total = sheet.total && footer("Total", sheet.total);
    const subtotal = sheet.selects && rows.length < sheet.parents.length && footer("These rows", summed(sheet, rows));
    this.grid.replaceChildren(el("thead", {}, head), el("tbody", {}, body), el("tfoot", {}, subtotal, total));
    const all = sheet.parents.length;
    this.count.textContent = `${rows.length < all ? exact(rows.length) + " of " : ""}${exact(all)} rows`;
    this.more.hidden = rows.length <= limit;
  }

  heading({ key, title, kind }) {
    const { sort, descending } = this.state;
    const startsDescending = kind in NUMERIC;
    let next = { sort: key, descending: startsDescending };
    // A second click reverses the order, and a third returns to the sheet's own.
    if (sort === key) next = descending === startsDescending ? { descending: !descending } : { sort: null };
    const order = sort !== key ? "none" : descending ? "descending" : "ascending";
    const onclick = () => {
      this.draw(PAGE, next);
      this.grid.querySelector(`th[data-key="${key}"] button`).focus();
    };
    return el("th", { className: kind, "data-key": key, "aria-sort": order }, el("button", { onclick }, title));
  }

  cell(column, row) {
    const { sheet } = this;
    const value = column.values[row];
    const cell = el("td", { className: column.kind, "data-key": column.key });
    if (column === sheet.columns[0] && sheet.depths) {
      cell.style.paddingLeft = `${8 + 14 * Math.min(sheet.depths[row], 24)}px`;
      cell.append(this.fold(row), labelOf(sheet, row));
    } else cell.append(formatted(value, column.kind, isBound(sheet, row, column.key)));
    if (value === 0) cell.classList.add("zero");
    if (column.kind === "share") cell.style.setProperty("--share", `${(100 * value) / largest(column)}%`);
    else if (column.kind === "change" && value) cell.classList.add(Number(value) > 0 ? "up" : "down");
    else if (column.kind === "bytes" && value) cell.title = `${exact(value)} bytes`;
    return cell;
  }

  fold(row) {
    if (!this.sheet.children.has(row)) return el("span", { className: "fold" });
    const onclick = () => {
      if (!this.toggled.delete(row)) this.toggled.add(row);
      this.draw();
    };
    const open = this.isOpen(row) || Boolean(this.state.search);
    return el("button", { className: "fold", "aria-expanded": open, "aria-label": open ? "Fold" : "Unfold", onclick });
  }
}
