// Every change, dated, as a table that can be filtered.

import { byId, html } from "dom";
import { communityLink, windowLink } from "run";
import { Table } from "table";
import { changeView } from "view";

const RESIZES = ["growth", "contraction"];
const KINDS = { "": "All but growth and contraction", all: "All kinds" };
for (const kind of ["birth", "split", "merge", "death", "resurgence", ...RESIZES])
  KINDS[kind] = kind[0].toUpperCase() + kind.slice(1);

const table = new Table("Changes", [], { id: "change-list", pageSize: 15, ifEmpty: "No such change." });
byId("changes").append(table.element);
byId("kind").append(...Object.entries(KINDS).map(([value, text]) => html("option", { value }, text)));
for (const name of ["kind", "scope"]) byId(name).onchange = ({ target }) => changeView({ [name]: target.value });

let shown = {};

export async function showChanges(run, { kind = "", scope = "", window, community }, isNewestFirst) {
  [byId("kind").value, byId("scope").value] = [kind, scope];
  const asked = JSON.stringify([kind, scope, scope === "window" && window.number, scope === "community" && community]);
  if (asked === shown.asked && run.changes === shown.changes) return;
  const within = scope === "window" ? { first: window.number, last: window.number } : {};
  const resizes = kind === "all" || RESIZES.includes(kind) ? await run.source.rows("resizes", within) : [];
  const isInScope = {
    window: (change) => change.first === window.number,
    community: (change) => [change.community, change.other].includes(community),
  }[scope];
  const rows = run.changes
    .concat(resizes)
    .filter((change) => ["", "all", change.kind].includes(kind) && (isInScope?.(change) ?? true));
  const lastSeen = (change) => change.first - ["merge", "death"].includes(change.kind);
  table.columns = [
    {
      title: "Window",
      value: ({ first }) => run.label(first),
      order: ({ first }) => first,
      show: ({ first }) => windowLink(run, first),
      isText: true,
    },
    { title: "Change", value: (change) => change.kind, isText: true },
    {
      title: "Community",
      value: (change) => change.community,
      show: (change) => communityLink(change.community, { window: lastSeen(change) }),
    },
    {
      title: "From or into",
      value: ({ other }) => other || null,
      show: ({ other, first, kind }) => other > 0 && communityLink(other, { window: first - (kind !== "merge") }),
    },
  ];
  table.set(
    rows.sort((a, b) => (a.first - b.first) * (isNewestFirst ? -1 : 1)),
    { keepPage: asked === shown.asked },
  );
  shown = { asked, changes: run.changes };
}
