// Answers the host's calls in one document: the watcher's own, and those that the recording browser has its protocol
// for. It only ever reads the page.

globalThis.revoirCalls ??= (() => {
  const isFirefox = chrome.runtime.getURL("").startsWith("moz-"); // As in background/browser.js.
  const SHADOW_HOST = /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
  const SLICE_MILLISECONDS = 8;
  const REMEMBERED = 20_000;
  const CSS_URL = /url\(\s*["']?([^"')\s]+)/g;

  /**
   * `filedAs` is the address under which the browser's own capture has it. `isNamed` only says that a style names it.
   * @typedef {{url: string, kind?: string, isShown?: boolean, isNamed?: boolean, filedAs?: string, status?: number,
   *   type?: string, size?: number, mayBeStale?: boolean}} Use
   */

  /** @type {ShadowRoot[]} */
  let roots = [];
  /** @type {Set<string>} */
  const reported = new Set();
  /** @type {PerformanceEntry[]} */
  let entries = [];
  const timing = new PerformanceObserver((list) => {
    entries = [...entries, ...list.getEntries()].slice(-REMEMBERED);
  });
  timing.observe({ type: "resource", buffered: true });
  if (!isFirefox) revoirWorld.keepVideoFrames(); // Chromium gives the extension no video's file.

  /** @param {Element} element */
  const rootOf = (element) =>
    element.shadowRoot ??
    (isFirefox ? element.openOrClosedShadowRoot : chrome.dom.openOrClosedShadowRoot(/** @type {HTMLElement} */ (element)));

  /** @param {Blob} blob */
  const base64Of = async (blob) => new Uint8Array(await blob.arrayBuffer()).toBase64();

  /**
   * A service worker may answer with a copy of its own while it fetches a newer one, so what it fetched proves nothing.
   * @param {string} url
   * @param {PerformanceResourceTiming} [entry]
   */
  async function mayBeWorkersCopy(url, entry) {
    if (entry?.deliveryType === "cache-storage") return true;
    if (entry?.nextHopProtocol || entry?.transferSize || origin === "null" || !navigator.serviceWorker?.controller) return false;
    const ignoreSearch = entry?.entryType === "navigation"; // That reads the whole cache.
    try {
      return Boolean(await caches.match(url, { ignoreSearch, ignoreVary: true }));
    } catch {
      return true;
    }
  }

  /** @param {PerformanceResourceTiming} entry */
  async function described(entry) {
    const { name: url, responseStatus: status, contentType: type, decodedBodySize: size } = entry;
    return { url, status, type, size, mayBeStale: await mayBeWorkersCopy(url, entry) };
  }

  /**
   * @param {StyleSheet | null} sheet
   * @returns {Generator<Use>}
   */
  function* usedBySheet(sheet) {
    if (!(sheet instanceof CSSStyleSheet)) return;
    if (sheet.href) yield { url: sheet.href, kind: "style", isShown: true };
    try {
      for (const rule of sheet.cssRules) {
        if (rule instanceof CSSImportRule) yield* usedBySheet(rule.styleSheet);
        else if (!(rule instanceof CSSLayerStatementRule)) break;
      }
    } catch {
      // It is of another origin.
    }
  }

  /**
   * @param {Document | ShadowRoot} root
   * @returns {Generator<Use>}
   */
  function* usedIn(root) {
    for (const sheet of root.styleSheets) yield* usedBySheet(sheet);
    for (const image of root.querySelectorAll("img")) {
      const { currentSrc: url, src: filedAs, naturalWidth } = image;
      if (naturalWidth && image.complete) yield { url, kind: "image", isShown: naturalWidth > 1, filedAs };
    }
    for (const element of root.querySelectorAll("video[poster], input[type=image], image, use")) {
      const url = ["poster", "src", "href", "xlink:href"].map((name) => element.getAttribute(name)).find(Boolean);
      if (url && !url.startsWith("#")) yield { url, kind: "image", isShown: true, isNamed: true };
    }
    for (const element of root.querySelectorAll('style, [style*="url("]')) {
      const css = (element.localName === "style" ? element.textContent : element.getAttribute("style")) ?? "";
      for (const [, url] of css.matchAll(CSS_URL)) if (!/^(#|data:)/.test(url)) yield { url, isNamed: true };
    }
  }

  /** @type {typeof revoirCalls} */
  const calls = {
    __proto__: /** @type {any} */ (revoirWorld),

    /** As attention.js would report it now. */
    attention: () => ({
      cause: "start",
      url: location.href,
      title: document.title.slice(0, 2000),
      visible: document.visibilityState === "visible",
      touched: navigator.userActivation.hasBeenActive,
    }),

    /** The answer that the document came in. */
    async arrival() {
      const [entry] = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("navigation"));
      const charset = /^text\/|xml$/.test(document.contentType) ? `; charset=${document.characterSet}` : "";
      return { ...(await described(entry)), type: document.contentType + charset };
    },

    /** @returns {Promise<Use[]>} What the document has loaded or shown since the last call. */
    async used() {
      const loaded = /** @type {PerformanceResourceTiming[]} */ ([...entries.splice(0), ...timing.takeRecords()]);
      /** @type {Promise<Use>[]} */
      const uses = loaded.map(async (one) => ({ kind: one.initiatorType, ...(await described(one)) }));
      if (reported.size > REMEMBERED) reported.clear();
      for (const use of [document, ...roots].flatMap((root) => [...usedIn(root)])) {
        const url = use.url.startsWith("data:") ? "" : (URL.parse(use.url, document.baseURI)?.href ?? "");
        const name = `${use.isShown} ${url}`;
        if (url && !reported.has(name)) uses.push(mayBeWorkersCopy(url).then((mayBeStale) => ({ mayBeStale, ...use, url })));
        reported.add(name);
      }
      return Promise.all(uses);
    },

    /**
     * @param {number} known
     * @param {number} limit
     * @returns {Promise<boolean>} Whether the watcher was given closed roots that it did not know.
     */
    async revealClosedRoots(known, limit) {
      /** @type {(Document | ShadowRoot)[]} */
      const found = [document];
      let pauseAt = performance.now() + SLICE_MILLISECONDS;
      for (const root of found) {
        for (const element of root.querySelectorAll("*")) {
          const inner = element instanceof HTMLElement && SHADOW_HOST.test(element.localName) && rootOf(element);
          if (inner) found.push(inner);
          if (performance.now() < pauseAt) continue;
          await new Promise((resolve) => setTimeout(resolve));
          pauseAt = performance.now() + SLICE_MILLISECONDS;
        }
      }
      roots = found.filter((root) => root instanceof ShadowRoot);
      const closed = roots.filter(({ mode }) => mode === "closed").slice(0, limit);
      if (closed.length > known) revoirWorld.adoptClosedRoots(...closed);
      return closed.length > known;
    },

    /** In parts of the window's width. */
    frameBoxes: () =>
      [document, ...roots]
        .flatMap((root) => [...root.querySelectorAll("iframe, frame, object, embed")])
        .map((frame) => frame.getBoundingClientRect())
        .map(({ left, top, width, height }) => [left, top, width, height].map((length) => length / innerWidth)),

    /** @param {number} serial */
    describeFrame(serial) {
      const element = revoirWorld.frameElement(serial);
      if (!element?.contentWindow) return null;
      if (isFirefox) return { frameId: chrome.runtime.getFrameId(element) };
      const index = Array.from({ length: window.length }, (_, at) => window[at]).indexOf(element.contentWindow);
      return { index, width: element.clientWidth, height: element.clientHeight, url: element.src ?? element.data };
    },

    /** @param {{url: string, accept?: string, cache: RequestCache, limit: number}} wanted */
    async fetch({ url, accept = "*/*", cache, limit }) {
      const mayAsk = cache !== "only-if-cached";
      // Firefox would hand the request to the page's service worker, which may go to the network.
      if (!mayAsk && isFirefox && navigator.serviceWorker?.controller && !url.startsWith("blob:")) return {};
      try {
        const answer = await fetch(url, { cache, mode: mayAsk ? "cors" : "same-origin", redirect: "error", headers: { accept } });
        const body = await answer.blob();
        return body.size > limit ? {} : { status: answer.status, headers: [...answer.headers], data: await base64Of(body) };
      } catch {
        return {};
      }
    },
  };

  chrome.runtime.onMessage.addListener(({ call, values }, _, respond) => {
    // What the call has sent must reach the host before its answer does.
    void Promise.try(() => calls[call](...values))
      .then((value) => ({ value }), (error) => ({ fault: `${error}\n${error.stack}` }))
      .then((answer) => Promise.resolve(globalThis.revoirSent).then(() => respond(answer)));
    return true;
  });
  return calls;
})();

undefined; // Firefox would try to copy the script's last value.
