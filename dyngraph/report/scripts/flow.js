// The flow of members between communities, in the windows around the chosen one: an alluvial diagram.

import { byId, CHOSEN, count, plural } from "dom";
import { Figure } from "figure";
import { coresIn } from "run";
import { changeView } from "view";

const MAX_BLOCKS = 30; // in a column
const HALF_BLOCK = 0.08; // of the distance between two columns
const S_CURVE = Array.from({ length: 13 }, (_, step) => [step / 12, (1 - Math.cos((Math.PI * step) / 12)) / 2]);

const figure = new Figure("Flow of members", { id: "flow", onPick: (chosen) => changeView(chosen) });
byId("flow-view").append(figure.element);

// As many as the page's width has room for, and as the browser can go through quickly.
export function windowsAround(run, window) {
  const nColumns = Math.max(
    Math.min(Math.floor(figure.element.clientWidth / 110), Math.floor(400_000 / (window.n_core_nodes + 1))),
    3,
  );
  const start = Math.max(Math.min(window.at - Math.floor(nColumns / 2), run.windows.length - nColumns), 0);
  return run.windows.slice(start, start + nColumns);
}

function linksBetween(before, after) {
  const homes = Map.groupBy(
    before.flatMap((block) => block.nodes.map((node) => ({ node, block }))),
    ({ node }) => node,
  );
  return after.flatMap((to) => {
    const origins = to.nodes.flatMap((node) => homes.get(node) ?? []);
    return [...Map.groupBy(origins, ({ block }) => block)].map(([from, { length }]) => ({ from, to, size: length }));
  });
}

// Each community stands where most of its members came from, so that few ribbons cross.
function stack(blocks, links, gap) {
  for (const link of links.toSorted((a, b) => a.size - b.size)) link.to.pull = link.from.top;
  blocks.sort((a, b) => (a.pull ?? Number.MAX_VALUE) - (b.pull ?? Number.MAX_VALUE) || a.id - b.id);
  let top = 0;
  for (const block of blocks) {
    Object.assign(block, { top, leaving: top, arriving: top });
    top += block.nodes.length + gap;
  }
}

// Where cores overlap, more can leave a block than it holds, and then its ribbons are narrowed to fit.
function ribbons(links) {
  const totals = ["from", "to"].map(
    (end) =>
      new Map(
        [...Map.groupBy(links, (link) => link[end])].map(([block, own]) => [
          block,
          own.reduce((sum, { size }) => sum + size, 0),
        ]),
      ),
  );
  return links
    .toSorted((a, b) => a.from.top - b.from.top || a.to.top - b.to.top)
    .map((link) => {
      const { from, to, size } = link;
      const [out, into] = [from, to].map(
        (block, end) => size * Math.min(block.nodes.length / totals[end].get(block), 1),
      );
      const [left, right] = [from.window.x + HALF_BLOCK, to.window.x - HALF_BLOCK];
      const edge = (start, end) =>
        S_CURVE.map(([across, down]) => [left + (right - left) * across, start + (end - start) * down]);
      const outline = [...edge(from.leaving, to.arriving), ...edge(from.leaving + out, to.arriving + into).reverse()];
      const middle = [(left + right) / 2, (from.leaving + to.arriving) / 2 + (out + into) / 4];
      from.leaving += out;
      to.arriving += into;
      return { ...link, outline, middle };
    });
}

export function showFlow(run, view, coreRows, windows) {
  const gap =
    0.02 * Math.max(...windows.map((window) => window.n_core_nodes / Math.max(window.n_communities / MAX_BLOCKS, 1)));
  const isChosen = (block) => block.id === view.community;
  const columns = [];
  const bands = windows.flatMap((window) => {
    const all = [...coresIn(coreRows, window.number)].map(([id, nodes]) => ({ id, nodes, window }));
    const blocks = all
      .sort((a, b) => isChosen(b) - isChosen(a) || b.nodes.length - a.nodes.length || a.id - b.id)
      .slice(0, MAX_BLOCKS);
    for (const block of blocks) block.colour = run.colourOf(block.id, block.nodes, view.attribute);
    const links = linksBetween(columns.at(-1) ?? [], blocks);
    stack(blocks, links, gap);
    columns.push(blocks);
    return ribbons(links);
  });
  const blocks = columns.flat();
  const opacity = ({ from, to }) => (!blocks.some(isChosen) ? "66" : isChosen(from) || isChosen(to) ? "aa" : "33");
  const fills = [...Map.groupBy(bands, (band) => band.from.colour + opacity(band))].map(([fillcolor, own]) => {
    const points = own.flatMap((band) => [...band.outline, [null, null]]);
    return {
      type: "scatter",
      mode: "none",
      fill: "toself",
      fillcolor,
      x: points.map(([x]) => x),
      y: points.map(([, y]) => y),
      hoverinfo: "skip",
    };
  });
  const hints = { type: "scatter", mode: "markers", name: "ribbons", marker: { opacity: 0 }, hoverinfo: "text" };
  Object.assign(hints, { x: bands.map((band) => band.middle[0]), y: bands.map((band) => band.middle[1]) });
  hints.hovertext = bands.map(
    ({ from, to, size }) => `${plural(size, "node")} from ${from.id} to ${to.id} at ${to.window.label}`,
  );
  const bars = {
    type: "bar",
    x: blocks.map(({ window }) => window.x),
    y: blocks.map(({ nodes }) => nodes.length),
    base: blocks.map(({ top }) => top),
    width: 2 * HALF_BLOCK,
    marker: {
      color: blocks.map(({ colour }) => colour),
      line: { color: CHOSEN, width: blocks.map((block) => 3 * isChosen(block)) },
    },
    hovertext: blocks.map(({ id, nodes, window }) => `Community ${id} at ${window.label}: ${count(nodes.length)}`),
    hoverinfo: "text",
    customdata: blocks.map(({ id, window }) => ({ community: id, window: window.number })),
  };
  const bottom = Math.max(1, ...blocks.map(({ top, nodes }) => top + nodes.length));
  const named = blocks.filter(({ nodes }) => nodes.length > bottom / 30);
  const labels = {
    type: "scatter",
    mode: "text",
    hoverinfo: "skip",
    textposition: "middle right",
    text: named.map(({ id }) => ` ${id}`),
  };
  Object.assign(labels, {
    x: named.map(({ window }) => window.x + HALF_BLOCK),
    y: named.map(({ top, nodes }) => top + nodes.length / 2),
  });
  const layout = (width) => ({
    height: 380,
    barmode: "overlay",
    showlegend: false,
    xaxis: { ...run.axis(width, windows), range: [windows[0].x - 0.45, windows.at(-1).x + 0.45] },
    yaxis: { visible: false, range: [bottom * 1.02, -0.02 * bottom] },
    shapes: run.marks(view.window, windows),
  });
  const cut = windows.some((window) => window.n_communities > MAX_BLOCKS)
    ? ` Each column has its ${MAX_BLOCKS} largest communities.`
    : "";
  const note = `A block is a core, and a ribbon the nodes that two cores share. A dotted line is a pause with no windows.${cut}`;
  return figure.draw([...fills, hints, bars, labels], layout, note);
}
