// All that the report knows of one protein.

import {
  COMMUNITY_COLUMNS,
  callOf,
  countColumn,
  decimalColumn,
  labelOf,
  SHORT_PROTEIN_COLUMNS,
  textColumn,
  whole,
  wrappedColumn,
} from "columns";
import { openProtein, termLink } from "detail-links";
import { COLOURS, count, html, refill } from "dom";
import { asText, Figure } from "figure";
import { panel, titled } from "panel";
import { drawProteins } from "protein-network";
import { drawRanks, RANK_COLUMNS, ranksOf } from "rank-moves";
import { communities, data, homologsOf, paralogsOf, proteinById, terms } from "records";
import { Table } from "table";

const TERM_COLUMNS = [
  textColumn(
    "Term",
    (term) => term.id,
    (term) => whole(termLink(term, term.id)),
  ),
  data.terms.title.some(Boolean) && wrappedColumn("Title", (term) => term.title),
  countColumn("Proteins", (term) => term.members.length),
].filter(Boolean);

const HOMOLOG_COLUMNS = [
  wrappedColumn("Species", (hit) => hit.species),
  textColumn("Best hit", (hit) => hit.name),
  decimalColumn("Identity, %", (hit) => hit.identity, 1),
  textColumn("Reciprocal", (hit) => (hit.isReciprocal ? "yes" : "no")),
  textColumn("Label", labelOf),
];

// Each part of the panel has an `element`, and `show(protein)` to fill it.
function tablePart(id, title, columns, rowsOf) {
  const table = new Table(title, columns, { id, pageSize: 8 });
  return { element: titled(title, table.element), show: (protein) => table.set(rowsOf(protein)) };
}

function figurePart(id, title, draw) {
  const figure = new Figure(title, { id, onPick: openProtein });
  return { element: figure.element, show: (protein) => draw(figure, protein) };
}

function drawEvidence(figure, { at, rank }) {
  figure.element.hidden = !rank;
  const effects = Object.entries(data.evidence).sort(([, a], [, b]) => Math.abs(a[at]) - Math.abs(b[at]));
  const x = effects.map(([, byProtein]) => byProtein[at]);
  const marker = { color: x.map((effect) => COLOURS[effect > 0 ? 1 : 0]) };
  figure.draw(
    [{ type: "bar", orientation: "h", x, y: effects.map(([kind]) => asText(kind)), marker, hoverinfo: "x+y" }],
    { height: 70 + 26 * effects.length, xaxis: { title: { text: "Change in log odds" } }, yaxis: { type: "category" } },
    "How far each kind of input moved this protein from a typical one. To the right is more essential.",
  );
}

function drawNeighbours(figure, protein) {
  figure.element.hidden = !protein.neighbours.length;
  drawProteins(figure, [protein, ...protein.neighbours], protein);
}

const holding = (groups, protein) =>
  groups.filter(({ members }) => members.includes(protein)).sort((a, b) => a.members.length - b.members.length);
const nearestHomologs = (protein) =>
  homologsOf(protein).sort((a, b) => b.isReciprocal - a.isReciprocal || b.identity - a.identity);

const makeParts = () =>
  [
    Object.keys(data.evidence).length && figurePart("evidence", "Evidence", drawEvidence),
    terms.length && tablePart("terms", "Terms, rarest first", TERM_COLUMNS, (one) => holding(terms, one)),
    data.windows && figurePart("protein-moves", "Rank by window", (figure, protein) => drawRanks(figure, [protein])),
    data.windows && tablePart("protein-ranks", "Ranks", RANK_COLUMNS, ranksOf),
    data.interactions.length && figurePart("protein-network", "Its interactions", drawNeighbours),
    data.interactions.length && tablePart("neighbours", "Neighbours", SHORT_PROTEIN_COLUMNS, (one) => one.neighbours),
    data.homologs.length && tablePart("homologs", "Homologs", HOMOLOG_COLUMNS, nearestHomologs),
    data.paralogs.length && tablePart("paralogs", "Closest paralogs", SHORT_PROTEIN_COLUMNS, paralogsOf),
    communities.length &&
      tablePart("memberships", "Its communities", COMMUNITY_COLUMNS, (one) => holding(communities, one)),
  ].filter(Boolean);

function factsOf(protein) {
  const facts = {
    call: callOf(protein),
    score: protein.score?.toFixed(3),
    threshold: protein.threshold?.toFixed(3),
    rank: protein.rank && count(protein.rank),
    label: labelOf(protein),
    fold: protein.fold,
  };
  return Object.entries(facts).map(([title, value]) => value != null && html("div", {}, html("b", {}, value), title));
}

export function showProteinPanel() {
  const [description, facts, parts] = [html("p"), html("div", { class: "facts" }), makeParts()];
  function fill(protein) {
    description.textContent = protein.description;
    refill(facts, ...factsOf(protein));
    for (const part of parts) part.show(protein);
    return protein.name ? `${protein.name} (${protein.id})` : protein.id;
  }
  const grid = html("div", { class: "halves" }, ...parts.map((part) => part.element));
  panel("protein", { list: "filters", find: (id) => proteinById.get(id), fill }, description, facts, grid);
}
