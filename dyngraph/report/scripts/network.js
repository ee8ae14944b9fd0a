// A small graph, drawn with its nodes' names.

import { GREY } from "dom";
import { asText } from "figure";

export const MAX_DRAWN_NODES = 300;
const PIXELS_PER_NAME = 7000;

// A force layout. It starts from a fixed spiral, so the same graph always looks the same.
function layOut(nNodes, edges) {
  const spiral = (i) => ({ x: Math.sqrt(i + 0.5) * Math.cos(i * 2.4), y: Math.sqrt(i + 0.5) * Math.sin(i * 2.4) });
  const spots = Array.from({ length: nNodes }, (_, i) => ({ ...spiral(i), dx: 0, dy: 0, degree: 0 }));
  for (const end of edges.flat()) spots[end].degree += 1;
  for (let heat = 1; heat > 0.02; heat *= 0.96) {
    for (const a of spots) {
      a.dx = -0.2 * a.x;
      a.dy = -0.2 * a.y;
      for (const b of spots) {
        const push = 1 / ((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + 0.01);
        a.dx += (a.x - b.x) * push;
        a.dy += (a.y - b.y) * push;
      }
    }
    for (const [i, k] of edges) {
      const [a, b] = [spots[i], spots[k]];
      const pull = 1 / Math.min(a.degree, b.degree);
      const [dx, dy] = [(a.x - b.x) * pull, (a.y - b.y) * pull];
      a.dx -= dx;
      a.dy -= dy;
      b.dx += dx;
      b.dy += dy;
    }
    for (const a of spots) {
      const step = Math.min(1, heat / Math.hypot(a.dx, a.dy));
      a.x += a.dx * step;
      a.y += a.dy * step;
    }
  }
  return spots;
}

// Straight lines between pairs of spots, as one trace.
export const linesBetween = (pairs, width = 1, opacity = 0.35) => ({
  type: "scatter",
  mode: "lines",
  x: pairs.flatMap(([a, b]) => [a.x, b.x, null]),
  y: pairs.flatMap(([a, b]) => [a.y, b.y, null]),
  line: { color: GREY, width },
  opacity,
  hoverinfo: "skip",
  showlegend: false,
});

// Draw in a Figure, whose `onPick` gets a node's `key`. Each node is {key, name, group, colour}, and its group stands in
// the legend. Edges are pairs of places among the nodes. Where names would crowd, the first nodes get theirs.
export function drawNetwork(figure, nodes, edges, note = "") {
  const spots = layOut(nodes.length, edges);
  const height = nodes.length > 25 ? 480 : 320;
  const nNamed = Math.floor(((figure.element.clientWidth || 1000) * height) / PIXELS_PER_NAME);
  const placed = nodes.map((node, at) => ({ ...node, ...spots[at], isNamed: at < nNamed }));
  const groups = [...Map.groupBy(placed, (node) => node.group)].map(([group, members]) => ({
    type: "scatter",
    mode: "markers+text",
    name: asText(group),
    x: members.map((node) => node.x),
    y: members.map((node) => node.y),
    text: members.map((node) => (node.isNamed ? asText(node.name) : "")),
    hovertext: members.map((node) => asText(node.name)),
    customdata: members.map((node) => node.key),
    hoverinfo: "text",
    textposition: "top center",
    cliponaxis: false,
    marker: { color: members[0].colour, size: 11 },
  }));
  const lines = linesBetween(
    edges.map((ends) => ends.map((end) => spots[end])),
    1,
    edges.length > 400 ? 0.25 : 0.5,
  );
  const layout = {
    height,
    showlegend: true,
    xaxis: { visible: false },
    yaxis: { visible: false },
    margin: { l: 30, r: 30, t: 30, b: 8 },
  };
  const unnamed =
    nodes.length > nNamed ? ` There is room for the names of ${nNamed}; point at another for its own.` : "";
  return figure.draw([lines, ...groups], layout, note + unnamed);
}
