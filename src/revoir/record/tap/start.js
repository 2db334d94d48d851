// Runs in an isolated world, after attention.js. Tells Revoir what the page started from, and what it then stores.
// Only patching the page's own world would show each access, so it compares one look at the storage with the last.

/** @param {{keys: number}} limits */
// eslint-disable-next-line no-unused-vars
function watchStart(limits) {
  const world = /** @type {{started?: Document, revoirReport: (cause: string, link: string, more: object) => void}} */ (
    /** @type {unknown} */ (globalThis)
  );
  if (window !== top || world.started === document) return;
  world.started = document;

  const AREAS = /** @type {const} */ (["localStorage", "sessionStorage"]);
  const [LEAST_REST, MOST_REST, REST_FOR_WORK] = [1000, 30_000, 200];

  /** @typedef {Record<string, Map<string, string>>} Look */

  /** @returns {Look | null} Null if the page has no storage, or too much. */
  function look() {
    try {
      if (localStorage.length + sessionStorage.length > limits.keys) return null;
      /** @param {Storage} storage */
      const itemsOf = (storage) => {
        const keys = Array.from({ length: storage.length }, (_, index) => storage.key(index) ?? "");
        return new Map(keys.map((key) => [key, storage.getItem(key) ?? ""]));
      };
      return Object.fromEntries(AREAS.map((area) => [area, itemsOf(window[area])]));
    } catch {
      return null;
    }
  }

  /**
   * @param {Look} now
   * @param {Look} [before]
   */
  const itemsNewIn = (now, before) =>
    AREAS.flatMap((area) =>
      [...now[area]]
        .filter(([key, value]) => before?.[area].get(key) !== value)
        .map(([key, value]) => [area, key, value, before?.[area].get(key)].map((text) => text?.toWellFormed())),
    );

  // Visitor counters store the site that led here. It may be excluded, or have been seen in a pause, or be forgotten.
  const cameFrom = document.referrer && new URL(document.referrer).hostname.replace(/^www\./, "");
  const isFromElsewhere = cameFrom && !`.${location.hostname}`.endsWith(`.${cameFrom}`);
  /** @param {(string | undefined)[]} item */
  const namesWayHere = ([, key, value]) => isFromElsewhere && `${key} ${value}`.includes(cameFrom);

  // In a document that was open before Revoir came, scripts have run already.
  let last = document.readyState === "loading" && !document.querySelector("script") ? look() : null;
  let hasBegun = false;
  let rest = LEAST_REST;

  function report() {
    if (!hasBegun) {
      hasBegun = true;
      const scheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      const environment = [scheme, navigator.languages.join(), new Intl.DateTimeFormat().resolvedOptions().timeZone];
      world.revoirReport("began", "", { environment, storage: last && itemsNewIn(last) });
    }
    const now = last && look();
    const storage = last && now ? itemsNewIn(now, last).filter((item) => !namesWayHere(item)) : [];
    last = now;
    if (storage.length) world.revoirReport("stored", "", { storage, born: performance.timeOrigin });
    return storage.length > 0;
  }

  function poll() {
    const began = performance.now();
    rest = report() ? LEAST_REST : Math.min(2 * rest, MOST_REST);
    if (last) setTimeout(poll, Math.max(rest, Math.min(REST_FOR_WORK * (performance.now() - began), MOST_REST)));
  }

  if (document.readyState === "complete") setTimeout(poll);
  else addEventListener("load", () => setTimeout(poll), { once: true });
  for (const name of ["blur", "visibilitychange", "beforeunload", "pagehide"]) {
    const isOwn = (/** @type {Event} */ event) => event.isTrusted && [window, document].some((one) => one === event.target);
    addEventListener(name, (event) => void (isOwn(event) && report()), true);
  }

  // What another document wrote is for that one to vouch for.
  addEventListener("storage", ({ isTrusted, storageArea, key, newValue }) => {
    const items = isTrusted && last?.[storageArea === localStorage ? "localStorage" : "sessionStorage"];
    if (items && key !== null && newValue !== null) items.set(key, newValue);
  }, true);
  for (const name of ["pageshow", "resume"]) {
    addEventListener(name, (event) => {
      if (name === "resume" || /** @type {PageTransitionEvent} */ (event).persisted) last &&= look();
    }, true);
  }
}
