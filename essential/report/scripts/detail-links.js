// Links to a protein, a community or a term. Only one panel is open at a time, so each link closes the others.

import { byId, html } from "dom";
import { changeView, viewLink } from "view";

export const NO_FILTERS = { search: null, term: null, call: null, label: null, score: null };
const NO_PANEL = { protein: null, community: null };

// Scroll to an element, and move the keyboard's focus there.
export function reveal(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}

// Change the view, and go to the element with this id.
export function goTo(id, changes) {
  changeView({ ...NO_PANEL, ...changes });
  reveal(byId(id));
}

function link(text, id, changes) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(id, changes);
  };
  return viewLink(html("a", { onclick }, text), { ...NO_PANEL, ...changes });
}

export const openProtein = (id) => goTo("protein", { protein: id });
export const proteinLink = (protein, text = protein.usualName) => link(text, "protein", { protein: protein.id });
export const communityLink = ({ id }) => link(id, "community", { community: id });
export const termLink = (term, text = term.name) => link(text, "filters", { ...NO_FILTERS, term: term.id });
