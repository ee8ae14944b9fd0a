// How well each model did, and how sure the best one's lead is.

import { countColumn, decimalColumn, textColumn, whole, wrappedColumn } from "columns";
import { COLOURS, GREY, html } from "dom";
import { asText, line } from "figure";
import { addFigure, addTable, axis } from "placing";
import { data } from "records";

const { prevalence, compared, titles = [] } = data.accuracy ?? {};
const TITLES = Object.fromEntries(titles);

// A model keeps its colour in every chart and table, whichever others are left out there.
const models = (data.accuracy?.models ?? []).map((model, at) => ({ ...model, colour: COLOURS[at] ?? GREY }));
const [best, ...others] = models;

const MODEL_COLUMN = textColumn(
  "Model",
  (model) => model.name,
  ({ name, colour }) => whole(html("span", {}, html("i", { class: "swatch", style: `background:${colour}` }), name)),
);

const signed = (number) => `${number < 0 ? "" : "+"}${number.toFixed(3)}`;
const leadOver = (model) => best.metrics.pairs[model.name];

function showMetrics() {
  const columns = titles.map(([key, title]) => ({
    title,
    value: ({ metrics }) => metrics[key],
    show: ({ metrics }) =>
      [metrics[key], metrics[`${key}_sd`]].flatMap((number) => number?.toFixed(3) ?? []).join(" ± "),
  }));
  const beside = models
    .filter(({ metrics }) => metrics.random_split)
    .map((model) => ({ ...model, name: `${model.name}, random split`, metrics: model.metrics.random_split }));
  addTable("metrics", "Metrics", [MODEL_COLUMN, ...columns], [...models, ...beside]);
}

function drawLeads(key) {
  const traces = others.map((model) => {
    const { [key]: lead, [`${key}_interval`]: interval } = leadOver(model);
    const error_x = { array: [interval[1] - lead], arrayminus: [lead - interval[0]], color: model.colour };
    return line(model.name, [lead], [asText(model.name)], model.colour, { error_x, marker: { size: 9 } });
  });
  addFigure("lead-charts", `Lead of ${best.name} in ${TITLES[key]}`).draw(traces, {
    height: 60 + 28 * others.length,
    showlegend: false,
    xaxis: { rangemode: "tozero", zerolinecolor: GREY, zerolinewidth: 2 },
    yaxis: { type: "category", range: [others.length - 0.5, -0.5] },
  });
}

function showLeads() {
  const columns = compared.flatMap((key) => {
    const interval = (model) => leadOver(model)[`${key}_interval`];
    return [
      { title: TITLES[key], value: (model) => leadOver(model)[key], show: (model) => signed(leadOver(model)[key]) },
      {
        title: `95% interval of ${TITLES[key]}`,
        value: interval,
        order: (model) => interval(model)[0],
        show: (model) => interval(model).map(signed).join(" to "),
      },
    ];
  });
  const isClear = textColumn("Clear in AUC", (model) => (leadOver(model).auc_interval[0] > 0 ? "yes" : "no"));
  addTable("leads", `Lead of ${best.name}`, [MODEL_COLUMN, isClear, ...columns], others);
  for (const key of compared) drawLeads(key);
}

// `guide` has the heights of the dashed line at the left and at the right.
function drawCurves(key, title, [xTitle, yTitle], guide) {
  const traces = models
    .filter(({ curves }) => curves[key])
    .map(({ name, colour, curves }) => line(name, curves[key].x, curves[key].y, colour));
  if (!traces.length) return;
  const dashed = { type: "line", x0: 0, x1: 1, y0: guide[0], y1: guide[1] };
  addFigure("curves", title).draw(traces, {
    height: 320,
    showlegend: true,
    shapes: [{ ...dashed, line: { color: GREY, width: 1, dash: "dash" } }],
    xaxis: axis(xTitle, { range: [-0.01, 1.01] }),
    yaxis: axis(yTitle, { range: [-0.01, 1.01] }),
  });
}

function showByDegree() {
  const bands = Object.entries(best.metrics.by_degree).map(([band, row]) => ({ band, ...row }));
  if (!bands.length) return;
  const columns = [
    textColumn("Interactions", (row) => row.band),
    countColumn("Proteins", (row) => row.proteins),
    countColumn("Essential", (row) => row.essential),
    decimalColumn("AUC", (row) => row.auc),
    decimalColumn("AP", (row) => row.ap),
  ];
  bands.sort((a, b) => Number.parseInt(a.band, 10) - Number.parseInt(b.band, 10));
  addTable("by-degree", "Accuracy by degree", columns, bands);
}

export function showAccuracy() {
  showMetrics();
  if (others.length) showLeads();
  drawCurves("roc", "ROC", ["False positive rate", "True positive rate"], [0, 1]);
  drawCurves("precision", "Precision and recall", ["Recall", "Precision"], [prevalence, prevalence]);
  drawCurves("calibration", "Calibration, by tenths", ["Mean score", "Share that is essential"], [0, 1]);
  showByDegree();
}

// With no labels to measure by, the references that were left out stand in.
export function showExpectedAccuracy() {
  const columns = [
    wrappedColumn("Left out", (trial) => trial.name),
    decimalColumn("Closeness to the rest", (trial) => trial.closeness, 2),
    decimalColumn("AUC", (trial) => trial.auc),
    decimalColumn("AP", (trial) => trial.ap),
  ];
  addTable("left-out", "References left out", columns, data.expected.left_out);
}
