// One community: its life, all its members in the chosen window, and the edges among them.

import { byId, count, html, percent, plural, refill } from "dom";
import { Figure, line } from "figure";
import { drawNetwork, MAX_DRAWN_NODES } from "network";
import { communityLink, nodeLink, valueOfNode, windowLink } from "run";
import { Table } from "table";
import { changeView, viewLink } from "view";

const life = new Figure("Its core over time", { id: "life", onPick: (window) => changeView({ window }) });
const drawing = new Figure("Its core's edges", { id: "drawing", onPick: (node) => changeView({ node }) });
const members = new Table("Members", [], { id: "members", ifEmpty: "It has no members in this window." });
byId("community-views").append(html("div", {}, members.element, life.element), drawing.element);

const MAX_TOLD = 12; // changes in its story

// Its changes, and those of others that name it, as sentences.
function story(run, id) {
  const own = run.changes.filter(({ community, other }) => community === id || other === id);
  const sentence = ({ kind, community, other, first }) => {
    const relative = community === id ? other : community;
    const link =
      relative > 0 && communityLink(relative, { window: kind === "merge" && community !== id ? first - 1 : first });
    const words =
      community === id
        ? {
            birth: ["Born"],
            split: ["Split from ", link],
            resurgence: ["Came back"],
            merge: ["Merged into ", link],
            death: ["Gone"],
          }
        : { split: [link, " split off"], resurgence: [link, " split off"], merge: [link, " merged in"] };
    return [...words[kind], " at ", windowLink(run, first), ". "];
  };
  const all = viewLink(html("a", {}, `The table of changes has all ${count(own.length)}.`), { scope: "community" });
  return [...own.slice(0, MAX_TOLD).flatMap(sentence), own.length > MAX_TOLD && all];
}

function drawCore(run, view, nodes, edgeRows) {
  const degrees = new Map(nodes.map((node) => [node, 0]));
  const inside = edgeRows.filter(({ u, v }) => degrees.has(u) && degrees.has(v));
  for (const node of inside.flatMap(({ u, v }) => [u, v])) degrees.set(node, degrees.get(node) + 1);
  const shown = nodes
    .toSorted((a, b) => (b === view.node) - (a === view.node) || degrees.get(b) - degrees.get(a))
    .slice(0, MAX_DRAWN_NODES);
  const places = new Map(shown.map((node, at) => [node, at]));
  const described = shown.map((node) => {
    const value = valueOfNode(node, view.attribute);
    const colour = view.attribute ? run.colourOfValue(view.attribute, value) : run.colourOf(view.community);
    return { key: node, name: node, group: view.attribute ? (value ?? "none") : "Core", colour };
  });
  const edges = inside.map(({ u, v }) => [places.get(u), places.get(v)]).filter((ends) => !ends.includes(undefined));
  const note =
    nodes.length > shown.length
      ? `The ${shown.length} best connected of ${count(nodes.length)} are drawn; the table has all.`
      : "";
  return drawNetwork(drawing, described, edges, note);
}

function fillMembers(run, now, before, periphery) {
  const [isNow, wasBefore] = [now, before].map((rows) => new Set(rows.map(({ node }) => node)));
  const around = new Set(periphery.map(({ node }) => node));
  const rows = [
    ...now.map((row) => ({ ...row, role: "core", change: wasBefore.has(row.node) ? null : "joined" })),
    ...before.filter(({ node }) => !isNow.has(node) && !around.has(node)).map(({ node }) => ({ node, change: "left" })),
    ...periphery.map(({ node }) => ({ node, role: "periphery", change: wasBefore.has(node) ? "left the core" : null })),
  ];
  const strength = {
    title: "Strength",
    value: (row) => (row.strength == null ? null : Number(row.strength.toFixed(2))),
    show: (row) => row.strength != null && percent(row.strength),
  };
  members.columns = [
    { title: "Node", value: ({ node }) => node, show: ({ node }) => nodeLink(node), isText: true },
    { title: "Role", value: ({ role }) => role, isText: true },
    { title: "Change", value: ({ change }) => change, isText: true },
    ...(now[0]?.strength == null ? [] : [strength]),
    ...run.attributes.map((name) => ({ title: name, value: ({ node }) => valueOfNode(node, name), isText: true })),
  ];
  return rows;
}

let shownId = null;

export async function showCommunity(run, view) {
  const { community: id, window } = view;
  byId("community").hidden = id == null;
  if (id == null) return;
  const within = { first: window.number, last: window.number, community: id };
  const [cores, periphery, edges] = await Promise.all([
    run.source.rows("cores", { community: id }),
    run.source.rows("peripheries", within),
    run.source.rows("edges", within),
  ]);
  const holding = (number) => cores.filter(({ first, last }) => first <= number && number <= last);
  const now = holding(window.number);
  const steps = new Map(); // how its size changes, by window
  for (const { first, last } of cores) {
    steps.set(first, (steps.get(first) ?? 0) + 1).set(last + 1, (steps.get(last + 1) ?? 0) - 1);
  }
  let size = 0;
  const sizes = run.windows.map(({ number }) => {
    size += steps.get(number) ?? 0;
    return size;
  });
  const state = now.length ? `${plural(now.length, "core node")} at ${window.label}` : `not there at ${window.label}`;
  byId("community-title").textContent = `Community ${id}: ${cores.length ? state : "no window here has it"}`;
  const peak = run.windows[sizes.indexOf(sizes.reduce((a, b) => Math.max(a, b)))];
  const close = viewLink(html("a", {}, "Close"), { community: null, scope: null });
  refill(
    byId("community-story"),
    ...story(run, id),
    ...(cores.length ? [" Largest at ", windowLink(run, peak.number), ". "] : []),
    close,
  );
  members.set(fillMembers(run, now, holding(window.number - 1), periphery), { keepPage: id === shownId });
  shownId = id;
  const { x, y, ...more } = run.points(({ at }) => sizes[at] || null);
  const trace = line("Core nodes", x, y, run.colourOf(id), { ...more, mode: "lines+markers", hoverinfo: "text+y" });
  life.draw([trace], (width) => ({
    height: 170,
    xaxis: run.axis(width),
    yaxis: { rangemode: "tozero" },
    shapes: run.marks(window),
  }));
  drawing.element.hidden = !now.length || window.number < run.source.heldFrom("edges");
  if (!drawing.element.hidden)
    await drawCore(
      run,
      view,
      now.map(({ node }) => node),
      edges,
    );
}
