// For a service: how its stream is doing, how to send to it, and why events were set aside.

import { byId, count, html } from "dom";
import { BASE, get, hasToken } from "requests";
import { fact } from "sizes";
import { Table } from "table";

const SECONDS_FOR_A_REPLY = 10;
const column = (title, name) => ({ title, value: (letter) => letter[name], isText: true });
const letters = new Table(
  "Latest dead letters",
  [column("Reason", "reason"), column("Message", "message"), column("From", "from")],
  { pageSize: 5 },
);

let before = null;

function showHowToSend({ events, source, settings }) {
  byId("how-to-send").hidden = events > 0;
  const token = hasToken() ? ' -H "Authorization: Bearer $DYNGRAPH_TOKEN"' : "";
  const time = settings.time_unit && settings.time_unit !== "s" ? "1" : "'$(date +%s)'";
  const command = html("pre", {}, `curl ${BASE}events${token} -d '{"u": "ann", "v": "bo", "t": ${time}}'`);
  const text =
    source === "posts"
      ? ["No event has come yet. Send one like this:", command]
      : [`No event has come yet from ${source}.`];
  if (events === 0 && before?.events !== 0) byId("how-to-send").replaceChildren(...text);
}

// Returns the service's counts.
export async function showStream() {
  const stats = { ...(await get("stats", {}, SECONDS_FOR_A_REPLY)), at: performance.now() / 1000 };
  if (stats.started !== before?.started) before = null;
  stats.letters = stats.malformed + stats.late + stats.future + stats.lost;
  const rate = before ? Math.round((stats.events - before.events) / (stats.at - before.at)) : 0;
  const unusual = {
    "held back": stats.held,
    "set aside": stats.letters,
    "out of order": stats.out_of_order,
    repeated: stats.repeated,
    undelivered: stats.undelivered,
  };
  const facts = [
    ["events", stats.events],
    ["a second", rate],
    ["live edges", stats.edges],
    ["windows closed", stats.windows],
    ...Object.entries(unusual).filter(([, value]) => value),
  ];
  byId("stream").replaceChildren(...facts.map(([name, value]) => fact(name, count(value))));
  showHowToSend(stats);
  byId("set-aside").hidden = !stats.letters;
  if (stats.letters && stats.letters !== before?.letters) {
    byId("set-aside").append(letters.element);
    letters.set(await get("dead-letters", {}, SECONDS_FOR_A_REPLY), { keepPage: true });
  }
  before = stats;
  return stats;
}
