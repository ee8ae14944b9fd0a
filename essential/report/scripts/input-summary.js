// What the inputs hold: how well each file fits the proteins, and the steps of the dynamic network.

import { countColumn, decimalColumn, shareColumn, wrappedColumn } from "columns";
import { COLOURS } from "dom";
import { line } from "figure";
import { addFigure, addTable, axis } from "placing";
import { data } from "records";

export function showCoverage() {
  const columns = [
    wrappedColumn("File", (file) => file.name),
    countColumn("Proteins covered", (file) => file.n_covered),
    shareColumn("Share", (file) => file.n_covered / file.n_proteins),
    countColumn("Other ids", (file) => file.n_outside),
    countColumn("Ambiguous ids", (file) => file.ambiguous.length),
  ];
  addTable("coverage", "Input coverage", columns, data.coverage);
  const aucs = Object.entries(data.accuracy?.models[0].metrics.coverage_auc ?? {});
  const input = wrappedColumn("Input", ([name]) => name);
  const auc = decimalColumn("AUC of coverage alone", ([, value]) => value);
  if (aucs.length) addTable("coverage-auc", "AUC of coverage", [input, auc], aucs);
}

export function showSteps() {
  const { t, nodes, edges, births, deaths } = data.steps;
  const charts = { Alive: { Interactions: edges, Proteins: nodes }, Changes: { Births: births, Deaths: deaths } };
  for (const [title, series] of Object.entries(charts)) {
    const traces = Object.entries(series).map(([name, y], at) => line(name, t, y, COLOURS[at]));
    addFigure("steps", title).draw(traces, { xaxis: axis("Step"), yaxis: { rangemode: "tozero" } });
  }
}
