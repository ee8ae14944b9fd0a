// Some proteins and the interactions among them.

import { callOf, labelOf, PROTEIN } from "columns";
import { COLOURS, count, GREY } from "dom";
import { drawNetwork } from "network";

const MAX_DRAWN = 60;
const CLASS_COLOURS = { essential: COLOURS[1], "non-essential": COLOURS[0] };

// Proteins are coloured by their labels or, if the run had none, by their calls. `chosen` has a colour of its own.
export function drawProteins(figure, proteins, chosen = null) {
  const drawn = proteins.slice(0, MAX_DRAWN);
  const places = new Map(drawn.map((protein, at) => [protein, at]));
  const nodes = drawn.map((protein) => {
    const group = PROTEIN.label ? labelOf(protein) : callOf(protein);
    const look = protein === chosen ? { group: protein.usualName, colour: COLOURS[2] } : {};
    return { key: protein.id, name: protein.usualName, group, colour: CLASS_COLOURS[group] ?? GREY, ...look };
  });
  const edges = drawn.flatMap(({ neighbours }, at) =>
    neighbours.filter((other) => places.get(other) > at).map((other) => [at, places.get(other)]),
  );
  const cut =
    proteins.length > MAX_DRAWN ? ` The ${MAX_DRAWN} best ranked of ${count(proteins.length)} are drawn.` : "";
  drawNetwork(figure, nodes, edges, `Colours are ${PROTEIN.label ? "labels" : "calls"}.${cut}`);
}
