// What the page shows stands in the address after the #, so each view has a link, and Back returns to the one before.

const listeners = [];

// A page inside a notebook has no address of its own to write to, so the view is also kept here.
const hasAddress = location.protocol !== "about:";
let view = location.hash;

export const currentView = () => Object.fromEntries(new URLSearchParams(view.slice(1)));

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
  view = linkTo(changes);
  if (hasAddress) history[replace ? "replaceState" : "pushState"](null, "", view);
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
  for (const event of ["pointerdown", "focus"]) element.addEventListener(event, update);
  element.addEventListener("click", (event) => {
    if (hasAddress) return update();
    event.preventDefault();
    changeView(changes);
  });
  update();
  return element;
}

addEventListener("hashchange", () => {
  view = location.hash;
  tellListeners();
});
