// The toolbar button: whether the page in front is recorded, and how many copies of it there are.
//
// The host is asked only once a page has loaded, and is given the tab's number, never an address.

import { ask } from "./ask.js";
import { link, status } from "./link.js";
import { policy } from "./policy.js";
import { mayBeRecorded, shownIn } from "./shown.js";

const AFTER_LOAD_MILLISECONDS = 500;
const WHILE_LOADING_MILLISECONDS = 4000;
const LONGEST_WAIT_MILLISECONDS = 16_000; // For the open visit to become a copy.
const OFFER = "↺"; // Firefox clips a word.
const COLOURS = { count: "#4a453e", offer: "#a44a24" };

/** @typedef {{icon: "recording" | "unrecorded" | "paused" | "stopped", title: string, badge?: string}} Look */

/** @type {Look} */
const UNRECORDED = { icon: "unrecorded", title: "This page is not recorded" };
/** @type {Record<typeof status.state, Look>} */
const LOOKS = {
  recording: { icon: "recording", title: "Recording" },
  standby: { icon: "unrecorded", title: "The recording browser records this window itself" },
  paused: { icon: "paused", title: "Recording is paused" },
  connecting: { icon: "unrecorded", title: "Starting" },
  stopped: { icon: "stopped", title: "Recording has stopped" },
  silent: { icon: "stopped", title: "Not recording: Revoir does not answer" },
  gone: { icon: "stopped", title: "Not recording: Revoir is not running" },
};

/** @type {Map<number, number>} By tab: the timer of its next look. An answer to an earlier one is out of date. */
const timers = new Map();

/**
 * @param {Look} look
 * @param {number} [tabId] Without it, the look of every tab as it begins a page.
 */
function paint({ icon, title, badge = "" }, tabId) {
  const { action } = chrome;
  const path = { 16: `/icons/${icon}-16.png`, 32: `/icons/${icon}-32.png` };
  // The tab may have closed.
  return Promise.allSettled([
    action.setIcon({ tabId, path }),
    action.setTitle({ tabId, title: `Revoir: ${title}` }),
    action.setBadgeText({ tabId, text: badge }),
    action.setBadgeBackgroundColor({ tabId, color: badge === OFFER ? COLOURS.offer : COLOURS.count }),
  ]);
}

/**
 * @param {chrome.tabs.Tab} tab
 * @returns {Promise<Look & {isFinal?: boolean}>}
 */
async function lookOf(tab) {
  if (status.state !== "recording") return LOOKS[status.state];
  const shown = await shownIn(tab);
  if (!shown.mayBeRecorded) return UNRECORDED;
  const found = await ask("badge", { tab: tab.id, status: shown.status }).catch(() => null);
  if (!found) return LOOKS[status.state];
  const { isRecorded, copies, offersCopy, isFinal = false } = found;
  if (!isRecorded) return { ...UNRECORDED, isFinal };
  if (offersCopy) return { icon: "recording", title: "This page failed, but you have a copy", badge: OFFER };
  const title = `Recording this page${copies ? ` (${copies} ${copies === 1 ? "copy" : "copies"})` : ""}`;
  return { icon: "recording", title, badge: copies > 999 ? "1k+" : String(copies || ""), isFinal };
}

/**
 * @param {number} tabId
 * @param {number} wait
 */
function refresh(tabId, wait = 0) {
  clearTimeout(timers.get(tabId));
  const timer = setTimeout(async () => {
    const tab = await chrome.tabs.get(tabId).catch(() => null);
    const look = tab?.active ? await lookOf(tab) : null;
    if (timers.get(tabId) !== timer) return;
    timers.delete(tabId);
    if (look) void paint(look, tabId);
    const next = wait * 2 || AFTER_LOAD_MILLISECONDS;
    if (look?.isFinal === false && next <= LONGEST_WAIT_MILLISECONDS) refresh(tabId, next);
  }, wait);
  timers.set(tabId, timer);
}

/** After anything that may change what the button says. Other tabs follow as they come to the front. */
export async function refreshButton() {
  void paint(LOOKS[status.state]);
  for (const { id = -1 } of await chrome.tabs.query({ active: true })) refresh(id);
}

/**
 * @param {number} wait
 * @returns {(event: {tabId: number, frameId: number, url: string, documentId: string}) => void}
 */
function refreshAfter(wait) {
  return ({ tabId, frameId, url, documentId }) => {
    if (frameId === 0) refresh(tabId, mayBeRecorded(url, documentId) ? wait : 0);
  };
}

const { onCommitted, onCompleted, onErrorOccurred, onHistoryStateUpdated, onReferenceFragmentUpdated } =
  chrome.webNavigation;
onCommitted.addListener(refreshAfter(WHILE_LOADING_MILLISECONDS));
for (const event of [onCompleted, onErrorOccurred, onHistoryStateUpdated, onReferenceFragmentUpdated]) {
  event.addListener(refreshAfter(AFTER_LOAD_MILLISECONDS));
}
chrome.tabs.onActivated.addListener(({ tabId }) => refresh(tabId));
link.addEventListener("status", refreshButton);
policy.changes.addEventListener("change", refreshButton);
void chrome.action.setBadgeTextColor({ color: "#fff" });
void refreshButton();
