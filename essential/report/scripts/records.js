// The page's data as objects that refer to each other: proteins, terms, communities and windows.

import { pageData } from "dom";

export const data = pageData();

function rowsOf(columns = {}) {
  const titles = Object.keys(columns);
  const rowAt = (_, at) => Object.fromEntries(titles.map((title) => [title, columns[title][at]]));
  return (columns[titles[0]] ?? []).map(rowAt);
}

// Those with a score come first, and the best of them first.
export const proteins = rowsOf(data.proteins).map((row, at) =>
  Object.assign(row, {
    at,
    id: row.protein,
    usualName: row.name || row.protein,
    rank: row.score === null ? null : at + 1,
    neighbours: [],
  }),
);
export const proteinById = new Map(proteins.map((protein) => [protein.id, protein]));

// A list of proteins is stored as the gaps between their rows.
function fromGaps(gaps = []) {
  let at = 0;
  return gaps.map((gap) => {
    at += gap;
    return proteins[at];
  });
}

for (const [at, gaps] of data.interactions.entries()) {
  for (const other of fromGaps(gaps)) {
    proteins[at].neighbours.push(other);
    other.neighbours.push(proteins[at]);
  }
}

export const terms = rowsOf(data.terms).map((term) => ({
  ...term,
  name: term.title || term.id,
  members: fromGaps(term.members),
}));
export const termById = new Map(terms.map((term) => [term.id, term]));

const enrichments = Map.groupBy(rowsOf(data.communities?.enrichment), (row) => row.community);
export const communities = rowsOf(data.communities?.table).map((row) => ({
  ...row,
  id: row.community,
  members: fromGaps(row.members),
  enriched: (enrichments.get(row.community) ?? []).map((test) => ({ ...test, term: termById.get(test.term) })),
}));

export const windows = rowsOf(data.windows ?? {});

export const paralogsOf = (protein) => fromGaps(data.paralogs[protein.at]);

export const homologsOf = (protein) =>
  data.homologs.flatMap(({ species, rows, name, identity, isReciprocal, label }) => {
    const at = fromGaps(rows).indexOf(protein);
    if (at < 0) return [];
    return { species, name: name[at], identity: identity[at], isReciprocal: isReciprocal[at], label: label[at] };
  });
