// The table of all proteins, with its search and filters.

import { callOf, countColumn, firstFew, labelOf, PROTEIN, small, textColumn } from "columns";
import { bindControls, followParts } from "controls";
import { NO_FILTERS, proteinLink, termLink } from "detail-links";
import { byId, count, html, joined, plural, refill } from "dom";
import { data, proteins, termById } from "records";
import { findProteins, findTerms, proteinsNamed } from "search";
import { Table } from "table";
import { changeView } from "view";

const DESCRIPTION_LENGTH = 90;

const shortened = (text) => (text.length > DESCRIPTION_LENGTH ? `${text.slice(0, DESCRIPTION_LENGTH)}…` : text);
const essentialNeighbours = ({ neighbours }) => neighbours.filter((other) => other.label === 1);

function showNeighbours(protein) {
  if (!protein.neighbours.length) return null;
  // A hub says least about a protein, so the hubs are the ones left unnamed.
  const known = essentialNeighbours(protein).sort((a, b) => a.neighbours.length - b.neighbours.length);
  return [`${count(known.length)} of ${count(protein.neighbours.length)} `, firstFew(known, proteinLink)];
}

const COLUMNS = [
  ...Object.values(PROTEIN),
  data.proteins.evidence.some(Boolean) &&
    textColumn(
      "Main evidence",
      ({ evidence }) => evidence || null,
      ({ evidence }) => (evidence ? evidence.split("; ").map((part) => small(part)) : null),
    ),
  data.interactions.length &&
    data.proteins.label.includes(1) && {
      ...countColumn("Known essential neighbours", (protein) => essentialNeighbours(protein).length),
      show: showNeighbours,
      isText: true,
    },
  data.proteins.description.some(Boolean) &&
    textColumn(
      "Description",
      ({ description }) => description || null,
      ({ description }) => description && small(shortened(description)),
    ),
].filter(Boolean);

// For each part of the view, what makes the test of a protein from its value.
const FILTERS = {
  call: (call) => (protein) =>
    call === "candidate" ? protein.predicted === 1 && protein.label !== 1 : callOf(protein) === call,
  label: (label) => (protein) => labelOf(protein) === label,
  score: (least) => (protein) => protein.score !== null && protein.score >= Number(least),
  term: (id) => {
    const members = new Set(termById.get(id)?.members);
    return (protein) => members.has(protein);
  },
};

// The note also spells out the filters, since a printed page has no controls.
function describe(view, nFound, nShown, unknown) {
  const term = termById.get(view.term);
  const asked = [
    view.search && `search: “${shortened(view.search)}”`,
    view.term && `term: ${[view.term, term?.title].filter(Boolean).join(" ")}`,
    view.call && `call: ${view.call}`,
    view.label && `label: ${view.label}`,
    view.score && `score from ${view.score}`,
  ].filter(Boolean);
  const terms = findTerms(view.search).slice(0, 5);
  return [
    html("b", {}, plural(nShown, "protein")),
    asked.length ? ` (${asked.join("; ")}).` : ".",
    view.search && nFound > nShown && ` The filters hide ${count(nFound - nShown)} more.`,
    unknown.length && ` Not found: ${unknown.join(", ")}.`,
    terms.length && " Keep only those with the term: ",
    ...joined(terms.map((each) => termLink(each, `${each.name} (${count(each.members.length)})`))),
  ].filter(Boolean);
}

// To type a protein's whole name is to ask for it.
function openSought(control) {
  if (control.name !== "search") return {};
  const named = proteinsNamed(control.value);
  return { protein: named.length === 1 ? named[0].id : null };
}

export function showRanking() {
  const table = new Table("Proteins", COLUMNS, { pageSize: 10, ifEmpty: "No protein fits." });
  const ranked = proteins.filter((protein) => protein.rank);
  byId("ranking").append(table.element);
  byId("clear").onclick = () => changeView({ ...NO_FILTERS, protein: null });
  bindControls(byId("filters"), openSought);
  followParts(Object.keys(NO_FILTERS), (view) => {
    const unsought = { found: view.term ? proteins : ranked, unknown: [] };
    const { found, unknown } = view.search ? findProteins(view.search) : unsought;
    const tests = Object.entries(FILTERS).flatMap(([part, test]) => (view[part] ? test(view[part]) : []));
    const shown = found.filter((protein) => tests.every((test) => test(protein)));
    table.set(shown);
    refill(byId("found"), ...describe(view, found.length, shown.length, unknown));
  });
}
