// Ranks and accuracy along the windows of a stream.

import { countColumn, decimalColumn, textColumn } from "columns";
import { openProtein } from "detail-links";
import { COLOURS } from "dom";
import { line } from "figure";
import { addFigure, addTable, axis } from "placing";
import { data, proteins, windows } from "records";

const N_FOLLOWED = 6;

// Each window that has a ranking, with each protein's rank in it; 0 stands for an absent one.
const rankedWindows = windows
  .filter((row) => row.ranking)
  .map((row) => {
    const ranks = new Uint32Array(proteins.length);
    for (const [place, at] of row.ranking.entries()) ranks[at] = place + 1;
    return { ...row, ranks };
  });

const percentile = (row, { at }) => (row.ranks[at] ? 100 - (100 * row.ranks[at]) / row.proteins : null);
const startsOf = (rows) => rows.map((row) => row.start);
const windowAxis = (rows) => axis("Window's start", { type: "category", categoryarray: startsOf(rows), nticks: 6 });

const WINDOW_COLUMNS = [
  countColumn("Window", (row) => row.window),
  textColumn("Start", (row) => row.start),
  countColumn("Proteins", (row) => row.proteins),
];
export const RANK_COLUMNS = [...WINDOW_COLUMNS, countColumn("Rank", (row) => row.rank)];

export const ranksOf = ({ at }) =>
  rankedWindows.filter((row) => row.ranks[at]).map((row) => ({ ...row, rank: row.ranks[at] }));

export function drawRanks(figure, followed) {
  const x = startsOf(rankedWindows);
  const traces = followed.map((protein, at) => {
    const y = rankedWindows.map((row) => percentile(row, protein));
    return line(protein.usualName, x, y, COLOURS[at], { mode: "lines+markers", customdata: x.map(() => protein.id) });
  });
  figure.draw(traces, { showlegend: true, height: 300, xaxis: windowAxis(rankedWindows), yaxis: axis("Percentile") });
}

function riseOf(protein) {
  const first = rankedWindows.find((row) => row.ranks[protein.at]);
  return percentile(rankedWindows.at(-1), protein) - percentile(first, protein);
}

function drawMeasures(title, titles) {
  const traces = Object.entries(titles).map(([key, name], at) =>
    line(name, data.windows.start, data.windows[key], COLOURS[at]),
  );
  addFigure("moves", title).draw(traces, { xaxis: windowAxis(windows) });
}

export function showRankMoves() {
  const ranked = proteins.filter((protein) => protein.rank);
  const rises = ranked.map(riseOf);
  const byRise = ranked.toSorted((a, b) => rises[b.at] - rises[a.at]);
  const charts = {
    "The best at the end": ranked,
    "Rose most": byRise.filter(({ at }) => rises[at] > 0),
    "Fell most": byRise.filter(({ at }) => rises[at] < 0).reverse(),
  };
  for (const [title, followed] of Object.entries(charts)) {
    if (followed.length) drawRanks(addFigure("moves", title, { onPick: openProtein }), followed.slice(0, N_FOLLOWED));
  }
  drawMeasures("Held-out accuracy", { auc: "AUC", ap: "AP" });
  drawMeasures("The network", { interactions: "Interactions", proteins: "Proteins" });
  const measures = [
    countColumn("Interactions", (row) => row.interactions),
    decimalColumn("AUC", (row) => row.auc),
    decimalColumn("AP", (row) => row.ap),
  ];
  addTable("windows", "Windows", [...WINDOW_COLUMNS, ...measures], windows, 8);
}
