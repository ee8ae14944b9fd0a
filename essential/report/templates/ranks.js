// Windows differ in size, so ranks are shown as the share of that window's proteins that score lower.
const timeline = data.timeline,
  windowTicks = spreadTicks(timeline.windows, timeline.labels, 3);
const places = new Map(timeline.places);
const pathOf = (name) => ({
  name,
  x: timeline.windows.filter((_, i) => places.get(name)[i] !== null),
  y: places.get(name).filter((place) => place !== null),
});
const shifts = new Map([...places].map(([name, path]) => [name, path.at(-1) - path.find((place) => place !== null)]));
const followed = [...places.keys()],
  byShift = followed.toSorted((a, b) => shifts.get(b) - shifts.get(a));
const rankChart = (title, names) =>
  lineChart({ title, xTicks: windowTicks, yTitle: "Percentile", series: names.map(pathOf) });

function showMoves() {
  const query = byId("search").value.trim().toLowerCase(),
    sought = followed.filter((name) => name.toLowerCase() === query);
  byId("moves").replaceChildren(
    sought.length ? rankChart(sought[0], sought) : rankChart("The best at the end", followed.slice(0, 6)),
    rankChart("Rose most", byShift.slice(0, 6)),
    rankChart("Fell most", byShift.slice(-6)),
    lineChart({
      title: "Held-out accuracy, %",
      xTicks: windowTicks,
      series: ["auc", "ap"].map((name) => ({ name: name.toUpperCase(), x: timeline.windows, y: timeline[name] })),
    }),
    lineChart({
      title: "The network",
      xTicks: windowTicks,
      series: ["interactions", "proteins"].map((name) => ({ name, x: timeline.windows, y: timeline[name] })),
    }),
  );
}
byId("search").addEventListener("input", showMoves);
showMoves();
