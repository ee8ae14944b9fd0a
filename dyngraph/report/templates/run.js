const windows = data.windows, isLong = data.labels[0].length > 10;
const over = (title, lines) => lineChart({
  title, xTicks: spreadTicks(windows.window, data.labels, isLong ? 2 : 3),
  series: Object.entries(lines).map(([name, y]) => ({ name, x: windows.window, y })),
});
const share = (counts) => counts.map((value, i) => Math.round((1000 * value) / (windows.n_nodes[i] || 1)) / 10);
byId("sizes").append(
  over("The live graph", { Edges: windows.n_edges, Nodes: windows.n_nodes }),
  over("Communities", { Communities: windows.n_communities }),
  over("Coverage, % of nodes", {
    "In a core": share(windows.n_core_nodes),
    "In a core or periphery": share(windows.n_nodes.map((all, i) => all - windows.n_unassigned[i])),
  }));

function flowDiagram() {
  const width = 1080, left = 56, right = 10, first = windows.window[0], nWindows = windows.window.at(-1) + 1 - first;
  const x = (window) => left + ((window - first) / nWindows) * (width - left - right);
  const peak = (lane) => Math.max(...lane.core), largest = Math.max(...data.lanes.map(peak));
  const half = (size) => Math.max(18 * Math.sqrt(size / largest), 1.5), middle = {}, bands = [];
  let bottom = 4;
  for (const lane of data.lanes) {
    const room = Math.max(half(peak(lane)), 6) + 2, y = (middle[lane.id] = bottom + room);
    bottom += 2 * room;
    const edge = (side) => [[lane.window[0], lane.core[0]], ...lane.window.map((w, i) => [w + 0.5, lane.core[i]]), [lane.window.at(-1) + 1, lane.core.at(-1)]]
      .map(([w, size]) => `${x(w).toFixed(1)},${(y + side * half(size)).toFixed(1)}`);
    bands.push(svg("text", { x: left - 8, y: y + 4, "text-anchor": "end" }, lane.id),
      svg("polygon", { class: "lane", id: `lane-${lane.id}`, points: [...edge(-1), ...edge(1).reverse()].join(" "), onclick: () => choose(lane.id, true) },
        svg("title", {}, `Community ${lane.id}: up to ${count(peak(lane))} core nodes`)));
  }
  const links = data.links.map(({ window, kind, community, other }) => {
    const [from, to] = kind === "merge" ? [community, other] : [other, community], reach = Math.min(Math.max(x(first + 0.5) - left, 8), 30);
    const [x0, x1] = kind === "merge" ? [x(window), x(window) + reach] : [x(window) - reach, x(window)], colour = COLOURS[kind === "merge" ? 1 : 2];
    return svg("g", { class: kind }, svg("path", { d: `M${x0},${middle[from]}C${x1},${middle[from]} ${x0},${middle[to]} ${x1},${middle[to]}`, fill: "none", stroke: colour, "stroke-width": 1.6 }),
      svg("circle", { cx: x1, cy: middle[to], r: 2.6, fill: colour }),
      svg("title", {}, kind === "merge" ? `${community} merges into ${other}` : `${community} splits from ${other}`));
  });
  const ticks = spreadTicks(windows.window, data.labels, isLong ? 6 : 9).filter(([window]) => x(window) < width - 110).flatMap(([window, label]) => [
    svg("line", { class: "grid", x1: x(window), x2: x(window), y1: 0, y2: bottom + 4 }),
    svg("text", { x: x(window), y: bottom + 18 }, label)]);
  return html("figure", {}, svg("svg", { viewBox: `0 0 ${width} ${bottom + 24}`, role: "img", "aria-label": "Communities over time" }, ...ticks, ...bands, ...links),
    legend([["Merge", COLOURS[1]], ["Split", COLOURS[2]]]));
}

function choose(id, scroll = false) {
  byId("community").value = id;
  for (const lane of document.querySelectorAll(".lane")) lane.classList.toggle("chosen", lane.id === `lane-${id}`);
  const drawings = data.drawings[id], largest = drawings.reduce((a, b) => (b.nCore > a.nCore ? b : a));
  const show = (drawing) => {
    byId("moments").replaceChildren(...drawings.map((other, i) => html("button", { "aria-pressed": other === drawing, onclick: () => show(other) },
      `${other === largest ? "Largest" : i ? "Last" : "First"}: ${other.label || "window " + other.window}`)));
    byId("drawing").replaceChildren(drawCommunity(drawing));
  };
  show(largest);
  if (scroll) byId("drawing").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

if (data.lanes.length) {
  byId("flow").append(flowDiagram());
  const ids = data.lanes.map((lane) => lane.id).sort((a, b) => a - b), total = (lane) => lane.core.reduce((a, b) => a + b);
  byId("community").append(...ids.map((id) => html("option", { value: id }, `Community ${id}`)));
  byId("community").onchange = (event) => choose(event.target.value);
  choose(data.lanes.reduce((a, b) => (total(b) > total(a) ? b : a)).id);
}
