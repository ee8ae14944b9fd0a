const SAMPLES = 120,
  ROWS = 12,
  samples = [];
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
// Ids and nanoseconds can be too long for a float, and then stay as written.
const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value,
  );

async function request(path, headers = {}) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(path, { headers: { ...headers, ...(token ? { Authorization: `Bearer ${token}` } : {}) } });
  byId("unlock").hidden = reply.status !== 401;
  if (!reply.ok) throw new Error(reply.status === 401 ? "This service needs its token." : (await reply.json()).detail);
  return reply;
}
const get = async (path) => parse(await (await request(path)).text());

let timeUnit = null,
  timeZone = "UTC";
function when(time) {
  const milliseconds = Number(time) * { s: 1e3, ms: 1, us: 1e-3, ns: 1e-6 }[timeUnit ?? "s"];
  // Swedish dates are written as ISO's are.
  const text =
    milliseconds > 3e11 && milliseconds < 4e12
      ? new Date(milliseconds).toLocaleString("sv", { timeZone })
      : String(time);
  return text.replace("T", " ").replace(/(\.000)?Z$/, "");
}

function showStats(stats) {
  const now = performance.now() / 1000,
    before = samples.at(-1),
    { method, ttl, window, time_unit } = stats.settings;
  samples.push({
    ...stats,
    now,
    rate: before ? Math.max(Math.round((stats.events - before.events) / (now - before.now)), 0) : 0,
  });
  samples.splice(0, samples.length - SAMPLES);
  timeUnit = time_unit;
  timeZone = stats.settings.timezone ?? "UTC";
  byId("about").textContent = [
    `Events from ${stats.source}`,
    method,
    ttl && `ttl ${ttl}`,
    window && `window ${window}`,
    stats.time === null ? "no event yet" : `clock at ${when(stats.time)}`,
  ]
    .filter(Boolean)
    .join(" · ");
  const facts = {
    events: stats.events,
    "a second": samples.at(-1).rate,
    "held back": stats.held,
    "dead letters": stats.malformed + stats.late + stats.future + stats.lost,
    "live edges": stats.edges,
    communities: stats.communities,
    windows: stats.windows,
  };
  const unusual = { "out of order": stats.out_of_order, repeated: stats.repeated, undelivered: stats.undelivered };
  Object.assign(facts, Object.fromEntries(Object.entries(unusual).filter(([, value]) => value)));
  byId("facts").replaceChildren(
    ...Object.entries(facts).map(([name, value]) =>
      html("div", {}, html("b", { id: `fact-${name.replaceAll(" ", "-")}` }, count(value)), name),
    ),
  );
  const x = samples.map((sample) => sample.now - now);
  const chart = (title, lines) =>
    lineChart({
      title,
      xTicks: [
        [x[0], `${Math.round(-x[0])} s ago`],
        [0, "now"],
      ].slice(x.length > 1 ? 0 : 1),
      series: Object.entries(lines).map(([name, key]) => ({ name, x, y: samples.map((sample) => sample[key]) })),
    });
  byId("charts").replaceChildren(
    chart("Events a second", { Accepted: "rate" }),
    chart("The live graph", { Edges: "edges", Nodes: "nodes" }),
    chart("Communities", { Communities: "communities" }),
  );
}

const link = (kind, id, label = id) => html("a", { href: "#look", onclick: () => lookUp(kind, id) }, label);
const cell = (...children) => html("td", { class: "text" }, ...children);
const listed = (items, separator) => items.flatMap((item, i) => (i ? [separator, item] : [item]));

function showCommunities(communities) {
  if (byId("communities").querySelector("a:hover, a:focus-visible")) return; // or a link would move from under a click
  byId("communities").replaceChildren(
    ...communities.map(({ id, n_core, n_periphery, core }) =>
      html(
        "tr",
        {},
        cell(link("community", id)),
        html("td", {}, count(n_core)),
        html("td", {}, count(n_periphery)),
        cell(
          ...listed(
            core.map((node) => link("node", node, String(node).slice(0, 12))),
            ", ",
          ),
        ),
      ),
    ),
  );
}

function showWindow({ start, churn, changes }) {
  const kinds = Object.groupBy(changes, (change) => change.kind);
  const summary = Object.entries(kinds).map(([kind, all]) =>
    html(
      "span",
      {
        title: all
          .slice(0, 40)
          .map((c) => c.community + (c.other ? ` (${c.other})` : ""))
          .join(", "),
      },
      `${count(all.length)} ${kind}${all.length > 1 ? "s" : ""}`,
    ),
  );
  byId("changes").prepend(
    html(
      "tr",
      {},
      html("td", { style: "text-align:left" }, when(start)),
      html("td", {}, `${Math.round(100 * churn)}%`),
      cell(...(summary.length ? listed(summary, ", ") : ["no change"])),
    ),
  );
  byId("changes").children[ROWS]?.remove();
}

async function lookUp(kind, id) {
  [byId("kind").value, byId("wanted").value] = [kind, id];
  try {
    const found = await get(`${kind === "node" ? "nodes" : "communities"}/${encodeURIComponent(id)}?members=0`);
    const drawing = await get(`drawing?${kind}=${encodeURIComponent(id)}`),
      pick = (node) => lookUp("node", node);
    if (kind === "node") {
      const roles = Object.entries(found.memberships),
        shown = drawing.nodes.length - 1;
      byId("found").replaceChildren(
        html("b", {}, `Node ${id}`),
        roles.length ? "is in" : "is in no community",
        ...roles
          .slice(0, 30)
          .map(([community, role]) =>
            html("button", { onclick: () => lookUp("community", community) }, `${community}: ${role}`),
          ),
        roles.length > 30 ? `and ${count(roles.length - 30)} more` : "",
      );
      const labels = [
        "The node",
        `Neighbours: ${count(found.degree)}${shown < found.degree ? `, of which the ${shown} closest are drawn` : ""}`,
      ];
      byId("drawing").replaceChildren(drawCommunity({ ...drawing, nCoreShown: 1 }, { labels, pick }));
    } else {
      byId("found").replaceChildren(html("b", {}, `Community ${id}`));
      byId("drawing").replaceChildren(drawCommunity(drawing, { pick }));
    }
  } catch (error) {
    byId("found").replaceChildren(
      error.message.startsWith("[object") ? "A community's id is a whole number." : error.message,
    );
    byId("drawing").replaceChildren();
  }
}

async function watchStats() {
  for (; ; await pause(1)) {
    if (document.hidden) continue;
    let trouble;
    try {
      const stats = await get("stats");
      showStats(stats);
      showCommunities(await get(`communities?limit=${ROWS}&members=4`));
      trouble = stats.trouble;
    } catch (error) {
      trouble = error instanceof TypeError ? "The service cannot be reached; still trying." : error.message;
    }
    Object.assign(byId("trouble"), { hidden: !trouble, textContent: trouble });
  }
}

// EventSource cannot send a token, so the feed is read by hand.
async function watchChanges() {
  for (let headers = {}; ; await pause(1)) {
    try {
      const reader = (await request(`changes?last=${ROWS}`, headers)).body
        .pipeThrough(new TextDecoderStream())
        .getReader();
      for (let rest = "", piece; !(piece = await reader.read()).done; ) {
        const events = (rest + piece.value).split("\n\n");
        rest = events.pop();
        for (const [, id, item] of events
          .slice(-ROWS)
          .map((text) => text.match(/^id: (\d+)\ndata: (.*)/s))
          .filter(Boolean)) {
          headers = { "Last-Event-ID": id };
          showWindow(parse(item));
        }
      }
    } catch {
      /* watchStats shows why */
    }
  }
}

byId("look").onsubmit = () => (lookUp(byId("kind").value, byId("wanted").value), false);
byId("unlock").onsubmit = () => (sessionStorage.setItem("token", byId("token").value.trim()), false);
watchStats();
watchChanges();
