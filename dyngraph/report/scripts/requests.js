// Requests to the server that the page came from. None stays open, so any number of tabs can share its connections.

import { byId } from "dom";

const TIMEOUT_SECONDS = 30;
// Behind a proxy the page may have a path prefix, with or without a slash at its end.
export const BASE = `${location.origin}${location.pathname.replace(/\/?$/, "/")}`;
const TOKEN_KEY = `token for ${BASE}`;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

export async function get(path, query = {}, seconds = TIMEOUT_SECONDS) {
  const url = `${BASE}${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;
  // A header cannot hold other characters, and no right token has any.
  const headers = hasToken()
    ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY).replace(/[^!-~]/g, "?")}` }
    : {};
  let reply;
  let text;
  try {
    reply = await fetch(url, { headers, signal: AbortSignal.timeout(1000 * seconds) });
    text = await reply.text();
  } catch (error) {
    const isSlow = error.name === "TimeoutError" || error.name === "AbortError";
    throw new Refusal(isSlow ? `The server has not answered for ${seconds} seconds.` : "The server cannot be reached.");
  }
  byId("unlock").hidden = reply.status !== 401;
  if (reply.status === 401)
    throw new Refusal(hasToken() ? "That token is wrong." : "This server needs its token.", 401);
  const isJson = reply.headers.get("content-type")?.includes("json");
  if (!reply.ok)
    throw new Refusal(isJson ? JSON.parse(text).detail : `The server answered ${reply.status}.`, reply.status);
  return JSON.parse(text);
}

export function askForToken(onGiven) {
  byId("unlock").onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(TOKEN_KEY, byId("token").value.trim());
    onGiven();
  };
}
