// What the scripts in a page report by themselves.

import { onTabGone } from "./browser.js";
import { findDocument } from "./documents.js";
import { enqueue, tell } from "./link.js";
import { isExcluded, policy, wasRecording } from "./policy.js";

const HELD_PASSWORDS = 100;

/** @typedef {import("./documents.js").TabDocument} TabDocument */

/** @type {Map<number, number>} By tab: when the first thing happened there that the host has not been told. */
const unrecordedSince = new Map();
/** @type {object[]} Typed in a pause. A page may repeat one afterwards, so the filter must know it. */
const heldPasswords = [];

/**
 * @param {TabDocument} document
 * @param {{from: string, url: string, payload: string}} report
 * @param {number} at
 */
function heard(document, { from, url, payload }, at) {
  const { tabId: tab, page } = document;
  const message = { method: `Page.${from}`, params: { tab, page: page.id, payload } };
  const isIncluded = !isExcluded(url) && document.wasIncluded(at);
  if (isIncluded && wasRecording(at)) return { ...message, params: { ...message.params, ...takeUnrecorded(tab) } };
  if (page.isWithheld) return null;
  if (isIncluded && !unrecordedSince.has(tab)) unrecordedSince.set(tab, at);
  if (isIncluded && payload.includes('"type":"password"')) holdPassword(JSON.parse(payload).value, url);
  if (!isExcluded(url)) return null;
  // It may go on showing an excluded route after it has left it. If it is a page, its visit ends.
  document.isWithheld = true;
  return document.parent ? null : { method: "Tab.committed", params: { tab, frame: 0, document: "" } };
}

/**
 * @param {string} password
 * @param {string} url
 */
function holdPassword(password, url) {
  heldPasswords.push({ password, origin: new URL(url).origin });
  heldPasswords.splice(0, heldPasswords.length - HELD_PASSWORDS);
}

/** @param {number} tab */
function takeUnrecorded(tab) {
  const pausedSince = unrecordedSince.get(tab);
  unrecordedSince.delete(tab);
  return { pausedSince };
}

chrome.runtime.onMessage.addListener((report, { tab, documentId }) => {
  if (tab?.id === undefined || !["attention", "rendering"].includes(report.from)) return;
  const found = findDocument(tab.id, documentId);
  enqueue(async (at) => {
    const document = await found;
    return document && heard(document, report, at);
  }, { size: report.payload.length });
});

function resumed() {
  for (const typed of heldPasswords.splice(0)) tell("Page.password", typed);
  for (const tab of [...unrecordedSince.keys()]) tell("Tab.resumed", { tab, ...takeUnrecorded(tab) });
  return null;
}

// Behind the pause's last events, which may still be in the queue.
policy.changes.addEventListener("resume", () => enqueue(resumed, { atOnce: true }));
onTabGone((tab) => unrecordedSince.delete(tab));
