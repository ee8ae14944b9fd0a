// Form controls, links and panels, all of which keep their state in the view.

import { byId, html } from "dom";
import { changeView, currentView, followView, viewLink } from "view";

// Call the listener now, and whenever one of these parts of the view changes.
export function followParts(names, listener) {
  let shown = null;
  followView((view) => {
    const parts = JSON.stringify(names.map((name) => view[name]));
    if (parts !== shown) listener(view);
    shown = parts;
  });
}

// Each control in the container stands for the part of the view that has its name, and these names are returned.
// `alsoChange` gets a control that was used, and gives further changes to the view.
export function bindControls(container, alsoChange = () => ({})) {
  const controls = [...container.querySelectorAll("[name]")];
  for (const control of controls) {
    control.oninput = () => {
      // Back undoes a whole search, and not each of its letters.
      const replace = control.tagName === "INPUT" && control.name in currentView();
      changeView({ [control.name]: control.value, ...alsoChange(control) }, { replace });
    };
    followView(({ [control.name]: value = "" }) => {
      if (control.value !== value) control.value = value;
    });
  }
  return controls.map((control) => control.name);
}

// Scroll to an element, and move the keyboard's focus there.
export function reveal(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}

function goTo(id, changes) {
  changeView({ protein: null, community: null, ...changes });
  reveal(byId(id));
}

function link(text, id, changes) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(id, changes);
  };
  return viewLink(html("a", { onclick }, text), { protein: null, community: null, ...changes });
}

export const openProtein = (id) => goTo("protein", { protein: id });
export const proteinLink = (protein, text = protein.usualName) => link(text, "protein", { protein: protein.id });
export const communityLink = ({ id }) => link(id, "community", { community: id });
export const NO_FILTERS = { search: null, term: null, call: null, label: null, score: null };
export const termLink = (term, text = term.name) => link(text, "filters", { ...NO_FILTERS, term: term.id });

export const titled = (title, ...children) => html("div", {}, html("h4", {}, title), ...children);

// The section with this id shows whatever the part of the view of the same name stands for. `find` gives that, if there
// is such a thing, and `fill` shows it and returns its title. Closing it goes back to the element with the id `list`.
export function panel(id, { list, find, fill }, ...children) {
  const [section, title] = [byId(id), html("h3")];
  const close = html("button", { class: "tool", onclick: () => goTo(list, {}) }, "Close");
  section.append(html("header", {}, title, close), ...children);
  followParts([id], (view) => {
    const found = find(view[id]);
    section.hidden = !found;
    if (found) section.ariaLabel = title.textContent = fill(found);
  });
}
