// What each tab shows. Of a page that may not be recorded, the host learns only that the tab has moved on.

import { isFirefox, onTabGone } from "./browser.js";
import { BLANK, documents, forgetTab, noteDocument, noteShown } from "./documents.js";
import { connect, enqueue, enqueueLoaded, handle, link, status } from "./link.js";
import { noteTold, noteWithheld } from "./mentions.js";
import { isExcluded, isWeb, wasRecording } from "./policy.js";
import { answerFor } from "./shown.js";
import { pageMayPrintPassword } from "./sign_in_dialog.js";

const FORGET_MILLISECONDS = 2000; // What a closing tab has sent is still on its way.
const INSPECTION_MILLISECONDS = 1000; // All later events wait for it.
const NOT_AN_ERROR_PAGE = /ERR_ABORTED|^Error code/; // Firefox goes on to commit its error page.

/** @typedef {import("./documents.js").TabDocument} TabDocument */
/**
 * @typedef {{documentId: string, parentDocumentId?: string, tabId: number, frameId: number, url: string,
 *   documentLifecycle?: string, transitionType?: string, transitionQualifiers?: string[]}} Commit
 */

/** @type {Set<number>} The tabs whose page this host has been told of. */
const told = new Set();

/** @param {number} tabId The host's note of a tab's visit outlives both the host and this worker, but not the browser. */
const noteName = (tabId) => `tab-${tabId}`;

/**
 * @param {Commit} commit
 * @param {{failed?: boolean, isLoaded?: boolean, visit?: object | null}} more
 */
function committed(commit, more = {}) {
  const document = noteDocument(commit);
  if (!document || document.parent) return;
  const { tabId: tab, frameId: frame, url, transitionType: transition, transitionQualifiers: qualifiers } = commit;
  const isPrerendered = commit.documentLifecycle === "prerender";
  if (!isPrerendered) {
    if (status.state !== "gone") told.add(tab); // Else the next host adopts it.
    noteShown(document);
  }
  document.movedTo(url);
  const mayBeLate = !isFirefox && !document.wasCommitted; // Firefox reports a page before its requests.
  document.wasCommitted = true;
  const { isOwn, wasSeen } = answerFor(tab, url);
  document.isWithheld ||= isOwn; // The host may not have heard its headers.
  const isUnknown = !(wasSeen || document.isWithheld || "isLoaded" in more) && isWeb(url) && !isExcluded(url);
  const late = () => new Promise((resolve) => setTimeout(resolve, INSPECTION_MILLISECONDS, {}));
  const inspected = isUnknown ? Promise.race([inspect(tab, document.id), late()]) : null;
  enqueue(async (at) => {
    if (await pageMayPrintPassword(url)) document.isWithheld = document.isBehindDialog = true;
    if ((await inspected)?.isOwn) document.isWithheld = true;
    const isTold = wasRecording(at) && isWeb(url) && !isExcluded(url) && !document.isWithheld;
    document.isWithheld = !isTold;
    (isTold ? noteTold : noteWithheld)(url);
    const page = isTold ? { url, transition, qualifiers, ...more } : { isBlank: url === BLANK };
    const id = url === BLANK ? "" : document.id;
    return { method: "Tab.committed", params: { tab, frame, document: id, isPrerendered, ...page } };
  }, { announces: mayBeLate ? document.id : undefined });
}

/** @param {{documentId: string, url: string}} route */
function moved({ documentId, url }) {
  const document = documents.get(documentId);
  document?.movedTo(url);
  if (!document || document.parent) return;
  enqueue((at) => {
    (document.mayTell(at) ? noteTold : noteWithheld)(url);
    return null;
  });
}

/** Runs in a page. Of its headers it keeps only Server-Timing, and in Firefox only if it is a secure context. */
function originsOfPage() {
  const [entry] = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("navigation"));
  return { bornAt: performance.timeOrigin, isOwn: entry?.serverTiming?.some(({ name }) => name === "revoir") };
}

/**
 * For a page whose answer came unseen.
 * @param {number} tabId
 * @param {string} documentId
 * @returns {Promise<{bornAt?: number, isOwn?: boolean}>} When it began to load, and whether Revoir served it.
 */
async function inspect(tabId, documentId) {
  const script = { target: { tabId, documentIds: [documentId] }, func: originsOfPage, injectImmediately: true };
  const [found] = await chrome.scripting.executeScript(script).catch(() => []);
  return found?.result ?? {};
}

/** @param {chrome.tabs.Tab} tab One that was open before this host started. */
async function adopt({ id: tabId = -1, status: loading }) {
  const [frame, notes] = await Promise.all([
    chrome.webNavigation.getFrame({ tabId, frameId: 0 }).catch(() => null),
    chrome.storage.session.get(noteName(tabId)),
  ]);
  if (!frame || frame.errorOccurred) return;
  const note = /** @type {{document: string, visit: {started: number} | null} | undefined} */ (notes[noteName(tabId)]);
  const visit = note?.document === frame.documentId ? note.visit : undefined;
  const mayBeRecorded = visit === undefined && isWeb(frame.url) && !isExcluded(frame.url);
  const { bornAt = 0, isOwn } = mayBeRecorded ? await inspect(tabId, frame.documentId) : {};
  const mayBeOwn = mayBeRecorded && (isOwn ?? !answerFor(tabId, frame.url).wasSeen);
  const since = visit ? visit.started / 1000 : bornAt; // A page does not tell which of its parts came in a pause.
  if (told.has(tabId)) return;
  const commit = { ...frame, tabId, frameId: 0 };
  const document = noteDocument(commit);
  if (document && (visit === null || mayBeOwn || !wasRecording(since))) document.isWithheld = true;
  committed(commit, { isLoaded: loading === "complete", visit });
}

const { webNavigation } = chrome;
webNavigation.onCommitted.addListener((commit) => committed(commit));
webNavigation.onErrorOccurred.addListener((failure) => {
  if (!NOT_AN_ERROR_PAGE.test(failure.error) && !documents.has(failure.documentId)) committed(failure, { failed: true });
});
webNavigation.onHistoryStateUpdated.addListener(moved);
webNavigation.onReferenceFragmentUpdated.addListener(moved);
webNavigation.onCompleted.addListener(({ tabId: tab, documentId: document, parentDocumentId }) => {
  if (parentDocumentId) return;
  enqueueLoaded(() => ({ method: "Tab.loaded", params: { tab, document } }));
  if (status.state === "gone") connect();
});
webNavigation.onCreatedNavigationTarget.addListener(({ tabId: tab, sourceTabId, sourceFrameId }) => {
  const source = webNavigation.getFrame({ tabId: sourceTabId, frameId: sourceFrameId }).catch(() => null);
  enqueue(async (at) => {
    const isTold = documents.get((await source)?.documentId ?? "")?.mayTell(at);
    return isTold ? { method: "Tab.opened", params: { tab, opener: sourceTabId } } : null;
  });
});

onTabGone((tab) => {
  enqueue(() => ({ method: "Tab.closed", params: { tab } }));
  told.delete(tab);
  void chrome.storage.session.remove(noteName(tab));
  setTimeout(() => forgetTab(tab), FORGET_MILLISECONDS);
});

chrome.tabs.onReplaced.addListener(async (tabId) => {
  const tab = await chrome.tabs.get(tabId).catch(() => null);
  if (tab && !tab.discarded) await adopt(tab);
});

link.addEventListener("lost", () => told.clear());
link.addEventListener("ready", async () => (await chrome.tabs.query({ discarded: false })).forEach(adopt));

handle({
  /** `visit` is null if a later host may not record the page. */
  "Tab.note"({ tab, document, visit, isRefused }) {
    const page = documents.get(document);
    if (page && isRefused) page.isWithheld = true;
    if (told.has(tab)) return chrome.storage.session.set({ [noteName(tab)]: { document, visit } });
  },
  async "Tab.getWindow"({ tab }) {
    const { left, top, width, height } = await chrome.windows.get((await chrome.tabs.get(tab)).windowId);
    return { left, top, width, height };
  },
});
