// What the explorer knows of a run: its windows, its births and deaths, and each community's place on the map.

import { CHOSEN, COLOURS, GREY, html } from "dom";
import { Places } from "places";
import { knownNodes } from "rows";
import { viewLink } from "view";

const PAUSE_WIDTH = 1.5; // on an axis of time, in windows

export class Run {
  // Each has its `number`, its `label`, its sizes, and `x`, its place on an axis on which a pause leaves a gap.
  windows = [];
  // Every change but growth and contraction, in the order of time.
  changes = [];
  places = new Places();
  #colours = new Map();

  constructor(source) {
    this.source = source;
  }

  // Take in the windows that have closed since the last call.
  async update() {
    const { windows, first, ...about } = await this.source.overview(this.windows.at(-1)?.number);
    const [after, last] = [windows.number[0], windows.number.at(-1)];
    const changes = last == null ? [] : await this.source.rows("changes", { first: after, last });
    Object.assign(this, about);
    this.windows = this.windows.filter((window) => window.number >= first);
    windows.number.forEach((_, at) => {
      const window = Object.fromEntries(Object.entries(windows).map(([name, values]) => [name, values[at]]));
      const before = this.windows.at(-1);
      this.windows.push({ ...window, x: before ? before.x + 1 + PAUSE_WIDTH * window.follows_pause : 0 });
    });
    this.byNumber = new Map(this.windows.map((window, at) => [window.number, Object.assign(window, { at })]));
    this.changes = this.changes.concat(changes).filter((change) => change.first >= first);
    this.mostCoreNodes = this.windows.reduce((most, window) => Math.max(most, window.n_core_nodes), 0);
    this.places.follow(changes);
  }

  label = (number) => this.byNumber.get(number)?.label ?? "";

  // The windows in which a row holds.
  during(row) {
    const start = this.byNumber.get(row.first)?.at ?? 0;
    return this.windows.slice(start, (this.byNumber.get(row.last)?.at ?? -1) + 1);
  }

  // An axis of time for some windows, with as many labels as fit.
  axis(width, windows = this.windows) {
    const inTwoLines = (label) => label.replace(/,? (?=\d\d:)/, "<br>");
    const nCharacters = Math.max(
      ...inTwoLines(windows.at(-1).label)
        .split("<br>")
        .map((part) => part.length),
    );
    const step = Math.ceil(windows.length / Math.max(Math.floor(width / (8 * nCharacters + 14)), 1));
    const ticks = windows.filter((_, at) => at % step === step >> 1); // away from the ends, where a label would be cut
    const range = [windows[0].x - 0.6, windows.at(-1).x + 0.6];
    return {
      range,
      tickvals: ticks.map((tick) => tick.x),
      ticktext: ticks.map((tick) => inTwoLines(tick.label)),
      tickangle: 0,
      ticks: "outside",
      showgrid: false,
      zeroline: false,
    };
  }

  // Lines across a chart: dotted at each pause, and solid at the chosen window.
  marks(chosen, windows = this.windows) {
    const across = (x, line) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line });
    const pauses = windows.slice(1).filter((window) => window.follows_pause);
    const dotted = (pauses.length > 60 ? [] : pauses).map(({ x }) =>
      across(x - (1 + PAUSE_WIDTH) / 2, { color: GREY, width: 1, dash: "dot" }),
    );
    return [...dotted, across(chosen.x, { color: CHOSEN, width: 2 })];
  }

  // Points for a line over time, which breaks at each pause.
  points(value, windows = this.windows) {
    const broken = windows.flatMap((window) => (window.follows_pause ? [null, window] : [window]));
    const each = (read) => broken.map((window) => window && read(window));
    return {
      x: each(({ x }) => x),
      y: each(value),
      customdata: each(({ number }) => number),
      hovertext: each(({ label }) => label),
    };
  }

  // An attribute's values get their colours as they are first met, and keep them.
  colourOfValue(attribute, value) {
    if (value == null) return GREY;
    if (!this.#colours.has(attribute)) {
      const values = new Set([...knownNodes.values()].map((own) => own[attribute]).filter((own) => own != null));
      this.#colours.set(attribute, new Map([...values].sort().map((own, at) => [own, at])));
    }
    const places = this.#colours.get(attribute);
    if (!places.has(value)) places.set(value, places.size);
    return COLOURS[places.get(value) % COLOURS.length];
  }

  // By its id, or by the commonest value of an attribute among its nodes.
  colourOf(community, nodes, attribute) {
    return attribute
      ? this.colourOfValue(attribute, commonest(nodes, attribute).value)
      : COLOURS[(Math.abs(community) - 1) % COLOURS.length];
  }
}

export const valueOfNode = (node, attribute) => knownNodes.get(node)?.[attribute];

// The least of the commonest values, and its share of the nodes that have one.
export function commonest(nodes, attribute) {
  const counts = new Map();
  for (const node of nodes) {
    const value = valueOfNode(node, attribute);
    if (value != null) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const [value, count] = [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1))[0] ?? [];
  return { value, share: count / [...counts.values()].reduce((sum, own) => sum + own, 0) };
}

// From rows of cores, each community's nodes in one window.
export function coresIn(rows, number) {
  const cores = new Map();
  for (const { first, last, community, node } of rows) {
    if (first > number || last < number) continue;
    if (!cores.has(community)) cores.set(community, []);
    cores.get(community).push(node);
  }
  return cores;
}

export const communityLink = (community, more = {}) =>
  viewLink(html("a", {}, String(community)), { community, ...more });
export const nodeLink = (node) => viewLink(html("a", {}, node), { node });
export const windowLink = (run, number) => viewLink(html("a", {}, run.label(number)), { window: number });
