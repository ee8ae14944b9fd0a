// Form controls that keep their state in the view.

import { changeView, currentView, followView } from "view";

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
