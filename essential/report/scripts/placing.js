// Tables and figures that are filled once, each in the element of the page that has the given id.

import { byId } from "dom";
import { Figure } from "figure";
import { Table } from "table";

export function addTable(id, name, columns, rows, pageSize = 50) {
  const table = new Table(name, columns, { pageSize });
  byId(id).append(table.element);
  table.set(rows);
}

export function addFigure(id, title, options) {
  const figure = new Figure(title, options);
  byId(id).append(figure.element);
  return figure;
}

export const axis = (text, more = {}) => ({ title: { text }, ...more });
