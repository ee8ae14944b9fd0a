// Charts, drawn by Plotly in the page's colours and at its real width, so that their text is never scaled down.

import { download, html } from "dom";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const LIGHT_COLOURS = { ink: "#1d2733", line: "#dfe4ea", paper: "#ffffff" };
const DARK_COLOURS = { ink: "#e4e9ef", line: "#333d49", paper: "#14191f" };
const CONFIG = { displayModeBar: false, doubleClick: "reset", showTips: false };
const PRINT_WIDTH = 680;

// Plotly reads some tags in its texts, and fills in %{...}. Whatever comes from users' files goes through this first.
export const asText = (value) =>
  String(value).replace(/[&<>%]/g, (mark) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;" })[mark]);

function themed(layout, { ink, line, paper }) {
  const axis = (own) => ({ gridcolor: line, zerolinecolor: line, automargin: true, fixedrange: true, ...own });
  return {
    paper_bgcolor: paper,
    plot_bgcolor: paper,
    font: { family: "system-ui, sans-serif", size: 12, color: ink },
    margin: { l: 8, r: 12, t: 8, b: 8 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    hovermode: "closest",
    dragmode: false,
    height: 260,
    ...layout,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
  };
}

// A captioned chart that can be saved as SVG. Put its `element` in the page, and then call `draw` as often as needed.
// `onPick` gets the `customdata` of a point that is clicked.
export class Figure {
  #plot = html("div", { class: "plot" });
  #note = html("p", { class: "note" });
  #chart = null;
  #width = 0;

  constructor(title, { id, onPick } = {}) {
    this.title = title;
    this.onPick = onPick;
    const save = html(
      "button",
      { class: "tool", onclick: () => this.#save(), "aria-label": `Save ${title} as SVG` },
      "SVG",
    );
    Object.assign(this.#plot, { role: "img", ariaLabel: title });
    this.element = html(
      "figure",
      { id },
      html("figcaption", {}, html("span", {}, title), save),
      this.#plot,
      this.#note,
    );
    DARK.addEventListener("change", () => this.#render());
    addEventListener("beforeprint", () => this.#render(LIGHT_COLOURS, PRINT_WIDTH));
    addEventListener("afterprint", () => this.#render());
    new ResizeObserver(() => this.#plot.clientWidth !== this.#width && this.#render()).observe(this.#plot);
  }

  // `layout` may be a function of the width. `note` says how to read the chart, or what it leaves out.
  draw(traces, layout = {}, note = "") {
    this.#chart = { traces, layout };
    this.#note.textContent = note;
    return this.#render();
  }

  async #render(colours = DARK.matches ? DARK_COLOURS : LIGHT_COLOURS, width = this.#plot.clientWidth) {
    this.#width = this.#plot.clientWidth;
    if (!this.#chart || !this.#width) return;
    const { traces, layout } = this.#chart;
    const isNew = !this.#plot.data;
    const own = typeof layout === "function" ? layout(width) : layout;
    const drawn = Plotly.react(this.#plot, traces, { ...themed(own, colours), width }, CONFIG);
    if (isNew && this.onPick) {
      this.#plot.on("plotly_click", ({ points: [{ customdata }] }) => customdata != null && this.onPick(customdata));
    }
    await drawn;
  }

  async #save() {
    const layout = themed(this.#plot.layout, LIGHT_COLOURS);
    const onPaper = { ...layout, ...themed({}, LIGHT_COLOURS), height: layout.height, margin: layout.margin };
    for (const axis of ["xaxis", "yaxis"]) onPaper[axis] = { ...layout[axis], gridcolor: LIGHT_COLOURS.line };
    const size = { format: "svg", width: layout.width, height: layout.height, imageDataOnly: true };
    download(
      `${this.title}.svg`,
      "image/svg+xml",
      await Plotly.toImage({ data: this.#plot.data, layout: onPaper }, size),
    );
  }
}

// A trace for a line. `name` may be users' text.
export const line = (name, x, y, colour, more = {}) => ({
  type: "scatter",
  mode: x.length < 30 ? "lines+markers" : "lines",
  name: asText(name),
  x,
  y,
  line: { color: colour, width: 2 },
  marker: { size: 5 },
  ...more,
});
