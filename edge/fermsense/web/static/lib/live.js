// The node as it is now: polled every few seconds, and known to be stale when that fails.
import { post, read } from "./api.js";
import { seconds } from "./format.js";

const POLL_MS = 3000;
const FRESH_MS = 12_000;
// The node's loop looks at its health every 15 s of its own time, which a demonstration speeds up.
const STALLED_S = 120;

export const live = {
  overview: null,
  signedOut: false,
  failed: false,
  receivedAt: 0,
  advancedAt: Date.now(),
  changes: 0,
  onChange() {},

  /** The node's time. Ages go on growing while it cannot be reached. */
  get now() {
    return seconds(this.overview.now) + (Date.now() - this.receivedAt) / 1000;
  },
  get lost() {
    return this.failed || Date.now() - this.receivedAt > FRESH_MS;
  },
  get stalled() {
    return this.since(this.overview.health.time) > STALLED_S && Date.now() - this.advancedAt > FRESH_MS;
  },
  since(iso) {
    return this.now - seconds(iso);
  },
  /** The age now of a value that was `age_s` old when the station's state was made. */
  age(state, age_s) {
    return age_s == null ? null : age_s + this.since(state.time);
  },
  /** Changes after each command, each `period` of the node's seconds, and at least twice a minute. */
  stamp(period) {
    const turn = Math.floor(seconds(this.overview.now) / period);
    return [this.changes, this.failed, turn, Math.floor(this.receivedAt / 30_000)].join();
  },
};

let asked = 0;
let shown = 0;

export async function refresh() {
  const turn = ++asked;
  const news = await read("overview").then(received, (error) => ({
    failed: true,
    signedOut: error.status === 401 || live.signedOut,
  }));
  if (turn < shown) return;
  shown = turn;
  Object.assign(live, news);
  live.onChange();
}

function received(text) {
  const overview = JSON.parse(text);
  const advancedAt = overview.health.time === live.overview?.health.time ? live.advancedAt : Date.now();
  return { overview, advancedAt, receivedAt: Date.now(), failed: false, signedOut: false };
}

/** Give a command, once for each set of fields. When this resolves, the page shows the effects. */
export async function command(name, ...fieldSets) {
  try {
    for (const fields of fieldSets) await post("commands", { command: name, ...fields });
  } finally {
    live.changes += 1;
    await refresh();
  }
}

export function follow(onChange) {
  live.onChange = onChange;
  const look = () => {
    if (document.hidden || live.signedOut) return;
    if (live.lost) onChange();
    refresh();
  };
  document.addEventListener("visibilitychange", look);
  setInterval(look, POLL_MS);
  refresh();
}
