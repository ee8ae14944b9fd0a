// The control of time: the slider, its buttons, play, and the keys.

import { byId } from "dom";
import { changeView } from "view";

const MILLISECONDS_PER_WINDOW = 700;

let run;
let present;
let timer = null;

function goTo(at) {
  const window = run.windows[Math.max(Math.min(at, run.windows.length - 1), 0)];
  present = window;
  changeView({ window: window.number }, { replace: true });
}

function togglePlay() {
  if (timer === null && present.at === run.windows.length - 1) goTo(0);
  const step = () => (present.at === run.windows.length - 1 ? togglePlay() : goTo(present.at + 1));
  clearInterval(timer);
  timer = timer === null ? setInterval(step, MILLISECONDS_PER_WINDOW) : null;
  Object.assign(byId("play"), { textContent: timer === null ? "Play" : "Pause", ariaPressed: String(timer !== null) });
}

const KEYS = { ArrowLeft: () => goTo(present.at - 1), ArrowRight: () => goTo(present.at + 1), p: togglePlay };

byId("earlier").onclick = KEYS.ArrowLeft;
byId("later").onclick = KEYS.ArrowRight;
byId("play").onclick = togglePlay;
byId("slider").oninput = ({ target }) => goTo(target.valueAsNumber);
byId("follow")?.addEventListener("click", ({ target }) =>
  changeView({ window: target.ariaPressed === "true" ? present.number : null }),
);
addEventListener("keydown", (event) => {
  const isForControl = event.target.matches?.("input, select") && (event.target.type !== "range" || event.key !== "p");
  if (present && !isForControl && !(event.altKey || event.ctrlKey || event.metaKey)) KEYS[event.key]?.();
});

export function showTime(shownRun, { window, isFollowing }) {
  [run, present] = [shownRun, window];
  Object.assign(byId("slider"), { max: run.windows.length - 1, value: window.at, ariaValueText: window.label });
  byId("moment").textContent = window.label;
  if (byId("follow")) byId("follow").ariaPressed = String(isFollowing);
  const zone = run.zone
    ? ` Times are in ${run.zone}.`
    : window.label.startsWith("day")
      ? " Days count from time 0."
      : "";
  byId("time-note").textContent =
    `A window is named by its start, and shows the graph at its end.${zone} Keys: ← and → step, p plays.`;
}
