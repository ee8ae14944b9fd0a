// What the page shows stands in the address after the #, so each view has a link, and Back returns to the one before.

const listeners = [];

export const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// The address of the present view with some of its parts changed. A part that is null or empty is taken out.
export function linkTo(changes) {
  const parts = Object.entries({ ...currentView(), ...changes }).filter(([, value]) => value != null && value !== "");
  return `#${new URLSearchParams(parts)}`;
}

function tellListeners() {
  for (const listener of listeners) listener(currentView());
}

// With `replace`, as for each keystroke or each step of a slider, Back skips the view.
export function changeView(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", linkTo(changes));
  tellListeners();
}

// The listener is called now, and whenever the view changes.
export function followView(listener) {
  listeners.push(listener);
  listener(currentView());
}

// A link that changes parts of the view. Its address is worked out when it is used, since other parts may have moved on.
export function viewLink(element, changes) {
  const update = () => element.setAttribute("href", linkTo(changes));
  for (const event of ["pointerdown", "focus", "click"]) element.addEventListener(event, update);
  update();
  return element;
}

addEventListener("hashchange", tellListeners);
