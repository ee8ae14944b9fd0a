// The run's sizes over time, and those of the chosen window.

import { byId, COLOURS, count, html, percent } from "dom";
import { Figure, line } from "figure";
import { changeView } from "view";

const MAX_POINTS = 2000;
const ofNodes = (number, window) => (100 * number) / (window.n_nodes || 1);
const CHARTS = {
  "The live graph": { Edges: (window) => window.n_edges, Nodes: (window) => window.n_nodes },
  Communities: { Communities: (window) => window.n_communities },
  "Coverage and churn, %": {
    "Nodes in a core": (window) => ofNodes(window.n_core_nodes, window),
    Churn: (window) => 100 * window.churn,
  },
};
const figures = Object.keys(CHARTS).map((title) => new Figure(title, { onPick: (window) => changeView({ window }) }));
byId("sizes").append(...figures.map((figure) => figure.element));

export const fact = (name, value) =>
  html("div", {}, html("b", { id: `fact-${name.replaceAll(" ", "-")}` }, value), name);

export function showSizes(run, { window }) {
  const counts = {
    nodes: window.n_nodes,
    edges: window.n_edges,
    communities: window.n_communities,
    "nodes in none": window.n_unassigned,
  };
  byId("facts").replaceChildren(
    ...Object.entries(counts).map(([name, value]) => fact(name, count(value))),
    fact("churn", percent(window.churn)),
  );
  const step = Math.ceil(run.windows.length / MAX_POINTS);
  const windows = run.windows.filter(({ at }) => at % step === 0);
  for (const figure of figures) {
    const traces = Object.entries(CHARTS[figure.title]).map(([name, value], at) => {
      const { x, y, ...more } = run.points(value, windows);
      return line(name, x, y, COLOURS[at], { ...more, hoverinfo: "text+y" });
    });
    const layout = (width) => ({
      height: 210,
      showlegend: true,
      xaxis: run.axis(width - 40),
      yaxis: { rangemode: "tozero" },
      shapes: run.marks(window),
    });
    figure.draw(traces, layout, step > 1 ? `One window in ${step} is drawn.` : "");
  }
}
