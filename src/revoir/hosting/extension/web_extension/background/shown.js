// What a tab shows, as far as the extension knows by itself.

import { onTabGone } from "./browser.js";
import { documents } from "./documents.js";
import { isExcluded, isWeb, withoutFragment } from "./policy.js";

const GIVEN_UP = /ABORT|CANCEL/;
/** @type {chrome.webRequest.RequestFilter} */
const PAGES = { urls: ["http://*/*", "https://*/*"], types: ["main_frame"] };

/** @type {Map<number, {url: string, status: number, isOwn: boolean}>} By tab: how its latest page was answered. */
const answers = new Map();

/**
 * If so, only the host knows whether it is.
 * @param {string} url
 * @param {string} documentId
 */
export const mayBeRecorded = (url, documentId = "") =>
  isWeb(url) && !isExcluded(url) && !documents.get(documentId)?.isWithheld;

/**
 * `status` is 0 if the page did not load. One that `isOwn` is Revoir's.
 * @param {number} tabId
 * @param {string} url
 */
export function answerFor(tabId, url) {
  const answer = answers.get(tabId);
  return answer?.url === withoutFragment(url) ? { ...answer, wasSeen: true } : { status: 200, isOwn: false, wasSeen: false };
}

/** @param {chrome.tabs.Tab} tab */
export async function shownIn({ id: tabId = -1, url: address }) {
  const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 }).catch(() => null);
  const url = address ?? frame?.url ?? "";
  const { status, isOwn } = answerFor(tabId, url);
  const isBehindDialog = documents.get(frame?.documentId ?? "")?.isBehindDialog;
  return { url, status, isOwn, isBehindDialog, mayBeRecorded: !isOwn && mayBeRecorded(url, frame?.documentId) };
}

/**
 * @param {{tabId: number, url: string, documentLifecycle?: string, statusCode?: number,
 *   responseHeaders?: chrome.webRequest.HttpHeader[]}} answer
 */
export function noteAnswer({ tabId, url, documentLifecycle, statusCode: status = 0, responseHeaders = [] }) {
  if (documentLifecycle === "prerender" || tabId < 0) return;
  const isOwn = responseHeaders.some(({ name }) => name.toLowerCase() === "x-revoir");
  answers.set(tabId, { url: withoutFragment(url), status, isOwn });
}

chrome.webRequest.onErrorOccurred.addListener((failure) => {
  if (!GIVEN_UP.test(failure.error)) noteAnswer(failure);
}, PAGES);
onTabGone((tabId) => answers.delete(tabId));
