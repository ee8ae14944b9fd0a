// The columns that several tables share, and the words for calls and labels.

import { communityLink, proteinLink, termLink } from "detail-links";
import { count, html, joined, percent } from "dom";
import { data, windows } from "records";

const N_LISTED = 4;
const CLASSES = ["non-essential", "essential"];

export const labelOf = ({ label }) => CLASSES[label] ?? "unlabelled";

export function callOf({ predicted, window }) {
  if (predicted !== null) return CLASSES[predicted];
  return window == null ? "used in training" : `last seen at ${windows.find((row) => row.window === window).start}`;
}

export const whole = (content) => html("span", { class: "whole" }, content);
export const small = (...children) => html("small", {}, ...children);

// The first few of a list, each as `show` gives it.
export function firstFew(items, show) {
  const more = items.length > N_LISTED && ` and ${count(items.length - N_LISTED)} more`;
  return small(...joined(items.slice(0, N_LISTED).map((item) => show(item))), more);
}

// These take a title and `value(row)`. A value is rounded only for display, so sorting and downloads have all of it.
export const textColumn = (title, value, show = (row) => whole(value(row))) => ({ title, value, show, isText: true });
export const wrappedColumn = (title, value) => ({ title, value, isText: true });
export const countColumn = (title, value) => ({ title, value, show: (row) => value(row)?.toLocaleString("en") });
export const decimalColumn = (title, value, digits = 3) => ({
  title,
  value,
  show: (row) => value(row)?.toFixed(digits),
});
export const shareColumn = (title, value) => ({
  title,
  value,
  show: (row) => (value(row) === null ? null : percent(value(row))),
});
export const fdrColumn = (title, value) => ({ title, value, show: (row) => whole(value(row)?.toExponential(1)) });

export const PROTEIN = {
  rank: countColumn("Rank", (protein) => protein.rank),
  id: textColumn(
    "Protein",
    (protein) => protein.id,
    (protein) => whole(proteinLink(protein, protein.id)),
  ),
  name: data.proteins.name.some(Boolean) && textColumn("Name", (protein) => protein.name || null),
  score: decimalColumn("Score", (protein) => protein.score),
  threshold: decimalColumn("Threshold", (protein) => protein.threshold),
  call: textColumn("Call", callOf),
  label: data.proteins.label.some((label) => label !== null) && textColumn("Label", labelOf),
};
export const SHORT_PROTEIN_COLUMNS = ["id", "name", "score", "call", "label"].flatMap((key) => PROTEIN[key] || []);

// "0;1;2;5" becomes "0–2, 5".
function asRanges(steps) {
  const runs = [];
  for (const step of steps.split(";").map(Number)) {
    if (runs.at(-1)?.at(-1) === step - 1) runs.at(-1)[1] = step;
    else runs.push([step]);
  }
  return runs.map((run) => run.join("–")).join(", ");
}

export const COMMUNITY_COLUMNS = [
  { title: "Community", value: ({ id }) => id, show: communityLink },
  countColumn("Size", ({ members }) => members.length),
  data.steps &&
    textColumn(
      "Steps",
      ({ steps }) => steps,
      ({ steps }) => whole(asRanges(steps)),
    ),
  PROTEIN.label && countColumn("Essential", ({ essential }) => essential),
  PROTEIN.label && shareColumn("Share of labelled", (row) => (row.labelled ? row.essential / row.labelled : null)),
  data.terms.id.length &&
    textColumn(
      "Enriched terms",
      ({ enriched }) => enriched.map(({ term }) => term.name).join(";") || null,
      ({ enriched }) => enriched.length > 0 && firstFew(enriched, ({ term }) => termLink(term)),
    ),
].filter(Boolean);
