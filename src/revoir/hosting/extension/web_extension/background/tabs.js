// What each tab shows. Of a page that may not be recorded, the host learns only that the tab has moved on.

import { BLANK, documents, forgetTab, noteDocument, noteShown } from "./documents.js";
import { connect, enqueue, enqueueLoaded, handle, link, status } from "./link.js";
import { noteTold, noteWithheld } from "./mentions.js";
import { isExcluded, isWeb, policy, wasRecording } from "./policy.js";
import { answerFor } from "./shown.js";

const FORGET_MILLISECONDS = 2000; // What a closing tab has sent is still on its way.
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
 * @param {object} more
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
  document.isWithheld ||= answerFor(tab, url).isOwn; // The host may not have heard its headers.
  enqueue((at) => {
    const isTold = wasRecording(at) && isWeb(url) && !isExcluded(url) && !document.isWithheld;
    document.isWithheld = !isTold;
    (isTold ? noteTold : noteWithheld)(url);
    const page = isTold ? { url, transition, qualifiers, ...more } : { isBlank: url === BLANK };
    const id = url === BLANK ? "" : document.id;
    return { method: "Tab.committed", params: { tab, frame, document: id, isPrerendered, ...page } };
  });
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

/**
 * @param {number} tabId
 * @param {string} documentId
 * @returns {Promise<number>} When it began to load, which may be long before this worker did.
 */
async function birthOf(tabId, documentId) {
  const script = { target: { tabId, documentIds: [documentId] }, func: () => performance.timeOrigin, injectImmediately: true };
  const [found] = await chrome.scripting.executeScript(script).catch(() => []);
  return found?.result ?? 0;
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
  // A page does not tell which of its parts came in a pause.
  const mayBeOfPause = visit === undefined && policy.resumedAt > 0;
  const since = mayBeOfPause ? await birthOf(tabId, frame.documentId) : (visit?.started ?? 0) / 1000;
  if (told.has(tabId)) return;
  const commit = { ...frame, tabId, frameId: 0 };
  const document = noteDocument(commit);
  if (document && (visit === null || !wasRecording(since))) document.isWithheld = true;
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

chrome.tabs.onRemoved.addListener((tab) => {
  enqueue(() => ({ method: "Tab.closed", params: { tab } }));
  told.delete(tab);
  void chrome.storage.session.remove(noteName(tab));
  setTimeout(() => forgetTab(tab), FORGET_MILLISECONDS);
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
