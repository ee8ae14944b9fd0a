const diagonal = { x: [0, 1], y: [0, 1] },
  curves = data.curves;
if (curves)
  byId("curves").append(
    lineChart({
      title: "ROC",
      series: curves.roc,
      unit: true,
      guide: diagonal,
      xTitle: "False positive rate",
      yTitle: "True positive rate",
    }),
    lineChart({
      title: "Precision and recall",
      series: curves.precision,
      unit: true,
      xTitle: "Recall",
      yTitle: "Precision",
      guide: { x: [0, 1], y: [data.prevalence, data.prevalence] },
    }),
  );
if (curves?.calibration.length) {
  byId("curves").append(
    lineChart({
      title: "Calibration, by tenths",
      series: curves.calibration,
      unit: true,
      guide: diagonal,
      dots: true,
      xTitle: "Mean score",
      yTitle: "Share that is essential",
    }),
  );
}

for (const cell of document.querySelectorAll("#versus [data-model]")) {
  const { model, metric } = cell.dataset,
    [low, high] = data.versus[model][`${metric}_interval`];
  const ends = [0, ...Object.values(data.versus).flatMap((row) => row[`${metric}_interval`])],
    least = Math.min(...ends);
  const x = (value) => 5 + (140 * (value - least)) / (Math.max(...ends) - least || 1),
    colour = COLOURS[high < 0 ? 1 : low > 0 ? 2 : 7];
  cell.append(
    svg(
      "svg",
      { viewBox: "0 0 150 22" },
      svg("line", { x1: x(0), x2: x(0), y1: 0, y2: 22, stroke: "#999" }),
      svg("line", { x1: x(low), x2: x(high), y1: 11, y2: 11, stroke: colour, "stroke-width": 2 }),
      svg("circle", { cx: x(data.versus[model][metric]), cy: 11, r: 3.5, fill: colour }),
    ),
  );
}

if (data.steps) {
  const { t, nodes, edges, births, deaths } = data.steps;
  const over = (title, lines) =>
    lineChart({
      title,
      xTitle: "Step",
      xTicks: spreadTicks(t, t, 12),
      series: Object.entries(lines).map(([name, y]) => ({ name, x: t, y })),
    });
  byId("steps").append(
    over("Alive", { Interactions: edges, Proteins: nodes }),
    over("Changes", { Births: births, Deaths: deaths }),
  );
  byId("steps").style.maxWidth = "900px";
}

const PAGE = 15,
  LABELS = { "-1": "none", 0: "non-essential", 1: "essential" };
const groups = {
  Candidates: (i) => data.calls[i] && data.labels[i] !== 1,
  "Unlabelled proteins": (i) => data.labels[i] < 0,
  "Labelled proteins": (i) => data.labels[i] >= 0,
};
const rank = [];
data.order.forEach((protein, place) => (rank[protein] = place + 1));
const haystack = data.proteins.map((name, i) =>
  [name, data.names[i], data.descriptions[i], ...data.terms[i].map((term) => data.termNames[term])]
    .join("\n")
    .toLowerCase(),
);
let group = Object.keys(groups).find((name) => data.order.some(groups[name])),
  first = 0;

function row(i) {
  const cell = (...children) => html("td", { class: "text" }, ...children),
    small = (text) => html("div", {}, html("small", {}, text));
  const more = (shown, all) => (all > shown ? ` and ${count(all - shown)} more` : "");
  const names = data.neighbours[i].map((other) => data.names[other] || data.proteins[other]);
  const communities = data.communities[i].map((core) => {
    const [step, id, size, essential] = data.cores[core];
    return small(
      `No. ${id}${data.steps ? " at step " + step : ""}: ${essential - (data.labels[i] === 1)} of ${size - 1} others essential`,
    );
  });
  return html(
    "tr",
    {},
    html("td", {}, count(rank[i])),
    cell(html("b", {}, data.proteins[i]), ` ${data.names[i]}`, small(data.descriptions[i])),
    html("td", {}, data.scores[i].toFixed(3)),
    html("td", { style: "text-align:left" }, LABELS[data.labels[i]]),
    ...(data.reasons ? [html("td", { style: "text-align:left" }, ...data.reasons[i].split("; ").map(small))] : []),
    ...(data.hasNeighbours
      ? [
          cell(
            data.degree[i] ? `${count(data.nEssential[i])} of ${count(data.degree[i])}` : "no interactions",
            small(names.join(", ") + more(names.length, data.nEssential[i])),
          ),
          html(
            "td",
            { style: "text-align:left" },
            data.nCommunities[i] ? `in ${count(data.nCommunities[i])}` : "none",
            ...communities,
          ),
        ]
      : []),
    ...(data.termNames.length ? [cell(small(data.terms[i].map((term) => data.termNames[term]).join("; ")))] : []),
  );
}

function showRanking(start = 0, searched = false) {
  const query = byId("search").value.trim().toLowerCase(),
    isExact = (i) => query !== "" && [data.proteins[i], data.names[i]].some((name) => name.toLowerCase() === query);
  const found = data.order.filter((i) => haystack[i].includes(query)).sort((a, b) => isExact(b) - isExact(a));
  if (searched && found.length && (isExact(found[0]) || !found.some(groups[group])))
    group = Object.keys(groups).find((name) => groups[name](found[0]));
  const rows = found.filter(groups[group]);
  first = start;
  byId("tabs").replaceChildren(
    ...Object.entries(groups).map(([name, belongs]) =>
      html(
        "button",
        {
          "aria-pressed": name === group,
          onclick: () => {
            group = name;
            showRanking();
          },
        },
        `${name} (${count(found.filter(belongs).length)})`,
      ),
    ),
  );
  byId("ranking").replaceChildren(...rows.slice(first, first + PAGE).map(row));
  byId("shown").textContent = rows.length
    ? `${count(first + 1)} to ${count(Math.min(first + PAGE, rows.length))} of ${count(rows.length)}`
    : "None";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= rows.length;
}
byId("search").oninput = () => showRanking(0, true);
byId("previous").onclick = () => showRanking(first - PAGE);
byId("next").onclick = () => showRanking(first + PAGE);
showRanking();
