// The port to the host. It carries messages in the form of the DevTools protocol, each ending in a zero, in pieces.
//
// Nothing here waits for the host on a page's behalf. Events wait in one queue, which keeps their order and lets a
// loading page have the processor. Each is put into words only as it leaves, once the policy is known.

import { greeting, hasAccess, reloadFor } from "./greeting.js";
import { policy, setPolicy } from "./policy.js";

const HOST = "org.revoir.host";
const NOT_STARTED = "Revoir's host did not start. Revoir may have been moved or removed.";
const PROTOCOL = 1;
const PIECE_CHARACTERS = 4_000_000;
const HOLD_MILLISECONDS = 50;
const LOADING_HOLD_MILLISECONDS = 900; // A crash may lose only the last second.
const SILENCE_MILLISECONDS = 5000;
const START_MILLISECONDS = 30_000;
const LONGEST_RETRY_MILLISECONDS = 60_000;
const FIRST_BACKLOG = 160 * 2 ** 20; // Until a host has said.

/** @typedef {{method?: string, id?: number, sessionId?: string} & Record<string, unknown>} Message */
/** @typedef {(params: any, message: Message) => unknown} Handler */
/** @typedef {(at: number) => Message | null | Promise<Message | null>} Pending Null if it is not to be sent. */

/**
 * The host gives "recording", "paused", "stopped" (it says why in `problem`) and "standby" (Revoir records this browser
 * itself).
 * @type {{state: "connecting" | "gone" | "silent" | "recording" | "paused" | "stopped" | "standby", problem: string}}
 */
export const status = { state: "connecting", problem: "" };
/** Fires "status" when that changes, "ready" when a new host has given its policy, and "lost" when a host has gone. */
export const link = new EventTarget();

/** @type {Map<string, Handler>} */
const handlers = new Map();
/** @type {chrome.runtime.Port | null} */
let port = null;
/** @type {{at: number, pending: Pending, from?: string}[]} */
let queue = [];
let hostStatus = { ...status };
let isReady = false;
let isFlushing = false;
let unfinished = "";
let [queued, sent, confirmed, backlog, heardAt] = [0, 0, 0, FIRST_BACKLOG, 0];
let loadingUntil = 0;
let [holdTimer, silenceTimer, retryTimer, retryAfter] = [0, 0, 0, 500];

/** @param {Record<string, Handler>} methods By name. "*" takes those that have no other. */
export function handle(methods) {
  for (const [method, handler] of Object.entries(methods)) handlers.set(method, handler);
}

/** Whether there is any point in gathering events. */
export const isListening = () => port !== null && (!isReady || policy.isRecording);

const unheard = () => queued + sent - confirmed;
/** Whether bodies should be let go, so that one fast download does not cost the link. */
export const isBehind = () => unheard() > backlog / 2;

/**
 * @param {Pending} pending
 * @param {{atOnce?: boolean, size?: number, from?: string, announces?: string}} options `size` is what it holds on to,
 *   if that may be much. An event that `announces` a document goes ahead of those that have come `from` it.
 */
export function enqueue(pending, { atOnce = false, size = 0, from, announces } = {}) {
  if (!port) return;
  if (unheard() > backlog) return drop("Revoir fell too far behind.");
  queued += size;
  const first = announces ? queue.findIndex((one) => one.from === announces) : -1;
  if (first < 0) queue.push({ at: Date.now(), pending, from });
  else queue.splice(first, 0, { at: queue[first].at, pending });
  if (atOnce) void flush();
  else holdTimer ||= setTimeout(flush, Math.max(HOLD_MILLISECONDS, loadingUntil - Date.now()));
}

/** A page has begun to load. What is not urgent waits until it has, within a limit. */
export function yieldToLoad() {
  loadingUntil = (queue[0]?.at ?? Date.now()) + LOADING_HOLD_MILLISECONDS;
  clearTimeout(holdTimer);
  holdTimer = setTimeout(flush, loadingUntil - Date.now());
}

/** @param {Pending} pending The news that a page has loaded. */
export function enqueueLoaded(pending) {
  loadingUntil = 0;
  enqueue(pending, { atOnce: true });
}

/**
 * For an event that tells nothing of any page.
 * @param {string} method
 * @param {object} params
 */
export const tell = (method, params) => enqueue(() => ({ method, params }), { atOnce: true });

async function flush() {
  clearTimeout(holdTimer);
  holdTimer = 0;
  if (isFlushing || !isReady) return;
  isFlushing = true;
  const [items, to] = [queue.splice(0), port];
  let text = "";
  queued = 0;
  for (const { at, pending } of items) {
    const message = await Promise.try(pending, at).catch(console.error);
    if (!message) continue;
    if (at > heardAt) text += framed({ method: "Relay.heard", params: { at: (heardAt = at) * 1000 } });
    text += framed(message);
  }
  if (text && to === port) post(text + framed({ method: "Relay.mark", params: { sent: (sent += text.length) } }));
  isFlushing = false;
  if (queue.length && !holdTimer) void flush();
}

/** @param {Message} message */
const framed = (message) => `${JSON.stringify(message)}\0`;

/** @param {string} text */
function post(text) {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PIECE_CHARACTERS;
    if (/[\uD800-\uDBFF]/.test(text.charAt(end - 1))) end++;
    port?.postMessage({ text: text.slice(start, end) });
  }
  silenceTimer ||= setTimeout(fellSilent, isReady ? SILENCE_MILLISECONDS : START_MILLISECONDS);
}

function fellSilent() {
  if (isReady) show({ state: "silent", problem: "Revoir does not answer." });
  else drop("Revoir did not start.");
}

/** @param {typeof status} shown */
function show(shown) {
  if (shown.state === status.state && shown.problem === status.problem) return;
  Object.assign(status, shown);
  link.dispatchEvent(new Event("status"));
}

/** @param {{text: string}} piece */
function received({ text }) {
  const messages = (unfinished + text).split("\0");
  unfinished = messages.pop() ?? "";
  for (const message of messages) void obey(JSON.parse(message));
}

/** @param {Message} message One whose id is 0 wants no answer. */
async function obey(message) {
  const { id, method = "", params } = message;
  const from = port;
  /** @type {Message} */
  let answer;
  try {
    const handler = handlers.get(method) ?? handlers.get("*");
    if (!handler) throw new Error(`${method} is not known`);
    answer = { id, result: (await handler(params, message)) ?? {} };
  } catch (error) {
    answer = { id, error: { message: String(error) } };
  }
  if (id && from === port) enqueue(() => answer, { atOnce: true });
}

export function connect() {
  if (port) return;
  clearTimeout(retryTimer);
  const opened = (port = chrome.runtime.connectNative(HOST));
  opened.onMessage.addListener(received);
  opened.onDisconnect.addListener(() => {
    const error = /** @type {{error?: Error}} */ (opened).error ?? chrome.runtime.lastError;
    if (port === opened) drop(error?.message ?? (isReady ? "Revoir's host has ended." : NOT_STARTED));
  });
  void greeting().then((params) => {
    if (port === opened) post(framed({ method: "Extension.started", params: { protocol: PROTOCOL, ...params } }));
  });
}

/** @param {string} problem */
function drop(problem) {
  port?.disconnect();
  clearTimeout(silenceTimer);
  [port, queue, unfinished, isReady] = [null, [], "", false];
  [queued, sent, confirmed, heardAt, silenceTimer] = [0, 0, 0, 0, 0];
  retryAfter = Math.min(retryAfter * 2, LONGEST_RETRY_MILLISECONDS);
  retryTimer = setTimeout(connect, retryAfter);
  show({ state: "gone", problem });
  link.dispatchEvent(new Event("lost"));
}

function heardFromHost() {
  clearTimeout(silenceTimer);
  silenceTimer = sent > confirmed ? setTimeout(fellSilent, SILENCE_MILLISECONDS) : 0;
  show(hostStatus);
}

for (const change of [chrome.permissions.onAdded, chrome.permissions.onRemoved]) {
  change.addListener(async () => tell("Extension.changed", { hasAccess: await hasAccess() }));
}

handle({
  "Extension.reloadFor": reloadFor,
  "Relay.configure"(settings) {
    backlog = settings.backlog_bytes ?? backlog;
    link.dispatchEvent(new CustomEvent("configure", { detail: settings }));
  },
  "Relay.marked"(mark) {
    [confirmed, retryAfter] = [mark.sent, 500];
    heardFromHost();
  },
  "Extension.setPolicy"({ state, problem, ...rules }) {
    const wasReady = isReady;
    [hostStatus, isReady] = [{ state, problem }, true];
    setPolicy(rules, wasReady);
    heardFromHost();
    if (!wasReady) link.dispatchEvent(new Event("ready"));
    void flush();
  },
});
