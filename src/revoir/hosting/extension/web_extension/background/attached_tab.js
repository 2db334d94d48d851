// One tab under the debugger. It stands in for browser/relay.py, and is the gate for all that the debugger tells.
//
// The host's tap hears of a tab's requests and nothing else. Visits and renderings come as they do in any other tab.

import { documents, findDocument } from "./documents.js";
import { enqueue, link } from "./link.js";
import { redactedUrl } from "./mentions.js";
import { isExcluded, recordsEverything, wasRecording, withoutFragment } from "./policy.js";
import { ownFetches } from "./requests.js";
import { TappedRequests } from "./tapped_requests.js";

const COMMIT_MILLISECONDS = 2000;
const STEP_MILLISECONDS = 10;
const OF_A_REQUEST = /^Network\.(getResponseBody|streamResourceContent|getRequestPostData)$/;
const OF_A_DOCUMENT = /^(Page\.getResource(Tree|Content)|CacheStorage\.request\w+)$/;
const ASKED = /^(document\.characterSet|location\.origin)$/;

/** @typedef {import("./documents.js").TabDocument} TabDocument */
/** @typedef {{id: string, parentId?: string, loaderId: string, url: string, urlFragment?: string}} DevToolsFrame */
/** @typedef {{frame: DevToolsFrame, childFrames?: Tree[], resources?: {url: string, type: string}[]}} Tree */

/** @type {Record<string, [string, Record<string, unknown>][]>} By type of target: what it is sent as it attaches. */
let preparation = {};
let lastSession = 0;

link.addEventListener("configure", (event) => {
  preparation = /** @type {CustomEvent} */ (event).detail.preparation ?? preparation;
});

/** A frame with one document in it. */
export class Frame {
  /**
   * @param {string} url
   * @param {Frame | undefined} parent
   * @param {TabDocument | null | undefined} page None if it is not known, or not listed.
   */
  constructor(url, parent, page = parent?.page) {
    this.url = url;
    this.parent = parent;
    this.page = page;
  }

  /**
   * @param {number} at
   * @returns {boolean}
   */
  mayTell(at) {
    const isHidden = isExcluded(this.url) || this.url.startsWith("chrome-extension:");
    return !isHidden && Boolean((this.parent ?? this.page)?.mayTell(at));
  }

  /** @param {string} url One that has been to an excluded address stays hidden. */
  wentTo(url) {
    if (!isExcluded(this.url)) this.url = url;
  }
}

export class AttachedTab {
  id = `tab-${++lastSession}`;
  since = Date.now();
  top = { id: "", loaderId: "" };
  /** @type {Map<string, Frame>} Those of the page that is shown, by the debugger's ids. */
  frames = new Map();
  /** @type {Map<string, string>} The frame that each session stands for, or whose worker it is. */
  sessions = new Map([[this.id, ""]]);
  /** @type {WeakMap<TabDocument, {source: string, isDurable: boolean}>} */
  pages = new WeakMap();
  /** @type {string[]} */
  hiddenSheets = [];
  /** @type {Promise<unknown>} Events wait here, in order, while it is not yet known which page they are of. */
  turn = Promise.resolve();
  isClosed = false;

  /** @param {number} tabId */
  constructor(tabId) {
    this.tabId = tabId;
    this.requests = new TappedRequests(tabId);
    this.prepare(this.id, "page");
    this.tell(undefined, "Target.attachedToTarget", { sessionId: this.id, tab: tabId });
    const tree = this.frameTree(this.id);
    this.inTurn(async () => this.noteTree(await tree));
  }

  close() {
    this.isClosed = true;
    this.tell(undefined, "Target.detachedFromTarget", { sessionId: this.id });
  }

  /** @param {string} session */
  has(session) {
    return this.sessions.has(session);
  }

  /**
   * @param {string} session
   * @param {string} method
   * @param {Record<string, unknown>} params
   * @returns {Promise<any>}
   */
  send(session, method, params = {}) {
    const sessionId = session === this.id ? undefined : session;
    return chrome.debugger.sendCommand({ tabId: this.tabId, sessionId }, method, params);
  }

  /**
   * @param {string} session
   * @param {string} type
   */
  prepare(session, type) {
    for (const [method, params] of preparation[type] ?? []) this.send(session, method, params).catch(() => {});
  }

  /**
   * @param {string | undefined} sessionId
   * @param {string} method
   * @param {object} params
   */
  tell(sessionId, method, params) {
    enqueue(() => ({ sessionId, method, params }), { atOnce: true });
  }

  /** @param {() => unknown} work */
  inTurn(work) {
    this.turn = this.turn.then(() => this.isClosed || work()).catch(console.error);
  }

  /**
   * @param {string | undefined} child
   * @param {string} method
   * @param {any} event
   */
  heard(child, method, event) {
    if (method === "Target.attachedToTarget") {
      // A new frame or worker is held until it is told to go on, and must never wait for the host.
      this.prepare(event.sessionId, event.targetInfo.type);
      this.send(event.sessionId, "Runtime.runIfWaitingForDebugger").catch(() => {});
    }
    if (event?.type === "Fetch" && ownFetches.has(`${this.tabId} ${event.request?.url}`)) return;
    this.inTurn(() => this.follow(child ?? this.id, method, event));
  }

  /**
   * @param {string} session
   * @param {string} method
   * @param {any} event
   */
  async follow(session, method, event) {
    switch (method) {
      case "Target.attachedToTarget":
        return this.noteTarget(session, event);
      case "Target.detachedFromTarget":
        this.sessions.delete(event.sessionId);
        return this.tell(session, method, { sessionId: event.sessionId });
      case "Page.frameAttached":
        return this.frames.has(event.frameId) || this.addFrame(event.frameId, event.parentFrameId, "about:blank");
      case "Page.frameDetached":
        return event.reason === "remove" && this.frames.delete(event.frameId);
      case "Page.navigatedWithinDocument":
        return this.frames.get(event.frameId)?.wentTo(event.url);
      case "Page.frameNavigated":
        // The host counts these for each session, to renew its buffer.
        if (event.frame.id === this.sessions.get(session)) this.tell(session, method, { frame: { id: session } });
        return this.noteTree(event.type === "BackForwardCacheRestore" ? await this.frameTree(session) : event);
      case "Network.requestWillBeSent":
        return this.requests.began(session, event, this.askerOf(session, event));
      case "Network.webSocketCreated":
        return this.requests.socketCreated(event, this.frames.get(this.sessions.get(session) ?? ""));
      case "Network.webSocketHandshakeResponseReceived":
        return this.requests.socketOpened(session, event, [...this.frames.values()]);
      default:
        return this.requests.heard(session, method, event);
    }
  }

  /**
   * @param {string} session
   * @param {{type?: string, frameId?: string, loaderId: string, request: {url: string}}} event
   * @returns {Frame | undefined} None for the request of a page itself, which requests.js sees from its start.
   */
  askerOf(session, { type, frameId = this.sessions.get(session), loaderId, request }) {
    const frame = this.frames.get(frameId ?? "");
    if (type === "Document" && frame?.parent && isExcluded(request.url)) frame.wentTo(request.url);
    if (type === "Document") return frame?.parent;
    return frameId === this.top.id && loaderId && loaderId !== this.top.loaderId ? undefined : frame;
  }

  /**
   * @param {string} id
   * @param {string | undefined} parentId
   * @param {string} url
   */
  addFrame(id, parentId, url) {
    this.frames.set(id, new Frame(url, this.frames.get(parentId ?? "")));
  }

  /**
   * @param {string} parent
   * @param {{sessionId: string, waitingForDebugger: boolean,
   *   targetInfo: {targetId: string, type: string, url: string, parentFrameId?: string}}} event
   */
  noteTarget(parent, { sessionId, targetInfo, waitingForDebugger }) {
    const { targetId, type, url, parentFrameId = this.sessions.get(parent) } = targetInfo;
    if (!this.frames.has(targetId)) this.addFrame(targetId, parentFrameId, url);
    this.sessions.set(sessionId, targetId);
    this.tell(parent, "Target.attachedToTarget", { sessionId });
    if (type !== "iframe" || waitingForDebugger) return;
    void this.frameTree(sessionId).then((tree) => this.inTurn(() => this.noteTree(tree)));
  }

  /**
   * @param {string} session
   * @returns {Promise<Tree | undefined>}
   */
  async frameTree(session) {
    return (await this.send(session, "Page.getFrameTree").catch(() => ({}))).frameTree;
  }

  /** @param {Tree | undefined} tree */
  async noteTree(tree) {
    if (!tree) return;
    const { id, parentId, loaderId, url, urlFragment = "" } = tree.frame;
    if (parentId) this.addFrame(id, parentId, url + urlFragment);
    else if (loaderId !== this.top.loaderId) await this.notePage(id, loaderId, url + urlFragment);
    for (const child of tree.childFrames ?? []) await this.noteTree(child);
  }

  /**
   * The debugger and the extension share no name for a document, and either may be the first to hear of it.
   * @param {string} loaderId
   * @param {string} url
   */
  async findPage(loaderId, url) {
    const isAt = (/** @type {{url: string}} */ one) => withoutFragment(one.url) === withoutFragment(url);
    for (const until = Date.now() + COMMIT_MILLISECONDS; Date.now() < until && !this.isClosed; ) {
      const frame = await chrome.webNavigation.getFrame({ tabId: this.tabId, frameId: 0 }).catch(() => null);
      const shown = await findDocument(this.tabId, frame?.documentId);
      const recent = [...documents.values()].filter((one) => one.tabId === this.tabId && one.bornAt >= this.since);
      const page = [...recent, ...(shown ? [shown] : [])].findLast((one) => {
        const isFree = !one.parent && (this.pages.get(one)?.source ?? loaderId) === loaderId;
        return isFree && [one, ...one.left].some(isAt);
      });
      if (page) return page;
      await new Promise((resolve) => setTimeout(resolve, STEP_MILLISECONDS));
    }
    return null;
  }

  /**
   * @param {string} id
   * @param {string} loaderId
   * @param {string} url
   */
  async notePage(id, loaderId, url) {
    const page = recordsEverything(url) ? await this.findPage(loaderId, url) : null;
    if (page) this.pages.set(page, { source: loaderId, isDurable: this.requests.sawAnswer(loaderId) });
    this.requests.allowBody(loaderId, new Frame(url, undefined, page));
    this.top = { id, loaderId };
    this.sessions.set(this.id, id);
    this.frames = new Map([[id, new Frame(url, undefined, page)]]);
  }

  /** @param {string} document Answers once the host has heard of all that the page has asked for so far. */
  async sessionOf(document) {
    await this.turn;
    const page = await findDocument(this.tabId, document);
    const found = page && this.pages.get(page);
    return found && !this.isClosed ? { session: this.id, ...found } : undefined;
  }

  /**
   * A command of the host's. Only those that the tap needs are passed on, and only for what may be recorded.
   * @param {string} session
   * @param {string} method
   * @param {any} params
   */
  async obey(session, method, params) {
    if (method === "Network.enable") return this.send(session, method, params);
    if (method === "Network.setBlockedURLs") {
      return this.send(session, method, { urls: [...params.urls, ...this.hiddenSheets.splice(0)] });
    }
    const at = Date.now();
    const mayTell = () => {
      const frame = this.frames.get(params.frameId ?? this.sessions.get(session));
      if (OF_A_REQUEST.test(method)) return this.requests.mayTellBody(params.requestId, at);
      // A page does not tell which of its parts came in a pause.
      const isOverPause = method.startsWith("Page.") && !wasRecording(frame?.page?.bornAt ?? 0);
      const isKnown = OF_A_DOCUMENT.test(method) || (method === "Runtime.evaluate" && ASKED.test(params.expression));
      return isKnown && frame?.mayTell(at) && !isOverPause && !isExcluded(params.url ?? "");
    };
    const answer = mayTell() && (await this.send(session, method, params));
    await this.turn; // It must not overtake the events that came before it.
    if (!answer || !mayTell()) throw new Error("it is not recorded");
    if (!answer.frameTree) return answer;
    this.hiddenSheets = [];
    return { frameTree: this.toldOf(answer.frameTree, at)[0] };
  }

  /**
   * Without what the host may not know. It blocks the page's style sheets for an instant, and must block those too.
   * @param {Tree} tree
   * @param {number} at
   * @returns {Tree[]}
   */
  toldOf({ frame, resources = [], childFrames = [] }, at) {
    const isTold = Boolean(this.frames.get(frame.id)?.mayTell(at));
    const told = resources.filter(({ url }) => isTold && !isExcluded(url) && redactedUrl(url, frame.url) === url);
    const hiddenSheets = resources.filter((one) => one.type === "Stylesheet" && !told.includes(one));
    this.hiddenSheets.push(...hiddenSheets.map(({ url }) => url));
    const children = childFrames.flatMap((child) => this.toldOf(child, at));
    return isTold ? [{ frame, resources: told, childFrames: children }] : [];
  }
}
