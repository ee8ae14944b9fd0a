// One node: the search box, and its path through the communities.

import { byId, COLOURS, GREY, html, joined, plural, refill } from "dom";
import { Figure } from "figure";
import { knownNodes } from "rows";
import { communityLink, windowLink } from "run";
import { Table } from "table";
import { changeView, viewLink } from "view";

const MAX_SUGGESTIONS = 12;
const MAX_LANES = 25;

const path = new Figure("Its communities over time", { id: "path", onPick: (chosen) => changeView(chosen) });
const stays = new Table("Its communities", [], { id: "stays", ifEmpty: "It is in no community in any window." });
byId("node-views").append(path.element, stays.element);

function matching(text) {
  const wanted = text.toLowerCase();
  const found = [...knownNodes.keys()].filter((node) => node.toLowerCase().includes(wanted));
  return found.sort((a, b) => a.length - b.length).slice(0, MAX_SUGGESTIONS);
}

byId("wanted").oninput = ({ target: { value } }) =>
  byId("suggestions").replaceChildren(...matching(value.trim()).map((node) => html("option", { value: node })));
byId("search").onsubmit = (event) => {
  event.preventDefault();
  const text = byId("wanted").value;
  const inOtherCase = matching(text.trim()).find((node) => node.toLowerCase() === text.trim().toLowerCase());
  changeView({ node: knownNodes.has(text) ? text : (inOtherCase ?? text.trim()) });
};

// Rows that differ only in their strength are one stay.
function asStays(rows, role) {
  const all = [];
  for (const { community, first, last } of rows.toSorted((a, b) => a.community - b.community || a.first - b.first)) {
    const before = all.at(-1);
    if (before?.community === community && before.last + 1 === first) before.last = last;
    else all.push({ community, first, last, role });
  }
  return all;
}

function drawPath(run, view, all) {
  const weight = (own) =>
    own.reduce((sum, { first, last, role }) => sum + (last - first + 1) * (role === "core" ? 1000 : 1), 0);
  const byCommunity = [...Map.groupBy(all, ({ community }) => community)];
  const lanes = byCommunity
    .toSorted(([, a], [, b]) => weight(b) - weight(a))
    .slice(0, MAX_LANES)
    .map(([id]) => id)
    .sort((a, b) => a - b);
  const traces = ["periphery", "core"].map((role) => {
    const own = all.filter((stay) => stay.role === role && lanes.includes(stay.community));
    const points = own.flatMap((stay) => run.during(stay).map((window) => ({ window, community: stay.community })));
    return {
      type: "scatter",
      mode: "markers",
      name: role,
      x: points.map(({ window }) => window.x),
      y: points.map(({ community }) => lanes.indexOf(community)),
      hovertext: points.map(({ window, community }) => `${window.label}: ${role} of ${community}`),
      hoverinfo: "text",
      customdata: points.map(({ window, community }) => ({ community, window: window.number })),
      marker: role === "core" ? { color: COLOURS[0], size: 10 } : { color: GREY, size: 5 },
    };
  });
  const yaxis = {
    title: { text: "Community" },
    tickvals: lanes.map((_, at) => at),
    ticktext: lanes,
    range: [lanes.length - 0.5, -0.5],
    zeroline: false,
  };
  const note =
    byCommunity.length > MAX_LANES ? `The ${MAX_LANES} in which it was longest are drawn; the table has all.` : "";
  return path.draw(
    traces,
    (width) => ({
      height: 90 + 17 * lanes.length,
      showlegend: true,
      xaxis: run.axis(width - 60),
      yaxis,
      shapes: run.marks(view.window),
    }),
    note,
  );
}

let shownNode;

export async function showNode(run, view) {
  const { node, window } = view;
  if (node !== shownNode) byId("wanted").value = node ?? "";
  const isSame = node === shownNode;
  shownNode = node;
  byId("node").hidden = node == null;
  if (node == null) return;
  const [cores, peripheries] = await Promise.all(
    ["cores", "peripheries"].map((table) => run.source.rows(table, { node })),
  );
  const all = [...asStays(cores, "core"), ...asStays(peripheries, "periphery")].sort((a, b) => a.first - b.first);
  const now = all.filter(({ first, last }) => first <= window.number && window.number <= last);
  const homes = joined(now.filter(({ role }) => role === "core").map(({ community }) => communityLink(community)));
  const facts = Object.entries(knownNodes.get(node) ?? {})
    .filter(([, value]) => value != null)
    .map(([name, value]) => `${name}: ${value}. `);
  const nAround = now.filter(({ role }) => role === "periphery").length;
  const present = [
    `At ${window.label} it is in `,
    ...(homes.length ? ["the core of ", ...homes] : ["no core"]),
    `, and in the periphery of ${plural(nAround, "community", "communities")}. `,
  ];
  byId("node-title").textContent = `Node ${node}`;
  refill(
    byId("node-story"),
    ...facts,
    ...(all.length ? present : ["No community here has a node with this id. "]),
    viewLink(html("a", {}, "Close"), { node: null }),
  );
  const time = (title, end) => ({
    title,
    value: (stay) => run.label(stay[end]),
    order: (stay) => stay[end],
    show: (stay) => windowLink(run, stay[end]),
    isText: true,
  });
  stays.columns = [
    time("From", "first"),
    time("To", "last"),
    {
      title: "Community",
      value: ({ community }) => community,
      show: ({ community, first }) => communityLink(community, { window: first }),
    },
    { title: "Role", value: ({ role }) => role, isText: true },
  ];
  stays.set(
    all.toSorted((a, b) => (b.role === "core") - (a.role === "core")),
    { keepPage: isSame },
  );
  byId("node-views").hidden = !all.length;
  if (all.length) await drawPath(run, view, all);
}
