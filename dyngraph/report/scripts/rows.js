// The rows of the explorer's tables, out of the page itself or from a server.
//
// A source has `overview(after)` and `rows(table, {first, last, community, node})`. Each row has its table's columns, and
// holds in the windows from `first` to `last`, both included.

import { get } from "requests";

// The nodes that any table has named so far, each with its attributes.
export const knownNodes = new Map();

async function unpacked(text) {
  const binary = atob(text.slice(1));
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const buffer = await new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).arrayBuffer();
  return text[0] === "f" ? new Float32Array(buffer) : new Int32Array(buffer);
}

async function decoded({ columns, named, names, attributes }) {
  const arrays = await Promise.all(Object.entries(columns).map(async ([name, text]) => [name, await unpacked(text)]));
  const hasAttributes = named.includes("node");
  names.forEach((node, at) => {
    if (named.includes("kind") || (!hasAttributes && knownNodes.has(node))) return;
    knownNodes.set(node, Object.fromEntries(Object.entries(attributes).map(([name, values]) => [name, values[at]])));
  });
  return { columns: Object.fromEntries(arrays), named, names };
}

function selected({ columns, named, names }, { first = 0, last = Infinity, community, node }) {
  const { first_window: starts, n_windows: lengths, ...others } = columns;
  const code = node == null ? null : names.indexOf(node);
  const readers = Object.entries(others).map(([name, values]) => [name, values, named.includes(name)]);
  const rows = [];
  for (let at = 0; at < starts.length; at++) {
    if (starts[at] > last || starts[at] + lengths[at] <= first) continue;
    if (community != null && others.community && others.community[at] !== community) continue;
    if (code != null && others.node[at] !== code) continue;
    const row = { first: starts[at], last: starts[at] + lengths[at] - 1 };
    for (const [name, values, isNamed] of readers) row[name] = isNamed ? names[values[at]] : values[at];
    rows.push(row);
  }
  return rows;
}

export function embeddedSource({ overview, tables }) {
  const ready = {};
  return {
    overview: async () => overview,
    // The first window for which the page holds a table's rows.
    heldFrom: (table) => tables[table].from ?? Infinity,
    async rows(table, query = {}) {
      ready[table] ??= decoded(tables[table]);
      return selected(await ready[table], query);
    },
  };
}

export const servedSource = {
  overview: (after) => get("explorer/overview", { after }),
  heldFrom: () => 0,
  rows: async (table, query = {}) => selected(await decoded(await get(`explorer/${table}`, query)), {}),
};
