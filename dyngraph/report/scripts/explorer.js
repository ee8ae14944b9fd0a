// The explorer: one page for a run's file, for a run that is served, and for a live service.

import { showChanges } from "changes";
import { showCommunity } from "community";
import { byId, html, pageData } from "dom";
import { showFlow, windowsAround } from "flow";
import { showCommunities } from "map";
import { showNode } from "node";
import { askForToken, Refusal } from "requests";
import { embeddedSource, knownNodes, servedSource } from "rows";
import { Run } from "run";
import { showSizes } from "sizes";
import { showStream } from "service";
import { showTime } from "time";
import { changeView, currentView, followView } from "view";

const MODE = byId("about").dataset.mode;
const SECONDS_BETWEEN_POLLS = 1;
const TABLE_NAMES = {
  cores: "communities",
  peripheries: "peripheries",
  edges: "edges",
  measures: "densities and conductances",
  changes: "changes",
  resizes: "growths and contractions",
};

let run = null;
let shown = {};
let isDrawing = false;
let isStale = false;

function showTrouble(text) {
  Object.assign(byId("trouble"), { hidden: !text, textContent: text ?? "" });
}

// A refusal is for the reader to see. Anything else is a fault of the page's own.
function report(error) {
  if (!(error instanceof Refusal)) throw error;
  showTrouble(error.message + (MODE === "live" && !error.status ? " Still trying." : ""));
}

function showAbout(source) {
  const settings = Object.entries(run.settings).map(
    ([name, value]) => name.replaceAll("_", " ") + (value === true ? "" : ` ${value}`),
  );
  byId("about").textContent = [source && `Events from ${source}`, ...settings].filter(Boolean).join(" · ");
  const missing = Object.entries(TABLE_NAMES).filter(([table]) => run.source.heldFrom(table) > run.windows[0].number);
  const parts = missing.map(
    ([table, name]) =>
      `the ${name}${run.source.heldFrom(table) === Infinity ? "" : ` before ${run.label(run.source.heldFrom(table))}`}`,
  );
  const text = `To stay quick, this file leaves out ${parts.join("; ")}. "dyngraph report --serve" shows all of it.`;
  Object.assign(byId("left-out"), { hidden: !missing.length, textContent: text });
  byId("colouring").hidden = !run.attributes.length;
  if (byId("colour").options.length !== run.attributes.length + 1) {
    byId("colour").replaceChildren(
      ...run.attributes.map((name) => html("option", { value: name }, name)),
      html("option", { value: "-" }, "community"),
    );
  }
}

// The address's view, with defaults for what it leaves open. A run opens at its last window that is not nearly empty.
function resolved({ window, community, colour, ...others }) {
  const usual =
    (MODE !== "live" && run.windows.findLast((own) => own.n_core_nodes * 2 >= run.mostCoreNodes)) || run.windows.at(-1);
  return {
    ...others,
    window: run.byNumber.get(Number(window ?? Number.NaN)) ?? usual,
    isFollowing: window == null,
    community: /^-?\d+$/.test(community ?? "") ? Number(community) : null,
    attribute: colour === "-" ? null : run.attributes.includes(colour) ? colour : run.attributes[0],
  };
}

async function drawOnce() {
  const [own, view] = [run, resolved(currentView())];
  byId("explorer").hidden = false;
  byId("colour").value = view.attribute ?? "-";
  const windows = windowsAround(own, view.window);
  const cores = await own.source.rows("cores", { first: windows[0].number, last: windows.at(-1).number });
  showSizes(own, view);
  await Promise.all([
    showCommunities(own, view, cores),
    showFlow(own, view, cores, windows),
    showCommunity(own, view),
    showNode(own, view),
    showChanges(own, view, MODE === "live"),
  ]);
  const opened = ["node", "community"].find((part) => view[part] != null && view[part] !== shown[part]);
  if (opened) byId(opened).scrollIntoView({ block: "nearest" });
  shown = view;
}

// Views that come while one is being drawn are skipped, except for the last.
async function draw() {
  if (!run) return;
  showTime(run, resolved(currentView()));
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  byId("explorer").ariaBusy = "true";
  try {
    while (isStale && run) {
      isStale = false;
      await drawOnce();
      if (MODE === "served") showTrouble(null);
    }
  } catch (error) {
    isStale = true;
    report(error);
  } finally {
    isDrawing = false;
    byId("explorer").ariaBusy = "false";
  }
}

async function load(known, source) {
  await known.update();
  run = known;
  showAbout(source);
  await draw();
}

// Until a window has closed, the service shows its present graph as the only one, which each event may change.
async function followService() {
  for (let before = {}; ; await new Promise((resolve) => setTimeout(resolve, 1000 * SECONDS_BETWEEN_POLLS))) {
    if (document.hidden) continue;
    try {
      const stats = await showStream();
      showTrouble(stats.trouble);
      const isAnew = stats.started !== before.started || !before.windows;
      if (stats.started !== before.started) {
        run = null;
        knownNodes.clear();
        byId("explorer").hidden = true;
        byId("about").textContent = `Events from ${stats.source}`;
      }
      const hasNews =
        !run || isStale || stats.windows !== before.windows || (!stats.windows && stats.applied !== before.applied);
      if (hasNews && stats.applied) await load(isAnew || !run ? new Run(servedSource) : run, stats.source);
      before = stats;
    } catch (error) {
      report(error);
    }
  }
}

const open = () => load(new Run(MODE === "file" ? embeddedSource(pageData()) : servedSource)).catch(report);

byId("colour").onchange = ({ target }) => changeView({ colour: target.value });
askForToken(() => MODE === "served" && open());
followView(draw);
if (MODE === "live") followService();
else open();
