// Building the page. Text reaches it only as text nodes, so no id can become markup.

// The first eight are Okabe and Ito's, which stay apart for colour-blind readers.
export const COLOURS = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#8c6d31",
  "#7b61c9",
  "#b5bd00",
  "#d7263d",
  "#17becf",
  "#f7a1a1",
  "#5b8c5a",
  "#b15928",
  "#9edae5",
  "#c5b0d5",
];
export const GREY = "#8a94a0";
export const CHOSEN = "#e69f00"; // marks the chosen window, community or node

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

// The values that the page was written with.
export const pageData = () => JSON.parse(byId("data").textContent);

// An attribute whose name begins with "on" is a handler. One that is false or null is left out, and so is such a child.
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child !== false && child != null));
  return element;
}

export const joined = (items, separator = ", ") => items.flatMap((item, at) => (at ? [separator, item] : [item]));

// Replace an element's children, and keep the keyboard's focus on the link or button that has the same text.
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.textContent;
  element.replaceChildren(...children.filter((child) => child !== false && child != null));
  if (!focused) return;
  const same = [...element.querySelectorAll("a, button")].find((control) => control.textContent === focused);
  same?.focus({ preventScroll: true });
}

export function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: name.replace(/[^\p{L}\p{N}.]+/gu, "-").toLowerCase() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
