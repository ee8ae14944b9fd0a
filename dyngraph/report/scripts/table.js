// A table that can be sorted, paged, copied and downloaded. Copies have all its rows, and not only those in sight.

import { count, download, html, refill } from "dom";
import { changeView, followView } from "view";

// A spreadsheet would run a cell that begins like this, so it gets an apostrophe in front, as in our own files.
const FORMULA = /^[=@\t\r]|^[+-](?![\d.]+([eE][+-]?\d+)?$)/;

function asCell(value, separator) {
  const text = Array.isArray(value) ? value.join(" ") : String(value ?? "");
  const safe = typeof value !== "number" && FORMULA.test(text) ? `'${text}` : text;
  return safe.includes(separator) || /["\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

const collator = new Intl.Collator("en", { numeric: true });

// Missing values come last, whichever the direction.
function compare(a, b, direction) {
  if (a == null || b == null) return (a == null) - (b == null);
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

// Each column has a `title` and `value(row)`, which is what is sorted and copied. It may have `show(row)` for what the
// cell displays, `order(row)` for another order than its values', and `isText` to be aligned left. With `sortPart`,
// that part of the view holds the sorting: a column's title, after a minus sign if it descends.
export class Table {
  #body = html("tbody");
  #head = html("tr");
  #status = html("span", { class: "note", "aria-live": "polite" });
  #rows = [];
  #page = 0;
  #sorting = null;

  constructor(name, columns, { id, pageSize = 12, ifEmpty = "None.", sortPart } = {}) {
    Object.assign(this, { name, columns, pageSize, ifEmpty, sortPart });
    const button = (text, onclick, label) => html("button", { class: "tool", onclick, "aria-label": label }, text);
    this.earlier = button("‹", () => this.#turn(-1), `Previous rows of ${name}`);
    this.later = button("›", () => this.#turn(1), `Next rows of ${name}`);
    const copy = button("Copy", () => this.#copy(), `Copy ${name}`);
    const save = button(
      "CSV",
      () => download(`${name}.csv`, "text/csv", `\ufeff${this.text(",")}`),
      `Download ${name}`,
    );
    const table = html("table", { "aria-label": name }, html("thead", {}, this.#head), this.#body);
    const tools = html("div", { class: "table-tools" }, this.#status, this.earlier, this.later, copy, save);
    this.element = html("div", { id, class: "table" }, table, tools);
    if (sortPart) followView((view) => this.#sortAs(view[sortPart]));
  }

  // Show these rows. With `keepPage`, as when the same table is only brought up to date, it stays on its page.
  set(rows, { keepPage = false } = {}) {
    this.given = rows;
    this.#rows = rows;
    if (this.#sorting) {
      const { column, direction } = this.#sorting;
      const keyed = rows.map((row) => [(column.order ?? column.value)(row), row]);
      this.#rows = keyed.sort(([a], [b]) => compare(a, b, direction)).map(([, row]) => row);
    }
    this.#page = keepPage ? Math.min(this.#page, Math.max(Math.ceil(rows.length / this.pageSize) - 1, 0)) : 0;
    this.#render();
  }

  text(separator) {
    const lines = this.#rows.map((row) => this.columns.map((column) => asCell(column.value(row), separator)));
    lines.unshift(this.columns.map((column) => asCell(column.title, separator)));
    return `${lines.map((cells) => cells.join(separator)).join("\n")}\n`;
  }

  async #copy() {
    try {
      await navigator.clipboard.writeText(this.text("\t"));
      this.#status.textContent = `Copied ${count(this.#rows.length)} rows.`;
    } catch {
      this.#status.textContent = "The browser does not allow copying here; download the table instead.";
    }
  }

  #turn(step) {
    this.#page += step;
    this.#render();
  }

  #sortBy(column) {
    const isSame = this.#sorting?.column.title === column.title;
    const descends = isSame ? this.#sorting.direction > 0 : !column.isText;
    const sorting = `${descends ? "-" : ""}${column.title}`;
    if (this.sortPart) changeView({ [this.sortPart]: sorting });
    else this.#sortAs(sorting);
  }

  #sortAs(sorting = "") {
    const column = this.columns.find(({ title }) => [title, `-${title}`].includes(sorting));
    const wanted = column ? { column, direction: sorting === column.title ? 1 : -1 } : null;
    if (wanted?.column === this.#sorting?.column && wanted?.direction === this.#sorting?.direction) return;
    this.#sorting = wanted;
    if (this.given) this.set(this.given);
  }

  #headCell(column) {
    const direction = this.#sorting?.column.title === column.title && this.#sorting.direction;
    const attributes = { scope: "col", class: column.isText && "text" };
    attributes["aria-sort"] = direction && (direction > 0 ? "ascending" : "descending");
    return html("th", attributes, html("button", { onclick: () => this.#sortBy(column) }, column.title));
  }

  #render() {
    const first = this.#page * this.pageSize;
    const shown = this.#rows.slice(first, first + this.pageSize);
    const cell = (row, { title, value, show, isText }) =>
      html("td", { class: isText && "text", "data-title": title }, ...[(show ?? value)(row)].flat());
    refill(this.#head, ...this.columns.map((column) => this.#headCell(column)));
    refill(this.#body, ...shown.map((row) => html("tr", {}, ...this.columns.map((column) => cell(row, column)))));
    this.element.classList.toggle("many-columns", this.columns.length > 4);
    const range = `${count(first + 1)} to ${count(first + shown.length)} of ${count(this.#rows.length)}`;
    this.#status.textContent = shown.length ? range : this.ifEmpty;
    this.earlier.disabled = first === 0;
    this.later.disabled = first + shown.length >= this.#rows.length;
  }
}
