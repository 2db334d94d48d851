// "Record everything": which tabs have Chromium's debugger. With none of its sites listed, it is never attached.

import { AttachedTab } from "./attached_tab.js";
import { isFirefox, onTabGone } from "./browser.js";
import { handle, link, status } from "./link.js";
import { isExcluded, policy, recordsEverything } from "./policy.js";
import { noteAuthorization } from "./sign_in_dialog.js";

const LINGER_MILLISECONDS = 2000; // The host is still collecting the bodies of the page that was left.

/** @typedef {{tabId: number, frameId: number, url: string}} Navigation */

/** @type {Map<number, AttachedTab>} */
const attached = new Map();
/** @type {Map<number, string>} By tab: the listed page that is on its way. */
const awaited = new Map();
/** @type {Map<number, number>} */
const lingering = new Map();
/** @type {string | null} The list as it was when the user cancelled the banner. That holds until the list changes. */
let cancelled = null;

const isOn = () => status.state === "recording" && cancelled === null;

/** @param {string} url */
const isWanted = (url) => isOn() && recordsEverything(url);

/** @param {number} tabId The browser refuses for its own pages and under some policies, which leaves all as it was. */
function attach(tabId) {
  clearTimeout(lingering.get(tabId));
  lingering.delete(tabId);
  if (attached.has(tabId)) return;
  const attaching = chrome.debugger.attach({ tabId }, "1.3");
  const tab = new AttachedTab(tabId); // Its commands do not wait for the answer, since the page does not wait either.
  attached.set(tabId, tab);
  attaching.catch(() => attached.get(tabId) === tab && forget(tabId));
}

/** @param {number} tabId */
function forget(tabId) {
  attached.get(tabId)?.close();
  clearTimeout(lingering.get(tabId));
  for (const byTab of [attached, lingering]) byTab.delete(tabId);
}

/** @param {number} tabId */
function detach(tabId) {
  forget(tabId);
  chrome.debugger.detach({ tabId }).catch(() => {});
}

/** @param {Navigation} shown */
function review({ tabId, frameId, url }) {
  if (frameId !== 0) return;
  if (isWanted(url) || isWanted(awaited.get(tabId) ?? "")) return attach(tabId);
  if (!attached.has(tabId)) return;
  if (!isOn() || isExcluded(url)) detach(tabId);
  else if (!lingering.has(tabId)) lingering.set(tabId, setTimeout(detach, LINGER_MILLISECONDS, tabId));
}

/** @param {number} tabId */
async function reviewTab(tabId) {
  const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 }).catch(() => null);
  review({ tabId, frameId: 0, url: frame?.url ?? "" });
}

async function reviewAll() {
  if (cancelled !== JSON.stringify(policy.everything)) cancelled = null;
  if (!isOn()) return [...attached.keys()].forEach(detach);
  if (!attached.size && !policy.everything.length) return;
  for (const { id = -1 } of await chrome.tabs.query({ discarded: false })) void reviewTab(id);
}

/** @param {Navigation} navigation Its first address, or one that it was redirected to. */
function setOut({ tabId, frameId, url }) {
  if (frameId !== 0 || tabId < 0) return;
  awaited.delete(tabId);
  if (!isWanted(url)) return;
  awaited.set(tabId, url);
  attach(tabId);
}

function listen() {
  const { webNavigation } = chrome;
  const pages = { urls: ["http://*/*", "https://*/*"], types: /** @type {["main_frame"]} */ (["main_frame"]) };
  webNavigation.onBeforeNavigate.addListener(setOut);
  chrome.webRequest.onBeforeRedirect.addListener((step) => setOut({ ...step, url: step.redirectUrl }), pages);
  webNavigation.onCommitted.addListener((commit) => {
    if (commit.frameId === 0) awaited.delete(commit.tabId);
    review(commit);
  });
  webNavigation.onErrorOccurred.addListener(({ tabId, frameId, url }) => {
    if (frameId === 0 && awaited.get(tabId) === url) awaited.delete(tabId);
    if (frameId === 0 && attached.has(tabId)) void reviewTab(tabId);
  });
  webNavigation.onHistoryStateUpdated.addListener(review);
  webNavigation.onReferenceFragmentUpdated.addListener(review);
  onTabGone((tabId) => awaited.delete(tabId));
  link.addEventListener("status", reviewAll);
  policy.changes.addEventListener("change", reviewAll);

  chrome.debugger.onDetach.addListener(({ tabId = -1 }, reason) => {
    forget(tabId);
    if (reason !== "canceled_by_user") return;
    cancelled = JSON.stringify(policy.everything);
    void reviewAll();
  });
  chrome.debugger.onEvent.addListener(({ tabId = -1, sessionId }, method, params) => {
    if (method === "Network.requestWillBeSentExtraInfo") noteAuthorization(params ?? {});
    if (attached.has(tabId)) attached.get(tabId)?.heard(sessionId, method, params);
    else detach(tabId); // An earlier run of this worker attached it, and its new frames would wait for ever.
  });
}

if (!isFirefox) listen();

handle({
  "*"(params, { method = "", sessionId = "" }) {
    const tab = [...attached.values()].find((one) => one.has(sessionId));
    if (!tab) throw new Error(`${method} is not known`);
    return tab.obey(sessionId, method, params);
  },
  "Page.getSession": ({ tab, document }) => attached.get(tab)?.sessionOf(document),
});
