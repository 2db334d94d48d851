// Stands in for `WebSocket` in one document or worker. The other end is bridge.py, by way of a debugger's binding.
(() => {
  const scope = /** @type {any} */ (globalThis);
  if (scope.revoirSocketHeard || !scope.WebSocket) return;

  /** @typedef {{type: string, socket: string, protocol?: number, text?: string, bytes?: string, code?: number}} Told */

  const STATES = { CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 };
  const [NO_CODE, FAILED] = [1005, 1006];
  const SENT_BYTES = 2 ** 20; // No more of a message is looked at.
  /** @type {Map<string, (told: Told) => void>} */
  const listeners = new Map();
  const { stringify } = JSON;
  const random = crypto.getRandomValues.bind(crypto);

  /** @param {Uint8Array} bytes */
  const base64 = (bytes) => btoa(Array.from(bytes.subarray(0, SENT_BYTES), (one) => String.fromCharCode(one)).join(""));

  /** @param {string} text */
  function bytesFrom(text) {
    const plain = atob(text);
    return new Uint8Array(plain.length).map((_, at) => plain.charCodeAt(at));
  }

  /** @param {unknown} address */
  function socketUrl(address) {
    const base = globalThis.document?.baseURI ?? location.href;
    const url = URL.canParse(String(address), base) && new URL(String(address), base).href.replace(/^http/, "ws");
    if (!url || !/^wss?:[^#]*$/.test(url)) throw new DOMException(`The URL '${address}' is invalid.`, "SyntaxError");
    return url;
  }

  class WebSocket extends EventTarget {
    #id = random(new Uint32Array(2)).join();
    #url;
    #offered;
    #protocol = "";
    #state = STATES.CONNECTING;
    #binaryType = "blob";
    /** @type {Map<string, Function | null>} */
    #handlers = new Map();
    /** @type {Promise<unknown>} A Blob takes time to read, and what is sent after it must not overtake it. */
    #sending = Promise.resolve();

    /**
     * @param {string | URL} url
     * @param {string | Iterable<string>} protocols
     */
    constructor(url, protocols = []) {
      super();
      this.#url = socketUrl(url);
      this.#offered = typeof protocols === "string" ? [protocols] : Array.from(protocols ?? []);
      listeners.set(this.#id, (told) => this.#heard(told));
      this.#call({ type: "open", url: this.#url });
    }

    get url() { return this.#url; }
    get protocol() { return this.#protocol; }
    get extensions() { return ""; }
    get bufferedAmount() { return 0; }
    get readyState() { return this.#state; }
    get binaryType() { return this.#binaryType; }
    set binaryType(type) { if (type === "blob" || type === "arraybuffer") this.#binaryType = type; }

    /** @param {any} data */
    send(data) {
      if (this.#state === STATES.CONNECTING) throw new DOMException("Still in CONNECTING state.", "InvalidStateError");
      if (this.#state !== STATES.OPEN) return;
      const message = new Blob([data]).slice(0, SENT_BYTES);
      this.#sending = this.#sending.then(async () => {
        this.#call({ type: "send", data: base64(new Uint8Array(await message.arrayBuffer())) });
      });
    }

    close(code = NO_CODE, reason = "") {
      if (this.#state >= STATES.CLOSING) return;
      const wasOpen = this.#state === STATES.OPEN;
      this.#state = STATES.CLOSING;
      this.#call({ type: "close" });
      setTimeout(() => (wasOpen ? this.#closed(code, reason) : this.#closed(FAILED)));
    }

    /** @param {object} call */
    #call(call) {
      scope.revoirSocket(stringify({ ...call, socket: this.#id }));
    }

    /** @param {Told} told */
    #heard({ type, protocol, text, bytes = "", code = FAILED }) {
      if (this.#state >= STATES.CLOSING) return;
      if (type === "close") return this.#closed(code);
      if (type === "open") {
        [this.#state, this.#protocol] = [STATES.OPEN, this.#offered[protocol ?? -1] ?? ""];
        return void this.dispatchEvent(new Event("open"));
      }
      const { buffer } = bytesFrom(bytes);
      const data = text ?? (this.#binaryType === "blob" ? new Blob([buffer]) : buffer);
      this.dispatchEvent(new MessageEvent("message", { data, origin: new URL(this.#url).origin }));
    }

    /** @param {number} code */
    #closed(code, reason = "") {
      listeners.delete(this.#id);
      this.#state = STATES.CLOSED;
      if (code === FAILED) this.dispatchEvent(new Event("error"));
      this.dispatchEvent(new CloseEvent("close", { code, reason, wasClean: code !== FAILED }));
    }

    static {
      for (const type of ["open", "message", "error", "close"]) {
        Object.defineProperty(this.prototype, `on${type}`, {
          configurable: true,
          enumerable: true,
          /** @this {WebSocket} */
          get() { return this.#handlers.get(type) ?? null; },
          /**
           * @this {WebSocket}
           * @param {unknown} handler
           */
          set(handler) {
            if (!this.#handlers.has(type)) {
              this.addEventListener(type, (event) => this.#handlers.get(type)?.call(this, event));
            }
            this.#handlers.set(type, typeof handler === "function" ? handler : null);
          },
        });
      }
    }
  }

  for (const holder of [WebSocket, WebSocket.prototype]) Object.assign(holder, STATES);
  Object.defineProperty(WebSocket.prototype, Symbol.toStringTag, { value: "WebSocket", configurable: true });
  Object.defineProperty(scope, "revoirSocketHeard", { value: (/** @type {Told} */ told) => listeners.get(told.socket)?.(told) });
  scope.WebSocket = WebSocket;
})();
