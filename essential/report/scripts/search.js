// Which proteins and terms a text stands for. Case never matters.

import { proteins, terms } from "records";

export const normalised = (text = "") => text.trim().toLowerCase();

const byName = new Map();
for (const protein of proteins) {
  for (const name of new Set([protein.id, protein.usualName].map(normalised))) {
    byName.set(name, [...(byName.get(name) ?? []), protein]);
  }
}
const texts = proteins.map(({ id, name, description }) => normalised([id, name, description].join("\n")));

// The proteins that have exactly this id or usual name.
export const proteinsNamed = (text) => byName.get(normalised(text)) ?? [];

// A term with exactly this id or title comes first, and then the commonest.
export function findTerms(text) {
  const query = normalised(text);
  const names = (term) => [term.id, term.title].map(normalised);
  const isExact = (term) => names(term).includes(query);
  return terms
    .filter((term) => query && names(term).some((name) => name.includes(query)))
    .sort((a, b) => isExact(b) - isExact(a) || b.members.length - a.members.length);
}

// A text with several proteins' names is a list, and `unknown` then has its other words. Any other text is sought in
// ids, names, descriptions and terms. Proteins of exactly that name come first, and the rest by rank.
export function findProteins(text) {
  const words = text.split(/[\s,;]+/).filter(Boolean);
  const unknown = words.filter((word) => !proteinsNamed(word).length);
  if (words.length - unknown.length > 1 && !proteinsNamed(text).length) {
    return { found: [...new Set(words.flatMap(proteinsNamed))].sort((a, b) => a.at - b.at), unknown };
  }
  const query = normalised(text);
  const withTerm = new Set();
  for (const term of findTerms(text)) for (const protein of term.members) withTerm.add(protein);
  const mentioning = proteins.filter((protein) => withTerm.has(protein) || texts[protein.at].includes(query));
  return { found: [...new Set([...proteinsNamed(text), ...mentioning])], unknown: [] };
}
