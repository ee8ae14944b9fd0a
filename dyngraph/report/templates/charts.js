// Text reaches the page only as text nodes, so no id can become markup.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6d31", "#7f7f7f"];
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function legend(entries) {
  return html("div", { class: "legend" },
    ...entries.map(([name, colour]) => html("span", {}, html("i", { style: `background:${colour}` }), name)));
}

function roundTicks(most, whole) {
  const power = 10 ** Math.floor(Math.log10((most || 1) / 5));
  const step = [1, 2, 5, 10].map((factor) => Math.max(factor * power, whole ? 1 : 0)).find((size) => most / size <= 5);
  return Array.from({ length: Math.max(Math.ceil(most / step - 1e-9), 1) + 1 }, (_, i) => +(i * step).toPrecision(6));
}

// Up to `most` evenly spread [position, label] pairs.
function spreadTicks(positions, labels, most) {
  const n = Math.min(most, positions.length);
  return Array.from({ length: n }, (_, k) => Math.round((k * (positions.length - 1)) / (n - 1 || 1))).map((i) => [positions[i], labels[i]]);
}

// Each series has a name, x and y. With `unit`, both axes run from 0 to 1; `guide` is a dashed line for comparison.
function lineChart({ title, series, xTicks, xTitle = "", yTitle = "", unit = false, guide, dots = false }) {
  const width = 360, height = unit ? 320 : 240, left = yTitle ? 52 : 46, right = 18, top = 10, bottom = xTitle ? 40 : 24;
  const extreme = (pick, axis) => series.flatMap((line) => line[axis]).reduce((a, b) => pick(a, b));
  const yTicks = roundTicks(unit ? 1 : extreme(Math.max, "y"), !unit);
  const [least, most] = unit ? [0, 1] : [extreme(Math.min, "x"), extreme(Math.max, "x")];
  const x = (value) => left + (most > least ? (value - least) / (most - least) : 0.5) * (width - left - right);
  const y = (value) => height - bottom - (value / yTicks.at(-1)) * (height - top - bottom);
  const points = (line) => line.x.map((value, i) => `${x(value).toFixed(1)},${y(line.y[i]).toFixed(1)}`).join(" ");
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  for (const tick of yTicks) {
    chart.append(svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, compact.format(tick)));
  }
  for (const [tick, label] of xTicks ?? yTicks.map((value) => [value, value])) {
    const anchor = String(label).length < 6 ? "middle" : x(tick) < left + 40 ? "start" : x(tick) > width - 60 ? "end" : "middle";
    chart.append(svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: y(0), y2: y(0) + 5 }),
      svg("text", { x: x(tick), y: y(0) + 18, "text-anchor": anchor }, label));
  }
  chart.append(svg("text", { x: (left + width - right) / 2, y: height - 4, "text-anchor": "middle" }, xTitle),
    svg("text", { transform: `translate(12 ${y(yTicks.at(-1) / 2)}) rotate(-90)`, "text-anchor": "middle" }, yTitle));
  if (guide) chart.append(svg("polyline", { points: points(guide), stroke: "#999", "stroke-dasharray": "4 4" }));
  const colour = (i) => COLOURS[i % COLOURS.length];
  series.forEach((line, i) => {
    chart.append(svg("polyline", { points: points(line), fill: "none", stroke: colour(i), "stroke-width": 1.8 }, svg("title", {}, line.name)));
    if (dots || line.x.length < 30) {
      chart.append(...line.x.map((value, k) => svg("circle", { cx: x(value), cy: y(line.y[k]), r: 2.8, fill: colour(i) },
        svg("title", {}, `${line.name}: ${count(line.y[k])}`))));
    }
  });
  return html("figure", {}, html("figcaption", {}, title), chart, legend(series.map((line, i) => [line.name, colour(i)])));
}
