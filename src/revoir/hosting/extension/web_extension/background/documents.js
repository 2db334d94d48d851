// The documents of every tab, and the gate: whether what one of them does may be told to the host.

import { isExcluded, isWeb, wasRecording } from "./policy.js";

const KEPT_PAGES = 12; // Of a tab. More than the back-forward cache holds.
const KEPT_FRAMES = 500; // Of a page.
const KEPT_ADDRESSES = 20;
/** If a page of its own origin follows this one, Firefox gives both the same id. */
export const BLANK = "about:blank";

export class TabDocument {
  /** Once a document has been kept from the host, nothing more of it is sent. */
  isWithheld = false;
  /** Of a page: it is withheld because it could print a password from the browser's sign-in dialog. */
  isBehindDialog = false;
  /** Of a page. It is committed again if it was prerendered, or comes back from the back-forward cache. */
  wasCommitted = false;
  bornAt = Date.now();
  /** @type {{url: string, until: number}[]} Its earlier routes. */
  left = [];
  /** @type {Set<string>} Of a page: the ids of the documents inside it. */
  frames = new Set();
  /** Of a page: aborted while its tab shows another. A call to one in the back-forward cache would wait for ever. */
  stay = new AbortController();

  /**
   * @param {string} id
   * @param {number} tabId
   * @param {string} url
   * @param {TabDocument | null} parent
   */
  constructor(id, tabId, url, parent) {
    this.id = id;
    this.tabId = tabId;
    this.url = url;
    this.parent = parent;
    /** @type {TabDocument} */
    this.page = parent?.page ?? this;
  }

  /** @param {string} url */
  movedTo(url) {
    if (url === this.url) return;
    this.left = [...this.left.slice(-KEPT_ADDRESSES), { url: this.url, until: Date.now() }];
    this.url = url;
  }

  /**
   * A change of route and a request reach us by different ways, so every route since that time counts.
   * @param {number} at
   * @returns {boolean} Whether neither it nor a document around it was excluded.
   */
  wasIncluded(at) {
    const urls = [this.url, ...this.left.filter(({ until }) => until >= at).map(({ url }) => url)];
    return !this.isWithheld && !urls.some(isExcluded) && (this.parent?.wasIncluded(at) ?? isWeb(this.url));
  }

  /** @param {number} at */
  mayTell(at) {
    return wasRecording(at) && this.wasIncluded(at);
  }
}

/** @type {Map<string, TabDocument>} */
export const documents = new Map();
/** @type {Map<number, TabDocument[]>} By tab. */
const pages = new Map();

/**
 * @param {{documentId: string, parentDocumentId?: string, tabId: number, url: string}} frame
 * @returns {TabDocument | null} Null if its parent is not known.
 */
export function noteDocument({ documentId, parentDocumentId, tabId, url }) {
  const parent = parentDocumentId ? documents.get(parentDocumentId) : null;
  if (parent === undefined) return null;
  const known = documents.get(documentId);
  const isNew = !known || (known.url === BLANK && url !== BLANK);
  const document = isNew ? new TabDocument(documentId, tabId, url, parent) : known;
  documents.set(documentId, document);
  if (parent) {
    const { frames } = parent.page;
    const [oldest] = frames.add(documentId);
    if (frames.size > KEPT_FRAMES && frames.delete(oldest)) documents.delete(oldest);
  } else {
    const kept = [...(pages.get(tabId) ?? []).filter((page) => page.id !== documentId), document];
    kept.splice(0, kept.length - KEPT_PAGES).forEach(forgetPage);
    pages.set(tabId, kept);
  }
  return document;
}

/**
 * @param {number} tabId
 * @param {string | undefined} documentId
 * @returns {Promise<TabDocument | null>} Null if it went before anything was known of it.
 */
export async function findDocument(tabId, documentId) {
  if (!documentId) return null;
  if (documents.has(documentId)) return documents.get(documentId) ?? null;
  const frame = await chrome.webNavigation.getFrame({ tabId, documentId }).catch(() => null);
  if (!frame) return null;
  await findDocument(tabId, frame.parentDocumentId);
  return noteDocument({ ...frame, documentId, tabId });
}

/** @param {TabDocument} page */
export function noteShown(page) {
  for (const other of pages.get(page.tabId) ?? []) if (other !== page) other.stay.abort();
  if (page.stay.signal.aborted) page.stay = new AbortController();
}

/**
 * @template Result
 * @param {TabDocument} page
 * @param {() => Promise<Result>} work
 * @returns {Promise<Result>}
 */
export function whileShown({ stay: { signal } }, work) {
  return new Promise((resolve, reject) => {
    const left = () => reject(new Error("the page was left"));
    if (signal.aborted) return left();
    signal.addEventListener("abort", left);
    work().then(resolve, reject).finally(() => signal.removeEventListener("abort", left));
  });
}

/** @param {TabDocument} page */
function forgetPage(page) {
  page.stay.abort();
  for (const id of [page.id, ...page.frames]) documents.delete(id);
}

/** @param {number} tabId */
export function forgetTab(tabId) {
  pages.get(tabId)?.forEach(forgetPage);
  pages.delete(tabId);
}

/**
 * A service worker belongs to no tab. It is heard only while every document that it may serve is.
 * @param {string} origin
 * @param {number} at
 */
export function mayTellOfWorker(origin, at) {
  const isShown = (/** @type {TabDocument} */ { page }) => !page.stay.signal.aborted;
  const served = [...documents.values()].filter((one) => one.url.startsWith(`${origin}/`) && isShown(one));
  return wasRecording(at) && !isExcluded(origin) && served.every((one) => one.wasIncluded(at));
}
