// The communities of one window: as a map, and as a table.

import { byId, CHOSEN, count, GREY, html, percent, plural } from "dom";
import { asText, Figure } from "figure";
import { linesBetween } from "network";
import { commonest, communityLink, coresIn, valueOfNode } from "run";
import { Table } from "table";
import { changeView } from "view";

const MAX_DOTS = 3000; // with more core nodes than this, a community is one disc
const MAX_DISCS = 3000;
const MAX_TIES = 60;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const HEIGHT = 460;

const figure = new Figure("Communities in this window", { id: "map", onPick: (chosen) => changeView(chosen) });
const table = new Table("Communities", [], {
  id: "communities",
  pageSize: 13,
  ifEmpty: "No community in this window.",
});
byId("moment-views").append(figure.element, table.element);

// The strongest ties between communities, by how many edges join their cores.
function ties(edges, cores, centres) {
  const homes = new Map([...cores].flatMap(([community, nodes]) => nodes.map((node) => [node, community])));
  const pairs = edges
    .map(({ u, v }) => [homes.get(u), homes.get(v)].sort())
    .filter(([a, b]) => a !== b && centres.has(a) && centres.has(b));
  const strongest = [...Map.groupBy(pairs, String).values()].sort((a, b) => b.length - a.length).slice(0, MAX_TIES);
  const byWidth = Map.groupBy(strongest, (own) => Math.ceil(5 * Math.sqrt(own.length / strongest[0].length)));
  return [...byWidth].map(([width, all]) =>
    linesBetween(
      all.map(([pair]) => pair.map((id) => centres.get(id))),
      width,
      0.25,
    ),
  );
}

// Each core's nodes in a sunflower's spiral, with equal values together.
function dots(run, { attribute, node: chosen }, communities, spacing, pixels) {
  const all = communities.flatMap(({ id, nodes, centre, colour }) => {
    const sorted = attribute
      ? nodes.toSorted((a, b) => String(valueOfNode(a, attribute)).localeCompare(valueOfNode(b, attribute)))
      : nodes;
    return sorted.map((node, at) => {
      const [radius, angle] = [spacing * Math.sqrt(at + 0.5), at * GOLDEN_ANGLE];
      const value = attribute ? valueOfNode(node, attribute) : null;
      const own = attribute ? run.colourOfValue(attribute, value) : colour;
      return {
        node,
        id,
        value,
        colour: own,
        x: centre.x + radius * Math.cos(angle),
        y: centre.y + radius * Math.sin(angle),
      };
    });
  });
  const groups = [...Map.groupBy(all, (dot) => dot.value)].sort(([a], [b]) =>
    String(a).localeCompare(b, "en", { numeric: true }),
  );
  return groups.map(([value, own]) => ({
    type: "scatter",
    mode: "markers",
    name: asText(value ?? "none"),
    showlegend: Boolean(attribute) && groups.length <= 20,
    x: own.map((dot) => dot.x),
    y: own.map((dot) => dot.y),
    hovertext: own.map((dot) =>
      asText(`${dot.node}${dot.value == null ? "" : ` (${dot.value})`}, in community ${dot.id}`),
    ),
    hoverinfo: "text",
    customdata: own.map((dot) => ({ node: dot.node, community: dot.id })),
    marker: {
      color: own.map((dot) => dot.colour),
      size: own.map((dot) => Math.min(Math.max(1.45 * spacing * pixels, 2), 14) + 6 * (dot.node === chosen)),
      line: { color: CHOSEN, width: own.map((dot) => 3 * (dot.node === chosen)) },
      opacity: 1,
    },
  }));
}

function drawMap(run, view, communities, edges, cores) {
  const shown = communities.slice(0, MAX_DISCS);
  const hasDots =
    view.window.n_core_nodes <= MAX_DOTS && shown.reduce((sum, own) => sum + own.nodes.length, 0) <= 2 * MAX_DOTS;
  const cells = Array.from({ length: Math.max(run.places.nCellsUsed, 1) }, (_, cell) => run.places.centreOf(cell));
  const [xRange, yRange] = ["x", "y"].map((axis) => [
    cells.reduce((least, cell) => Math.min(least, cell[axis]), 0) - 0.6,
    cells.reduce((most, cell) => Math.max(most, cell[axis]), 0) + 0.6,
  ]);
  const width = figure.element.clientWidth || 600;
  const height = Math.min(HEIGHT, width);
  const pixels = Math.min((width - 20) / (xRange[1] - xRange[0]), (height - 16) / (yRange[1] - yRange[0]));
  // The scale changes only when the largest core doubles or halves.
  const spacing = 0.44 / Math.sqrt(2 ** Math.ceil(Math.log2(Math.max(shown[0]?.nodes.length ?? 0, 8))) + 6);
  const radius = ({ nodes }) => spacing * (Math.sqrt(nodes.length) + (hasDots ? 1 : 0));
  const discs = {
    type: "scatter",
    mode: "markers",
    showlegend: false,
    x: shown.map(({ centre }) => centre.x),
    y: shown.map(({ centre }) => centre.y),
    hovertext: shown.map(({ id, nodes }) => `Community ${id}: ${plural(nodes.length, "core node")}`),
    hoverinfo: "text",
    customdata: shown.map(({ id }) => ({ community: id })),
    marker: {
      size: shown.map((own) => Math.max(2 * radius(own) * pixels, 3)),
      color: shown.map(({ colour }) => (hasDots ? `${colour}22` : colour)),
      line: {
        color: shown.map(({ id }) => (id === view.community ? CHOSEN : GREY)),
        width: shown.map(({ id }) => (id === view.community ? 3 : hasDots / 2)),
      },
      opacity: 1,
    },
  };
  const named = pixels > 38 ? shown : [];
  const labels = {
    type: "scatter",
    mode: "text",
    showlegend: false,
    hoverinfo: "skip",
    textposition: "top center",
    cliponaxis: false,
  };
  Object.assign(labels, {
    x: named.map(({ centre }) => centre.x),
    y: named.map((own) => own.centre.y + radius(own)),
    text: named.map(({ id }) => id),
  });
  const centres = new Map(shown.map(({ id, centre }) => [id, centre]));
  const traces = [
    ...ties(edges, cores, centres),
    discs,
    ...(hasDots ? dots(run, view, shown, spacing, pixels) : []),
    labels,
  ];
  const layout = {
    height: height + 40 * Boolean(view.attribute),
    legend: { orientation: "h", y: 0, yanchor: "top", itemsizing: "constant" },
  };
  layout.xaxis = { visible: false, range: xRange };
  layout.yaxis = { visible: false, range: yRange, scaleanchor: "x" };
  const notes = [
    hasDots ? "Each dot is a core node." : "Each disc is a core, with its area by its size.",
    "A community keeps its place for as long as it lives.",
    edges.length && `Lines are the strongest ties between cores, up to ${MAX_TIES}.`,
    communities.length > MAX_DISCS && `Only the ${count(MAX_DISCS)} largest are drawn; the table has all.`,
  ];
  return figure.draw(traces, layout, notes.filter(Boolean).join(" "));
}

function fillTable(attribute, communities, measures) {
  const measure = (title, name, digits) => {
    const value = ({ id }) => (measures.get(id)?.[name] >= 0 ? Number(measures.get(id)[name].toFixed(digits)) : null);
    return { title, value, show: (row) => value(row)?.toLocaleString("en", { minimumFractionDigits: digits }) };
  };
  const top = ({ nodes }) => commonest(nodes, attribute);
  const swatch = (colour) => html("i", { class: "swatch", style: `background:${colour}` });
  table.columns = [
    {
      title: "Community",
      value: ({ id }) => id,
      show: ({ id, colour }) => [swatch(colour), communityLink(id)],
      isText: true,
    },
    { title: "Core", value: ({ nodes }) => nodes.length, show: ({ nodes }) => count(nodes.length) },
    ...(measures.size
      ? [
          measure("Periphery", "periphery", 0),
          measure("Density", "density", 2),
          measure("Conductance", "conductance", 2),
        ]
      : []),
    ...(attribute
      ? [
          { title: "Mostly", value: (row) => top(row).value, isText: true },
          {
            title: "Share",
            value: (row) => top(row).share || null,
            show: (row) => top(row).share > 0 && percent(top(row).share),
          },
        ]
      : []),
  ];
  table.set(communities, { keepPage: true });
}

export async function showCommunities(run, view, coreRows) {
  const { number, n_edges: nEdges } = view.window;
  const within = { first: number, last: number };
  const [measures, edges] = await Promise.all([
    run.source.rows("measures", within),
    nEdges <= 50_000 ? run.source.rows("edges", within) : [],
  ]);
  const cores = coresIn(coreRows, number);
  const communities = [...cores].map(([id, nodes]) => ({
    id,
    nodes,
    centre: run.places.of(id, number),
    colour: run.colourOf(id, nodes, view.attribute),
  }));
  communities.sort((a, b) => b.nodes.length - a.nodes.length || a.id - b.id);
  fillTable(view.attribute, communities, new Map(measures.map((row) => [row.community, row])));
  await drawMap(run, view, communities, edges, cores);
}
