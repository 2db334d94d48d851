// The bodies that did not pass the extension: from the browser's cache, from its capture of the page, or from the origin.

import { isFirefox } from "./browser.js";
import { mayFetchUnseen } from "./csp.js";
import { documents } from "./documents.js";
import { handle } from "./link.js";
import { REDACTED, redactedHeaders } from "./mentions.js";
import { partsOf } from "./mhtml.js";
import { call, enter, gated, requireShown } from "./pages.js";
import { ownFetches } from "./requests.js";

const CAPTURES = 3;
const LATER_READERS = 8;
const LATE_REPORT_MILLISECONDS = 300; // The request of a page that has just been left may be reported after that.
const FETCH_MILLISECONDS = 20_000; // A camera's picture never ends.

/** @typedef {import("./pages.js").Place} Place */

const lateReports = () => new Promise((resolve) => setTimeout(resolve, LATE_REPORT_MILLISECONDS));

/**
 * The capture also holds forms and excluded frames, so only the parts at these URLs leave the extension.
 * @param {Place & {urls: string[]}} wanted
 */
async function shownParts({ tab: tabId, document, urls }) {
  for (let left = CAPTURES; ; left--) {
    try {
      const capture = await chrome.pageCapture.saveAsMHTML({ tabId });
      const text = (await capture?.text()) ?? "";
      await requireShown({ tab: tabId, document });
      return { parts: partsOf(text, new Set(urls), documents.get(document)?.url ?? "") };
    } catch (error) {
      // Its file is sometimes gone before it can be read.
      if (!(error instanceof DOMException) || left === 1) throw error;
    }
  }
}

/**
 * @param {Place} place
 * @param {string} url
 */
function isOfOrigin(place, url) {
  let document = documents.get(place.document) ?? null;
  while (document?.url.startsWith("about:")) document = document.parent;
  return URL.parse(url)?.origin === URL.parse(document?.url ?? "")?.origin;
}

/**
 * In the page's own part of the cache. The request is Revoir's, so it is not reported.
 * @param {Place & {url: string, accept?: string, cache: RequestCache, limit: number}} wanted
 */
async function fetchInPage({ tab, document, ...wanted }) {
  /** @type {{fromCache?: boolean, isSeen?: boolean}} */
  const own = {};
  const name = `${tab} ${wanted.url}`;
  ownFetches.set(name, own);
  try {
    const { value } = await call({ tab, document }, "fetch", wanted);
    return { ...value, headers: redactedHeaders(value?.headers ?? [], wanted.url), fromCache: own.fromCache };
  } catch (error) {
    if (!own.isSeen) await lateReports();
    throw error;
  } finally {
    if (ownFetches.get(name) === own) ownFetches.delete(name);
  }
}

/**
 * The page may read what is of its own origin, and any font that it uses. For the rest, no cookie goes along.
 * @param {Place & {url: string, accept: string, limit: number, isFont: boolean}} wanted
 */
async function fetchAgain(wanted) {
  const { url, accept, limit, isFont } = wanted;
  if (isFirefox) throw new Error("this browser gives every body as it passes");
  if (url.includes(`=${REDACTED}`)) throw new Error("the page did not ask for that");
  if (isFont || isOfOrigin(wanted, url)) return fetchInPage({ ...wanted, cache: "force-cache" });
  const asked = { headers: { accept }, signal: AbortSignal.timeout(FETCH_MILLISECONDS) };
  const answer = await fetch(url, { credentials: "omit", redirect: "error", cache: "no-store", ...asked });
  const body = await answer.blob();
  if (body.size > limit) return {};
  const headers = redactedHeaders([...answer.headers], url);
  return { status: answer.status, headers, data: new Uint8Array(await body.arrayBuffer()).toBase64() };
}

const fetchUnseen = gated(async (/** @type {Parameters<typeof fetchInPage>[0]} */ wanted) =>
  isOfOrigin(wanted, wanted.url) && (await mayFetchUnseen(wanted, wanted.url)) ? fetchInPage(wanted) : {},
);

/**
 * Pages of one origin share their part of the cache, so a later page of the tab can read for one that was left too soon.
 * @param {Parameters<typeof fetchInPage>[0]} wanted
 */
async function readCache(wanted) {
  const { tab, url } = wanted;
  const [at, asker] = [Date.now(), documents.get(wanted.document)];
  let [reader, reading] = [wanted, fetchUnseen(wanted)];
  if (!asker || asker.parent || !isOfOrigin(wanted, url)) return reading;
  for (let left = LATER_READERS; left > 0; left--) {
    if ("data" in ((await reading.catch(() => null)) ?? {})) break;
    const shown = await chrome.webNavigation.getFrame({ tabId: tab, frameId: 0 });
    if (!shown || shown.documentId === reader.document) break;
    if (ownFetches.has(`${tab} ${url}`)) await lateReports();
    if (!asker.mayTell(at)) break;
    const next = (reader = { ...wanted, document: shown.documentId });
    reading = enter(next).then(() => fetchUnseen(next));
  }
  return reading;
}

handle({ "Page.getShownParts": gated(shownParts), "Page.fetch": readCache, "Page.fetchAgain": gated(fetchAgain) });
