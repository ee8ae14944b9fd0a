// The frame around the details of one protein or one community.

import { followParts } from "controls";
import { goTo } from "detail-links";
import { byId, html } from "dom";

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
