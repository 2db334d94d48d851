// Each request and its answer. Firefox also gives the body as it passes. Every step of a redirect is a request here.

import { isFirefox } from "./browser.js";
import { notePolicy } from "./csp.js";
import { documents, findDocument, mayTellOfWorker } from "./documents.js";
import { enqueue, handle, isBehind, isListening, yieldToLoad } from "./link.js";
import { redactedHeaders, redactedUrl } from "./mentions.js";
import { isExcluded, isWeb, wasRecording } from "./policy.js";
import { noteAnswer } from "./shown.js";
import { answerMayPrintPassword } from "./sign_in_dialog.js";

const { webRequest } = chrome;
const WEB = ["http://*/*", "https://*/*"];
const LAST_EVENT_MILLISECONDS = 5000;
const STALL_MILLISECONDS = 2000;
/** @type {`${chrome.webRequest.ResourceType}`[]} They may carry a body or a secret, or never end. */
const CONVERSING = ["main_frame", "sub_frame", "xmlhttprequest", "ping", "media", "object", "other"];

/**
 * @typedef {chrome.webRequest.OnBeforeRequestDetails & {originUrl?: string, requestBody?: RequestBody,
 *   statusCode?: number, responseHeaders?: chrome.webRequest.HttpHeader[], fromCache?: boolean}} Details
 * @typedef {{formData?: object, raw?: {bytes?: ArrayBuffer}[]}} RequestBody
 */

/** @type {Map<string, OpenRequest>} By the browser's id. */
const open = new Map();
/** @type {Map<string, {fromCache?: boolean, isSeen?: boolean}>} The fetches of content/frame.js, by tab and URL. */
export const ownFetches = new Map();
let lastId = 0;

/** @param {chrome.webRequest.HttpHeader[]} headers Firefox joins a repeated one with newlines. */
const pairs = (headers = []) => headers.flatMap(({ name, value = "" }) => value.split("\n").map((one) => [name, one]));

/** @param {Details} details */
async function askerOf({ tabId, frameId, type, documentId, parentDocumentId }) {
  if (tabId < 0 || type === "main_frame") return null;
  if (type === "sub_frame") return findDocument(tabId, parentDocumentId);
  // Of a worker's request, Firefox tells only the frame.
  const frame = documentId ? { documentId } : await chrome.webNavigation.getFrame({ tabId, frameId }).catch(() => null);
  return findDocument(tabId, frame?.documentId);
}

class OpenRequest {
  id = ++lastId;
  /** The host has heard of it, and is waiting for its end. */
  isTold = false;
  /** One that began in a pause is followed too, or its later events would pass for a new request's. */
  isWanted = isListening();
  isQueued = false;
  /** For a page that the user may never open. */
  isPrefetch = false;
  isAnswered = false;
  isRedirected = false;
  /** The request, and in Firefox its body too. */
  unfinished = 1;
  error = "";
  /** Where its redirects began, as far as the host may know. */
  firstTold = "";
  /** @type {import("./documents.js").TabDocument | null} */
  asker = null;

  /**
   * @param {Details} details
   * @param {OpenRequest | undefined} previous
   */
  constructor(details, previous) {
    this.details = details;
    this.askerFound = this.isWanted ? askerOf(details) : null;
    this.previous = previous;
    this.initiator = details.originUrl ?? details.initiator;
    /** @type {string} The address that the page asked for. */
    this.first = previous?.first ?? details.url;
    const own = details.type === "xmlhttprequest" ? ownFetches.get(`${details.tabId} ${this.first}`) : undefined;
    this.own = own?.isSeen && !previous?.own ? undefined : own;
    if (this.own) [this.own.isSeen, this.isWanted] = [true, false];
  }

  /** @param {number} at */
  mayTell(at) {
    const { tabId, type, url } = this.details;
    if (isExcluded(url)) return false;
    if (tabId < 0) return isWeb(this.initiator) && mayTellOfWorker(new URL(this.initiator ?? "").origin, at);
    return type === "main_frame" ? wasRecording(at) : Boolean(this.asker?.mayTell(at));
  }

  /** @param {number} at */
  async began(at) {
    const { tabId: tab, frameId: frame, method, type, requestBody } = this.details;
    this.asker = await this.askerFound;
    if (!(this.isWanted = this.isTold = this.mayTell(at))) return null;
    const url = /_frame$/.test(type) ? this.details.url : redactedUrl(this.details.url, this.asker?.url);
    this.firstTold = this.previous?.firstTold || url;
    const place = { tab, frame, page: this.asker?.page.id, asker: this.asker?.id, hasInitiator: !!this.initiator };
    const body = requestBody?.raw?.map(({ bytes }) => bytes && new Uint8Array(bytes).toBase64());
    const request = { id: this.id, url, first: this.firstTold, method, type, body, form: requestBody?.formData };
    return { method: "Request.began", params: { ...request, ...place, isForNoPage: tab < 0 || this.isPrefetch } };
  }

  /**
   * @param {string} method
   * @param {() => object} params
   */
  tell(method, params, size = 0) {
    if (!this.isWanted) return;
    const upload = this.details.requestBody?.raw?.reduce((sum, { bytes }) => sum + (bytes?.byteLength ?? 0), 0);
    // Chromium may report a page's first requests before it reports the page.
    const from = this.details.type === "main_frame" ? undefined : this.details.documentId;
    if (!this.isQueued) enqueue((at) => this.began(at), { size: upload, from });
    this.isQueued = true;
    enqueue((at) => {
      if (!this.isTold) return null;
      if (this.mayTell(at)) return { method, params: { id: this.id, ...params() } };
      this.isTold = this.isWanted = false;
      return { method: "Request.withheld", params: { id: this.id } };
    }, { size });
  }

  /** @param {chrome.webRequest.HttpHeader[] | undefined} headers */
  redacted(headers) {
    return redactedHeaders(pairs(headers), this.details.url, this.asker?.url);
  }

  /** @param {chrome.webRequest.HttpHeader[] | undefined} sent */
  sent(sent) {
    const { type, documentLifecycle } = this.details;
    const hasPurpose = sent?.some(({ name }) => /^sec-purpose$/i.test(name)) ?? false;
    this.isPrefetch = type === "main_frame" && documentLifecycle !== "prerender" && hasPurpose;
    this.tell("Request.sent", () => ({ headers: this.redacted(sent) }));
  }

  /**
   * @param {Details} details
   * @param {boolean} isFinal
   */
  answered({ statusCode: status, responseHeaders, fromCache }, isFinal = true) {
    if (this.own) this.own.fromCache = fromCache;
    if (this.isAnswered || !status) return;
    this.isAnswered = isFinal;
    if (this.details.type === "main_frame" && !this.isPrefetch) {
      noteAnswer({ ...this.details, statusCode: status, responseHeaders });
    }
    // Our own look in the cache, as for an icon, is no call of the page's. A script from memory is seen only here.
    const isCode = pairs(responseHeaders).some(([name, value]) => /^content-type$/i.test(name) && /script|json/i.test(value));
    if (!isFirefox && (!this.own || isCode)) void this.guardPassword({ ...this.details, statusCode: status, responseHeaders });
    if (isFirefox && /_frame$/.test(this.details.type)) notePolicy(this.details.url, pairs(responseHeaders));
    this.tell("Request.answered", () => ({ status, headers: this.redacted(responseHeaders), fromCache }));
  }

  /** @param {Details} answer A page's own is judged as that is shown. */
  async guardPassword(answer) {
    const page = (await answerMayPrintPassword(answer)) && (await this.askerFound)?.page;
    if (!page || page.isWithheld) return;
    page.isWithheld = page.isBehindDialog = true;
    enqueue(async () => {
      const shown = await chrome.webNavigation.getFrame({ tabId: page.tabId, frameId: 0 });
      const params = { tab: page.tabId, frame: 0, document: "" };
      return shown?.documentId === page.id ? { method: "Tab.committed", params } : null;
    });
  }

  /**
   * The page gets each piece before anything else is done with it. While a filter is on, Firefox hides a broken
   * connection from the page. A connection falls silent before it breaks, so a script's is let go when it does.
   * @param {StreamFilter} filter
   */
  copyFrom(filter) {
    let stall = 0;
    const ended = () => {
      clearTimeout(stall);
      this.partEnded();
    };
    const letGo = (/** @type {string} */ method) => {
      this.tell(method, () => ({}));
      filter.disconnect();
      ended();
    };
    const awaitPiece = () => {
      clearTimeout(stall);
      if (this.details.type === "xmlhttprequest") stall = setTimeout(letGo, STALL_MILLISECONDS, "Request.stalled");
    };
    this.unfinished++;
    filter.onstart = awaitPiece;
    filter.ondata = ({ data }) => {
      filter.write(data);
      if (!this.isWanted || !isListening()) return letGo("Request.withheld");
      if (isBehind()) return letGo("Request.outran");
      this.tell("Request.data", () => ({ data: new Uint8Array(data).toBase64() }), data.byteLength);
      awaitPiece();
    };
    filter.onstop = () => {
      filter.close();
      this.tell("Request.dataEnded", () => ({}));
      ended();
    };
    filter.onerror = ended;
  }

  /** @param {string} error */
  finished(error = "") {
    this.error = error;
    this.partEnded();
    // A filter that never got its request may say nothing more.
    if (this.unfinished > 0 && (error || this.isRedirected)) setTimeout(() => this.end(), LAST_EVENT_MILLISECONDS);
  }

  partEnded() {
    if (--this.unfinished === 0) this.end();
  }

  end() {
    this.unfinished = -1;
    this.tell("Request.ended", () => ({ error: this.error }));
    const forget = () => open.get(this.details.requestId) === this && open.delete(this.details.requestId);
    if (this.isRedirected) setTimeout(forget, LAST_EVENT_MILLISECONDS);
    else forget();
  }
}

/** @param {Details} details */
function begin(details) {
  const request = new OpenRequest(details, open.get(details.requestId));
  open.set(details.requestId, request);
  return request;
}

/**
 * Every event costs a page time, so in Chromium a picture or a script begins with whichever comes first.
 * @param {Details} details
 */
function requestOf(details) {
  const request = open.get(details.requestId);
  if (request && !request.isRedirected) return request;
  return isFirefox ? undefined : begin(details);
}

/** @param {Details} details */
function beforeRequest(details) {
  if (details.type === "main_frame") yieldToLoad();
  const request = begin(details);
  const isKnownToBeWithheld = isExcluded(details.url) || documents.get(details.documentId ?? "")?.page.isWithheld;
  const isCopied = isFirefox && request.isWanted && !isKnownToBeWithheld;
  if (isCopied) request.copyFrom(webRequest.filterResponseData(details.requestId));
  return undefined;
}

/** @param {Details} answer */
function redirected(answer) {
  const request = requestOf(answer);
  if (!request) return;
  request.answered(answer);
  request.isRedirected = true;
  request.finished();
}

/** @param {Details} answer */
function completed(answer) {
  const request = requestOf(answer);
  request?.answered(answer);
  request?.finished();
}

/**
 * @param {chrome.webRequest.RequestFilter} filter
 * @param {"extraHeaders"[]} more
 */
function listen(filter, ...more) {
  // A function that is added twice is one listener.
  const { onSendHeaders, onBeforeRedirect, onCompleted } = webRequest;
  onSendHeaders.addListener((sent) => requestOf(sent)?.sent(sent.requestHeaders), filter, ["requestHeaders", ...more]);
  onBeforeRedirect.addListener((answer) => redirected(answer), filter, ["responseHeaders", ...more]);
  onCompleted.addListener((answer) => completed(answer), filter, ["responseHeaders", ...more]);
}

const all = { urls: WEB };
const conversing = { urls: WEB, types: CONVERSING };
const responded = (/** @type {Details} */ answer) => requestOf(answer)?.answered(answer);

if (isFirefox) {
  webRequest.onBeforeRequest.addListener(beforeRequest, all, ["blocking", "requestBody"]);
  // Firefox delays the events that do not block, and a page's headers decide whether it is recorded at all.
  webRequest.onHeadersReceived.addListener(
    (answer) => void requestOf(answer)?.answered(answer, false),
    { urls: WEB, types: ["main_frame"] },
    ["blocking", "responseHeaders"],
  );
  webRequest.onResponseStarted.addListener(responded, conversing, ["responseHeaders"]);
  listen(all);
} else {
  // The privacy filter must know cookies to find them in a page. Asking for them slows each request, so a page's
  // pictures, sheets, scripts and fonts go without.
  webRequest.onBeforeRequest.addListener(beforeRequest, conversing, ["requestBody"]);
  webRequest.onResponseStarted.addListener(responded, conversing, ["responseHeaders", "extraHeaders"]);
  listen(conversing, "extraHeaders");
  listen({ urls: WEB, types: ["image", "stylesheet", "script", "font", "csp_report"] });
}
webRequest.onErrorOccurred.addListener((failure) => requestOf(failure)?.finished(failure.error), all);

handle({
  /** The host has had as much of it as it will keep. */
  "Request.drop"({ id }) {
    for (const request of open.values()) if (request.id === id) request.isWanted = request.isTold = false;
  },
});
