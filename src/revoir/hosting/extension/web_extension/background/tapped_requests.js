// The debugger's events about one tab's requests. Of those that may be recorded, the host gets what its tap reads.

import { enqueue, isBehind } from "./link.js";
import { redactedHeaders, redactedUrl } from "./mentions.js";
import { isExcluded, isWeb } from "./policy.js";

const REMEMBERED = 5000;
const BODY_BYTES = 32 * 2 ** 20; // A larger one could fill the link by itself.
const WIRE_EVENTS = ["Network.requestWillBeSentExtraInfo", "Network.responseReceivedExtraInfo"];

/** @typedef {import("./attached_tab.js").Frame} Frame */

/** One request with all its redirects. Once a step has been kept from the host, nothing more of it is sent. */
class TappedRequest {
  /** @type {Frame | undefined} */
  asker;
  /** @type {string[]} Of its steps so far. */
  urls = [];
  isWithheld = false;
  /** It went on to an address that may not be recorded. */
  isAstray = false;
  sawAnswer = false;
  size = 0;
  /** Its pieces came faster than the host took them. */
  hasOutrun = false;
  /**
   * The headers that crossed the network come from another process, perhaps before their step does, and name no
   * address. So they wait until a step that may be told has claimed them.
   * @type {{method: string, passed: number, waiting: {session: string, event: any}[]}[]}
   */
  wire = WIRE_EVENTS.map((method) => ({ method, passed: 0, waiting: [] }));
  claimed = 0;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {number} at */
  mayTell(at) {
    return Boolean(this.asker?.mayTell(at)) && !this.urls.some(isExcluded);
  }

  /**
   * @param {string} sessionId
   * @param {string} method
   * @param {() => object} params
   */
  tell(sessionId, method, params, size = 0) {
    if (this.isWithheld) return;
    const message = (/** @type {number} */ at) => {
      if (this.mayTell(at)) return { sessionId, method, params: { requestId: this.id, ...params() } };
      [this.isWithheld, this.asker] = [true, undefined];
      return null;
    };
    enqueue(message, { atOnce: true, size });
  }

  /**
   * @param {Record<string, string>} headers The browser joins a repeated one with newlines.
   * @param {string} url
   */
  redacted(headers, url) {
    const named = Object.entries(headers).filter(([name]) => !name.startsWith(":"));
    return Object.fromEntries(redactedHeaders(named, url, this.asker?.url));
  }

  /** @param {any} response */
  described({ url, status, headers, mimeType, fromServiceWorker, cacheStorageCacheName }) {
    // A service worker may answer with what it has fetched elsewhere.
    const told = isExcluded(url) ? "" : redactedUrl(url, this.asker?.url);
    const source = { fromServiceWorker, cacheStorageCacheName };
    return { url: told, status, headers: this.redacted(headers, url), mimeType, ...source };
  }

  releaseWire() {
    const url = this.urls.at(-1) ?? "";
    for (const side of this.wire) {
      for (const { session, event } of side.waiting.splice(0, this.claimed - side.passed)) {
        side.passed++;
        const { statusCode, headers } = event;
        this.tell(session, side.method, () => ({ statusCode, headers: this.redacted(headers, url) }));
      }
    }
  }
}

export class TappedRequests {
  /** @type {Map<string, TappedRequest>} */
  recent = new Map();

  /** @param {number} tabId */
  constructor(tabId) {
    this.tabId = tabId;
  }

  /** @param {string} id */
  find(id) {
    const request = this.recent.get(id) ?? new TappedRequest(id);
    this.recent.delete(id);
    const [oldest] = this.recent.set(id, request).keys();
    if (this.recent.size > REMEMBERED) this.recent.delete(oldest);
    return request;
  }

  /** @param {string} id Whether the network process heard of it, and so keeps its original bytes. */
  sawAnswer(id) {
    return this.recent.get(id)?.sawAnswer ?? false;
  }

  /**
   * For a page's own request, of which nothing else is told.
   * @param {string} id
   * @param {Frame} frame
   */
  allowBody(id, frame) {
    Object.assign(this.find(id), { asker: frame, isWithheld: true });
  }

  /**
   * @param {string} id
   * @param {number} at
   */
  mayTellBody(id, at) {
    const request = this.recent.get(id);
    return request !== undefined && !request.isAstray && request.size <= BODY_BYTES && request.mayTell(at);
  }

  /**
   * @param {string} session
   * @param {any} event
   * @param {Frame | undefined} asker
   */
  began(session, event, asker) {
    const { type, frameId, loaderId, documentURL, redirectResponse, redirectHasExtraInfo } = event;
    const { url, method, headers, hasPostData, postDataEntries } = event.request;
    const request = this.find(event.requestId);
    const isFirst = request.urls.length === 0;
    if (isFirst) request.asker = type !== "Document" && isExcluded(documentURL) ? undefined : asker;
    // Of one that began before the debugger came, requests.js has all the steps.
    request.isWithheld ||= !request.asker || (isFirst && Boolean(redirectResponse));
    if (redirectHasExtraInfo) request.claimed++;
    request.releaseWire();
    const isTold = isWeb(url) && !isExcluded(url);
    if (isTold) request.urls.push(url);
    const sent = () => ({
      url: type === "Document" ? url : redactedUrl(url, request.asker?.url),
      headers: request.redacted(headers, url),
      ...{ hasPostData, postDataEntries },
    });
    const step = () => ({
      ...{ tab: this.tabId, page: request.asker?.page?.id, type, frameId, loaderId, redirectHasExtraInfo },
      initiator: { type: event.initiator.type },
      redirectResponse: redirectResponse && request.described(redirectResponse),
      request: { method, url: "", ...(isTold && sent()) },
    });
    if (isTold || !isFirst) request.tell(session, "Network.requestWillBeSent", step);
    request.isWithheld ||= !isTold;
    request.isAstray ||= !isTold;
  }

  /**
   * @param {{requestId: string, url: string}} event
   * @param {Frame | undefined} asker The outermost frame of its process, since no event names its own.
   */
  socketCreated({ requestId, url }, asker) {
    Object.assign(this.find(requestId), { asker, urls: [url.replace(/^ws/, "http")], isWithheld: true });
  }

  /**
   * The host hears of a socket only now, when its origin tells which frames it may be of.
   * @param {string} session
   * @param {any} event
   * @param {Frame[]} frames All that the page has.
   */
  socketOpened(session, { requestId, response: { status, headers, requestHeaders = {} } }, frames) {
    const socket = this.recent.get(requestId);
    const origin = requestHeaders.Origin ?? requestHeaders.origin ?? "";
    const hidden = frames.filter((frame) => isWeb(frame.url) && !frame.mayTell(Date.now()));
    if (!socket?.asker || hidden.some((frame) => !isWeb(origin) || new URL(frame.url).origin === origin)) return;
    const [{ page, url: askerUrl }, [url]] = [socket.asker, socket.urls];
    const created = () => ({ tab: this.tabId, page: page?.id, url: redactedUrl(url, askerUrl) });
    const told = (/** @type {Record<string, string>} */ named) => socket.redacted(named, url);
    const answered = () => ({ response: { status, headers: told(headers), requestHeaders: told(requestHeaders) } });
    socket.isWithheld = false;
    socket.tell(session, "Network.webSocketCreated", created);
    socket.tell(session, "Network.webSocketHandshakeResponseReceived", answered);
  }

  /**
   * @param {string} session
   * @param {string} method
   * @param {any} event
   */
  heard(session, method, event) {
    const side = WIRE_EVENTS.indexOf(method);
    if (side < 0 && !this.recent.has(event?.requestId)) return;
    const request = this.find(event.requestId);
    request.sawAnswer ||= side === 1;
    request.size += event.dataLength ?? 0;
    if (request.isWithheld) return;
    if (side >= 0) request.wire[side].waiting.push({ session, event });
    if (!request.urls.length) return;
    if (method === "Network.responseReceived" || method === "Network.loadingFailed") request.claimed = Infinity;
    request.releaseWire();
    const { type, response, hasExtraInfo, data, dataLength, errorText, blockedReason, corsErrorStatus } = event;
    switch (method) {
      case "Network.responseReceived":
        return request.tell(session, method, () => ({ type, hasExtraInfo, response: request.described(response) }));
      case "Network.dataReceived":
        request.hasOutrun ||= isBehind();
        if (request.hasOutrun) return request.tell(session, method, () => ({ dataLength }));
        return request.tell(session, method, () => ({ data, dataLength }), data?.length);
      case "Network.loadingFailed": {
        const cause = { errorText, blockedReason, corsErrorStatus: { corsError: corsErrorStatus?.corsError } };
        return request.tell(session, method, () => cause);
      }
      case "Network.webSocketFrameSent":
      case "Network.webSocketFrameReceived":
        if (request.hasOutrun) return;
        request.size += response.payloadData.length;
        request.hasOutrun = isBehind() || request.size > BODY_BYTES;
        if (request.hasOutrun) return request.tell(session, "Socket.outran", () => ({}));
        return request.tell(session, method, () => ({ response }), response.payloadData.length);
      case "Network.webSocketClosed":
      case "Network.requestServedFromCache":
      case "Network.loadingFinished":
        return request.tell(session, method, () => ({}));
    }
  }
}
