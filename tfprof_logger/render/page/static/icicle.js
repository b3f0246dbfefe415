// A tree sheet as an icicle. Plotly gets only the boxes that are wide enough to see, so any size zooms quickly.

const LEVELS = 5;
const NARROWEST = 4; // Pixels.
const HEIGHT = 330;
const TOP_ROW = 30;

// A colour for each box: its branch's hue, fading with depth. If branches are many, their first word picks the hue.
function branchColours(boxes, name, width) {
  const [palette, plain] = [colour("palette").split(/\s+/), colour("scope")];
  const [hues, looks] = [new Map(), new Map()];
  const isTrunk = (box) => !box.level || (box.width > 0.9 * width && boxes.some(({ parent }) => parent === box.id));
  const trunk = new Set(boxes.filter(isTrunk).map(({ id }) => id));
  const many = boxes.filter(({ parent }) => trunk.has(parent)).length > 24;
  return boxes.map((box) => {
    if (trunk.has(box.id) || box.count) return plain;
    const key = many ? name(box).split(/[_/]/)[0] : box.id;
    if (trunk.has(box.parent) && !hues.has(key)) hues.set(key, palette[hues.size % palette.length]);
    const [hue, opacity] = looks.get(box.parent) ?? [hues.get(key), 1];
    looks.set(box.id, [hue, opacity * 0.76]);
    return hue + Math.round(255 * opacity).toString(16);
  });
}

class Icicle {
  // `state.zoomed` holds the name of the box that was zoomed into, so that it survives a reload or another measure.
  constructor(host, sheet, metric, state) {
    Object.assign(this, { sheet: linked(sheet), column: columnOf(sheet, metric), state });
    const tops = sheet.children.get(-1);
    this.root = tops.length === 1 ? tops[0] : -1;
    this.whole = tops.reduce((sum, row) => sum + this.size(row), 0);
    this.crumbs = el("nav", { className: "crumbs", "aria-label": "Zoom" });
    const onClick = ({ points }) => this.clicked(points[0].id);
    this.chart = new Chart(host, (width) => this.figure(width), onClick);
    const empty = el("p", { className: "empty" }, `No ${this.column?.title ?? "cost"} counted.`);
    const frame = el("div", { className: "window", style: `height:${HEIGHT}px` }, this.chart.element);
    const parts = this.whole ? [this.crumbs, frame] : [empty];
    this.element = el("div", { className: "icicle panel" }, parts);
    const zoomed = sheet.columns[0].values.findIndex((name, row) => name === state.zoomed && this.size(row));
    this.focus = zoomed < 0 ? this.root : zoomed;
  }

  size(row) {
    return row < 0 ? this.whole : Number(this.column?.values[row] ?? 0);
  }

  label(row) {
    return row < 0 ? this.sheet.root : labelOf(this.sheet, row);
  }

  under(row) {
    return (this.sheet.children.get(row) ?? []).filter((child) => this.size(child) > 0);
  }

  clicked(id) {
    const row = Number.parseInt(id, 10);
    this.zoom(id === `${this.focus}` && row !== this.root ? this.sheet.parents[row] : row);
    return false; // Plotly's own zoom knows only the boxes that it was given.
  }

  zoom(row) {
    this.focus = row;
    this.state.zoomed = row === this.root ? null : this.sheet.columns[0].values[row];
    this.chart.draw();
  }

  trail() {
    const rows = [this.focus];
    while (rows.at(-1) !== this.root) rows.push(this.sheet.parents[rows.at(-1)]);
    return rows.reverse();
  }

  // The boxes under the focus, level by level. Children that are too narrow share one box, which has a `count`.
  boxes(width) {
    const scale = width / (this.size(this.focus) || 1);
    const boxes = [
      { id: `${this.focus}`, parent: "", row: this.focus, size: this.size(this.focus), left: 0, level: 0 },
    ];
    for (const box of boxes) {
      if (box.level === LEVELS - 1 || box.count) continue;
      const [common, children] = [{ parent: box.id, level: box.level + 1 }, this.under(box.row)];
      const wide = children.filter((row) => this.size(row) * scale >= NARROWEST);
      let left = box.left;
      for (const row of wide) {
        boxes.push({ ...common, id: `${row}`, row, size: this.size(row), left });
        left += this.size(row) * scale;
      }
      const rest = children.reduce((sum, row) => sum + (this.size(row) * scale < NARROWEST ? this.size(row) : 0), 0);
      const count = children.length - wide.length;
      if (rest * scale >= NARROWEST) boxes.push({ ...common, id: `${box.id}+`, row: box.row, count, size: rest, left });
    }
    const own = new Map(boxes.map(({ id, size }) => [id, size]));
    for (const { parent, size } of boxes.slice(1)) own.set(parent, own.get(parent) - size);
    return boxes.map((box) => ({ ...box, own: Math.max(own.get(box.id), 0), width: box.size * scale }));
  }

  figure(width) {
    const { sheet, column } = this;
    const boxes = this.boxes(width);
    const levels = boxes.at(-1).level + 1;
    // Plotly's rows are all of one height. The top one needs little, so most of it is moved out of the window.
    const tall = levels > 1 ? (HEIGHT - TOP_ROW) / (levels - 1) : TOP_ROW;
    Object.assign(this.chart.element.style, { height: `${tall * levels}px`, marginTop: `${TOP_ROW - tall}px` });
    const name = (box) => (box.count ? `${exact(box.count)} smaller` : this.label(box.row));
    const amount = (box) => {
      const bound = box.row < 0 ? sheet.total?.bounds.includes(column.key) : isBound(sheet, box.row, column.key);
      return `${formatted(box.size, column.kind, bound, SHORT)} · ${NUMERIC.share((100 * box.size) / this.whole)}`;
    };
    const fitted = (text, pixels) => {
      const room = Math.floor(pixels / 6.6);
      if (text.length <= room) return literal(text);
      return literal(`${text.slice(0, Math.floor(room / 2) - 1)}…${text.slice(-Math.ceil(room / 2))}`);
    };
    // A narrow box is labelled upwards, which plotly's own labels cannot be.
    const annotations = boxes
      .filter((box) => box.width >= 13)
      .map((box) => {
        const upright = box.width < Math.min(tall, 6.6 * name(box).length + 6);
        const text = fitted(name(box), (upright ? tall : box.width - (box.level ? 0 : 140)) - 6);
        const source = box.level && !box.count && tall > 56 && columnOf(sheet, "source")?.values[box.row];
        const more = box.width < 110 ? [] : [...(source ? [fitted(source, box.width)] : []), literal(amount(box))];
        const second = more
          .map((line) => `${box.level ? "<br>" : " · "}<span style="font-size:11px">${line}</span>`)
          .join("");
        const middle = box.level ? box.level + 0.5 : 1 - TOP_ROW / tall / 2;
        const at = { x: (box.left + box.width / 2) / width, y: 1 - middle / levels, xref: "paper", yref: "paper" };
        return {
          ...at,
          text: text + second,
          textangle: upright ? -90 : 0,
          font: { size: upright ? 11 : 12 },
          xanchor: "center",
          yanchor: "middle",
          showarrow: false,
        };
      });
    const described = columnOf(sheet, "source") ?? columnOf(sheet, "type");
    const detail = (box) => (box.count ? [] : [described?.values[box.row]]);
    const trace = {
      type: "icicle",
      ids: boxes.map(({ id }) => id),
      parents: boxes.map(({ parent }) => parent),
      labels: boxes.map(({ id }) => id),
      values: boxes.map(({ own }) => own),
      hovertext: boxes.map((box) => [name(box), ...detail(box), amount(box)].filter(Boolean).map(literal).join("<br>")),
      marker: { colors: branchColours(boxes, name, width), line: { color: colour("card"), width: 1 } },
      root: { color: colour("scope") },
      leaf: { opacity: 1 },
      tiling: { orientation: "v", pad: 0 },
      pathbar: { visible: false },
      textinfo: "none",
      hoverinfo: "text",
      sort: false,
    };
    const crumb = (row) => el("button", { onclick: () => this.zoom(row) }, this.label(row));
    this.crumbs.replaceChildren(
      ...this.trail().slice(-12).map(crumb),
      el("span", { className: "tally" }, "Click a box to zoom"),
    );
    return { data: [trace], layout: { annotations, margin: { t: 0, r: 0, b: 0, l: 0 } } };
  }
}
