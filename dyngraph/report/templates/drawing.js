// A force layout with the core drawn inwards. It starts from a fixed spiral, so a community always looks the same.
function layOut({ nodes, edges, nCoreShown }) {
  const spots = nodes.map((_, i) => ({ x: Math.sqrt(i + 0.5) * Math.cos(i * 2.4), y: Math.sqrt(i + 0.5) * Math.sin(i * 2.4), degree: 0 }));
  for (const end of edges.flat()) spots[end].degree += 1;
  for (let heat = 1; heat > 0.01; heat *= 0.97) {
    spots.forEach((a, i) => {
      const gravity = i < nCoreShown ? 0.25 : 0.1;
      [a.dx, a.dy] = [-gravity * a.x, -gravity * a.y];
      for (const b of spots) {
        const push = 1 / ((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + 0.01);
        a.dx += (a.x - b.x) * push;
        a.dy += (a.y - b.y) * push;
      }
    });
    for (const [i, k] of edges) {
      const [a, b] = [spots[i], spots[k]], pull = (i < nCoreShown ? 1 : 0.3) / Math.min(a.degree, b.degree);
      const [dx, dy] = [(a.x - b.x) * pull, (a.y - b.y) * pull];
      a.dx -= dx; a.dy -= dy; b.dx += dx; b.dy += dy;
    }
    for (const a of spots) {
      const step = Math.min(1, heat / Math.hypot(a.dx, a.dy));
      a.x += a.dx * step;
      a.y += a.dy * step;
    }
  }
  return spots;
}

// `labels` replace those of the core and the periphery; `pick` is called with the id of a node that is clicked.
function drawCommunity(drawing, { labels, pick } = {}) {
  const { nodes, edges, nCoreShown } = drawing, spots = layOut(drawing), width = 1080, height = nodes.length > 30 ? 560 : 360;
  for (const [axis, size, margin] of [["x", width, nodes.length > 30 ? 120 : 280], ["y", height, 24]]) {
    const values = spots.map((spot) => spot[axis]), least = Math.min(...values), span = Math.max(...values) - least || 1;
    for (const spot of spots) spot[axis] = margin + ((spot[axis] - least) / span) * (size - 2 * margin);
  }
  const colour = (i) => COLOURS[i < nCoreShown ? 0 : 4];
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "A community's core and periphery" },
    ...edges.map(([i, k]) => svg("line", { x1: spots[i].x, y1: spots[i].y, x2: spots[k].x, y2: spots[k].y, stroke: colour(i), opacity: edges.length > 300 ? 0.22 : 0.45 })),
    ...spots.map((spot, i) => svg("circle", { cx: spot.x, cy: spot.y, r: i < nCoreShown ? 6 : 4, fill: colour(i), stroke: "var(--paper)", ...(pick && { cursor: "pointer", onclick: () => pick(nodes[i]) }) }, svg("title", {}, nodes[i]))),
    ...spots.flatMap((spot, i) => nodes.length <= 60 ? [svg("text", { x: spot.x + 8, y: spot.y - 4, style: "fill:var(--ink)" }, nodes[i].slice(0, 24))] : []));
  const amount = (shown, all) => count(all) + (shown < all ? `, of which the ${shown} best connected are drawn` : "");
  return html("figure", {}, picture, legend([
    [labels?.[0] ?? `Core: ${amount(nCoreShown, drawing.nCore)}`, colour(0)],
    [labels?.[1] ?? `Periphery: ${amount(nodes.length - nCoreShown, drawing.nPeriphery)}`, colour(Infinity)],
    ...(drawing.allEdges ? [] : [["Edges are a sample; point at a node for its id", "transparent"]]),
  ]));
}
