// The table of communities, and the panel for one of them.

import { COMMUNITY_COLUMNS, countColumn, fdrColumn, firstFew, SHORT_PROTEIN_COLUMNS, textColumn } from "columns";
import { bindControls, followParts } from "controls";
import { openProtein, proteinLink, termLink } from "detail-links";
import { byId, html } from "dom";
import { Figure } from "figure";
import { panel, titled } from "panel";
import { drawProteins } from "protein-network";
import { communities, terms } from "records";
import { findTerms, proteinsNamed } from "search";
import { Table } from "table";

const bestFdr = ({ enriched }) => enriched[0]?.fdr ?? null;

const COLUMNS = [
  ...COMMUNITY_COLUMNS,
  terms.length && fdrColumn("Best FDR", bestFdr),
  textColumn(
    "Members",
    ({ members }) => members.map((protein) => protein.usualName).join(";"),
    ({ members }) => firstFew(members, proteinLink),
  ),
].filter(Boolean);

const ENRICHMENT_COLUMNS = [
  textColumn(
    "Term",
    ({ term }) => term.id,
    ({ term }) => termLink(term),
  ),
  countColumn("Members with it", (test) => test.members_with_term),
  countColumn("Members annotated", (test) => test.members_annotated),
  countColumn("Proteins with it", (test) => test.proteins_with_term),
  fdrColumn("FDR", (test) => test.fdr),
];

function matching(listed, text) {
  const [named, sought] = [proteinsNamed(text), new Set(findTerms(text))];
  return listed.filter(
    ({ members, enriched }) =>
      named.some((one) => members.includes(one)) || enriched.some(({ term }) => sought.has(term)),
  );
}

function showList() {
  const table = new Table("Communities", COLUMNS, { pageSize: 8, ifEmpty: "No community fits." });
  const surest = communities.toSorted(
    (a, b) => (bestFdr(a) ?? 1) - (bestFdr(b) ?? 1) || b.members.length - a.members.length,
  );
  byId("communities").append(table.element);
  followParts(bindControls(byId("community-filters")), (view) => {
    const listed = view.enriched ? surest.filter(({ enriched }) => enriched.length) : surest;
    table.set(view.communities ? matching(listed, view.communities) : listed);
  });
}

function showPanel() {
  const figure = new Figure("Interactions among its members", { onPick: openProtein });
  const members = new Table("Members", SHORT_PROTEIN_COLUMNS, { id: "members", pageSize: 10 });
  const enrichment = new Table("Enriched terms", ENRICHMENT_COLUMNS, { id: "enrichment", pageSize: 8 });
  function fill(community) {
    drawProteins(figure, community.members);
    members.set(community.members);
    enrichment.set(community.enriched);
    return `Community ${community.id}`;
  }
  panel(
    "community",
    { list: "community-filters", find: (id) => communities.find((community) => String(community.id) === id), fill },
    html("div", { class: "halves" }, figure.element, titled("Members", members.element)),
    terms.length ? titled("Enriched terms", enrichment.element) : "",
  );
}

export function showCommunities() {
  showList();
  showPanel();
}
