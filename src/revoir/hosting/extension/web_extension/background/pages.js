// Between the host and the scripts in a page: their reports, its calls, and what only the background can get of a page.

import { mayFetchUnseen } from "./csp.js";
import { documents, findDocument, whileShown } from "./documents.js";
import { enqueue, handle, tell } from "./link.js";
import { REDACTED, redactedHeaders, redactedUrl } from "./mentions.js";
import { partsOf } from "./mhtml.js";
import { photograph } from "./photograph.js";
import { isExcluded, policy, wasRecording } from "./policy.js";
import { ownFetches } from "./requests.js";

const SCRIPTS = ["content/bridge.js", "content/attention.js", "content/world.js", "content/frame.js"];
const HELD_PASSWORDS = 100;
const PLACES_MILLISECONDS = 100;
const CAPTURES = 3;
const LATER_READERS = 8;
const LATE_REPORT_MILLISECONDS = 300; // The request of a page that has just been left may be reported after that.
const FETCH_MILLISECONDS = 20_000; // A camera's picture never ends.

/** @typedef {import("./documents.js").TabDocument} TabDocument */
/** @typedef {{tab: number, document: string}} Place */
/** @typedef {{index: number, width: number, height: number, url: string}} FramePlace */

/** @type {Map<number, number>} By tab: when the first thing happened there that the host has not been told. */
const unrecordedSince = new Map();
/** @type {object[]} Typed in a pause. A page may repeat one afterwards, so the filter must know it. */
const heldPasswords = [];

const lateReports = () => new Promise((resolve) => setTimeout(resolve, LATE_REPORT_MILLISECONDS));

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
chrome.tabs.onRemoved.addListener((tab) => unrecordedSince.delete(tab));

/**
 * Does something in a document only if it may be recorded, before and after.
 * @template Params, Result
 * @param {(params: Params & Place) => Promise<Result>} work
 */
const gated = (work) => async (/** @type {Params & Place} */ params) => {
  const [at, document] = [Date.now(), await findDocument(params.tab, params.document)];
  const result = document?.mayTell(at) ? await whileShown(document.page, () => work(params)) : undefined;
  if (!document?.mayTell(at)) throw new Error("it is not recorded");
  return result;
};

/**
 * @param {Place} place
 * @param {string} name
 * @param {unknown[]} values
 */
async function call({ tab, document: documentId }, name, ...values) {
  const answer = await chrome.tabs.sendMessage(tab, { call: name, values }, { documentId });
  if (!answer) throw new Error("the document has gone");
  return /** @type {{value?: any, fault?: string}} */ (answer);
}

/** Runs in a frame. Its place among `window.frames` is all that both it and its parent can see. */
function placeInParent() {
  const index = Array.from({ length: parent.length }, (_, at) => parent[at]).indexOf(window);
  return { index, width: innerWidth, height: innerHeight, url: location.href };
}

/** @type {Map<string, Promise<(FramePlace & {id: string})[]>>} A page's frames are asked for together. */
const recentPlaces = new Map();

/** @param {Place} parent */
async function placesOfFrames({ tab: tabId, document }) {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  const children = frames.filter(({ parentDocumentId, url }) => parentDocumentId === document && !isExcluded(url));
  const asked = children.map(async ({ documentId: id }) => {
    const script = { target: { tabId, documentIds: [id] }, func: placeInParent, injectImmediately: true };
    const late = new Promise((resolve) => setTimeout(resolve, 1000, [])); // One frame that hangs must not cost the rest.
    const [found] = await Promise.race([chrome.scripting.executeScript(script).catch(() => []), late]);
    return found?.result ? [{ ...found.result, id }] : [];
  });
  return (await Promise.all(asked)).flat();
}

/**
 * Chromium does not tell which frame an element holds. One in a shadow tree has no index, and is told by its looks.
 * @param {Place} parent
 * @param {FramePlace} element
 */
async function frameAt(parent, element) {
  const places = recentPlaces.get(parent.document) ?? placesOfFrames(parent);
  recentPlaces.set(parent.document, places);
  setTimeout(() => recentPlaces.delete(parent.document), PLACES_MILLISECONDS);
  let found = (await places).filter(({ index }) => index === element.index);
  if (element.index < 0) {
    found = found.filter(({ width, height }) => Math.abs(width - element.width) + Math.abs(height - element.height) <= 2);
    if (found.length > 1) found = found.filter(({ url }) => url === element.url);
  }
  if (found.length !== 1) throw new Error("the frame was not found");
  return found[0].id;
}

/** @param {Place} place */
async function requireShown({ tab: tabId, document }) {
  const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 });
  if (frame?.documentId !== document) throw new Error("the document has gone");
}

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
  if (!chrome.pageCapture) throw new Error("this browser gives every body as it passes");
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

const enter = gated(async (/** @type {Place} */ { tab: tabId, document }) => {
  await chrome.scripting.executeScript({ target: { tabId, documentIds: [document] }, files: SCRIPTS, injectImmediately: true });
});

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

handle({
  "Page.enter": enter,
  "Page.call": gated((/** @type {Place & {name: string, values: unknown[]}} */ { name, values, ...place }) =>
    call(place, name, ...values),
  ),
  "Page.findFrame": gated(async (/** @type {Place & {serial: number}} */ { serial, ...parent }) => {
    const { value: element } = await call(parent, "describeFrame", serial);
    if (!element) return {};
    if (!("frameId" in element)) return { document: await frameAt(parent, element) };
    const frame = await chrome.webNavigation.getFrame({ tabId: parent.tab, frameId: element.frameId });
    return { document: frame?.documentId };
  }),
  "Page.photograph": gated(async (/** @type {Place & {format: "png" | "jpeg"}} */ { format, ...place }) => {
    const data = await photograph(place.tab, format, async () => [...(await call(place, "frameBoxes")).value]);
    await requireShown(place);
    return { data };
  }),
  "Page.getShownParts": gated(shownParts),
  "Page.getUsed": gated(async (/** @type {Place} */ place) => {
    /** @type {{url: string, filedAs?: string, status?: number}[]} */
    const uses = (await call(place, "used")).value ?? [];
    const { url: asker, bornAt = 0 } = documents.get(place.document) ?? {};
    const redacted = (url = "") => (isExcluded(url) ? "" : redactedUrl(url, asker));
    const told = uses.map((use) => ({ ...use, url: redacted(use.url), filedAs: redacted(use.filedAs) || undefined }));
    // Those with a status are from its list of requests, which holds those of a pause too.
    return { uses: told.filter(({ url, status }) => url && (status === undefined || wasRecording(bornAt))) };
  }),
  "Page.fetch": readCache,
  "Page.fetchAgain": gated(fetchAgain),
});
