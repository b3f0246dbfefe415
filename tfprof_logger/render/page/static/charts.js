// The frame that all charts share, the memory curve and the roofline.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Escapes text for Plotly, which reads a few HTML tags in it.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// A Plotly chart of what `figure` returns. It calls that again when the theme or the width changes.
class Chart {
  constructor(host, figure, onClick) {
    Object.assign(this, { host, figure, onClick, element: el("div", { className: "plot" }), width: 0 });
    this.element.redraw = () => this.draw();
    new ResizeObserver(() => {
      if (!this.element.isConnected) globalThis.Plotly?.purge(this.element);
      else if (this.element.clientWidth !== this.width) this.draw();
    }).observe(this.element);
  }

  async draw() {
    const { element } = this;
    this.width = element.clientWidth;
    await this.host.plotly();
    if (!element.clientWidth) return;
    const { data, layout } = this.figure(element.clientWidth);
    const font = { family: getComputedStyle(element).fontFamily, size: 12, color: colour("text") };
    const axis = { gridcolor: colour("line"), linecolor: colour("line"), zeroline: false, automargin: true };
    const look = {
      font,
      width: element.clientWidth,
      height: element.clientHeight,
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      margin: { t: 16, r: 16, b: 8, l: 8 },
      showlegend: false,
      hovermode: "closest",
      hoverlabel: { font, align: "left", bgcolor: colour("card"), bordercolor: colour("faint") },
      ...layout,
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    };
    await Plotly.react(element, data, look, { displayModeBar: false });
    element.removeAllListeners("plotly_icicleclick");
    if (this.onClick) element.on("plotly_icicleclick", this.onClick);
  }
}

function memoryChart(host, { places, bytes, ops, peak, bound }) {
  const power = Math.min(Math.max(Math.floor(Math.log2(Number(bytes[peak]) || 1) / 10), 0), 4);
  const y = bytes.map((value) => Number(value) / 1024 ** power);
  const text = ops.map(literal);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  const hovertemplate = `%{text}<br>%{y:,.4~r} ${unit} live<extra></extra>`;
  const curve = { x: places, y, text, hovertemplate, mode: "lines", fill: "tozeroy" };
  const label = { x: places[peak], y: y[peak], text: `Peak ${formatted(bytes[peak], "bytes", bound)}` };
  const arrow = { ax: peak < y.length / 2 ? 70 : -70, ay: -14, arrowwidth: 1 };
  return new Chart(host, () => ({
    data: [{ ...curve, fillcolor: colour("bar"), line: { color: colour("blue"), width: 1.5 } }],
    layout: {
      hovermode: "x",
      xaxis: { title: { text: "Ops, in execution order" }, showgrid: false },
      yaxis: { title: { text: `Live activations (${unit})` }, range: [0, 1.15 * y[peak] || 1] },
      annotations: [{ ...label, ...arrow, arrowcolor: colour("faint") }],
    },
  }));
}

function rooflineChart(host, sheet) {
  const { roof } = sheet;
  const keys = ["name", "intensity", "gflops_per_second", "share"];
  const columns = keys.map((key) => columnOf(sheet, key)?.values ?? []);
  const [, intensities, rates, shares] = columns;
  // Layers that take next to no time would only stretch the axes.
  const isDrawn = (_, row) => intensities[row] && rates[row] && shares[row] >= 0.1;
  const [names, intensity, rate, share] = columns.map((values) => values.filter(isDrawn));
  if (!rate.length) return null;
  const x = [...intensity, ...(roof ? [roof.rate / roof.bandwidth] : [])];
  const ends = [x.reduce((a, b) => Math.min(a, b)) / 2, x.reduce((a, b) => Math.max(a, b)) * 2];
  const corners = roof ? [ends[0], x.at(-1), ends[1]] : [];
  const heights = corners.map((at) => Math.min(roof.rate, at * roof.bandwidth));
  const points = {
    x: intensity,
    y: rate,
    text: names.map(literal),
    customdata: share,
    mode: "markers",
    hovertemplate:
      "%{text}<br>%{y:,.3~r} GFLOP/s at %{x:,.3~r} FLOPs a byte<br>%{customdata:.1f}% of the time<extra></extra>",
  };
  const size = share.map((part) => 6 + 3.5 * Math.sqrt(part));
  const text = roof && `Peaks: ${ONE_PLACE.format(roof.rate)} GFLOP/s, ${ONE_PLACE.format(roof.bandwidth)} GB/s`;
  const label = roof && {
    x: 0,
    xref: "paper",
    y: Math.log10(roof.rate),
    text,
    xanchor: "left",
    yanchor: "bottom",
    showarrow: false,
  };
  return new Chart(host, () => ({
    data: [
      { x: corners, y: heights, mode: "lines", hoverinfo: "skip", line: { color: colour("accent"), width: 2 } },
      { ...points, marker: { size, color: colour("blue"), opacity: 0.65, line: { color: colour("card"), width: 1 } } },
    ],
    layout: {
      xaxis: { type: "log", dtick: 1, title: { text: "Arithmetic intensity (FLOPs a byte)" } },
      yaxis: { type: "log", dtick: "D2", tickformat: ",~r", title: { text: "Achieved GFLOP/s" } },
      annotations: roof ? [label] : [],
    },
  }));
}
