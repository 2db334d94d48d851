// Tells Python when the document changes or is left, and answers its calls. `key` names the frame and the visit.

const USER_EVENTS = ["input", "change", "pointerup", "keyup", "scroll", "toggle", "resize"];
const PAGE_EVENTS = ["load", "transitionend", "animationend"];
const COLLECT_MILLISECONDS = 500;
const CHEAP_MILLISECONDS = 30;
const SWAP_MILLISECONDS = 100;
const SWAP_CHARACTERS = 100;

let key = null;
let changed = true;
let reported = { page: false, user: false };
let cost = 0;
let leftAt = -Infinity;
let removal = { at: -Infinity, characters: 0 };
let isFirstScan = true;
let workTimer = 0;
let collectTimer = 0;

const watchedRoots = new WeakSet();
const dropped = new DroppedText(watch);
const observer = new MutationObserver(mutated);
const isHidden = () => document.visibilityState === "hidden";
const hasDom = () => document.documentElement && !/^(application\/pdf|audio\/|video\/|image\/(?!svg))/.test(document.contentType);

function send(message) {
  if (key !== null) revoirRendering(JSON.stringify({ key, url: location.href, ...message }));
}

function noteChange(cause) {
  changed = true;
  if (reported[cause] || isHidden()) return;
  reported[cause] = true;
  send({ type: "changed", byUser: cause === "user" });
}

function noteRemoval(nodes) {
  const now = performance.now();
  if (now - removal.at > SWAP_MILLISECONDS) removal = { at: now, characters: 0 };
  for (const node of nodes) {
    if (removal.characters < SWAP_CHARACTERS && isElement(node)) removal.characters += node.textContent.length ?? 0;
  }
}

function mutated(records) {
  if (!records.length) return;
  for (const record of records) {
    if (record.attributeName === "type" && /^password$/i.test(record.oldValue)) secretFields.add(record.target);
    if (key === null) continue;
    dropped.notice(record);
    if (record.type === "childList") noteRemoval(record.removedNodes);
  }
  noteChange("page");
  readBlocks();
}

function readBlocks() {
  const isUnfinished = dropped.work(!isFirstScan);
  isFirstScan &&= isUnfinished;
  if (isUnfinished) workTimer ||= setTimeout(() => ((workTimer = 0), readBlocks()), 10);
  collectTimer ||= setTimeout(sendDropped, COLLECT_MILLISECONDS);
}

function sendDropped() {
  clearTimeout(collectTimer);
  collectTimer = 0;
  const lines = dropped.collect();
  if (lines.length) send({ type: "dropped", lines });
}

function usedByUser(event) {
  if (event.type === "scroll") dropped.scrolledAt = performance.now();
  const [target] = event.composedPath();
  if (target instanceof HTMLInputElement) isSecret(target);
  // A page that scrolls itself, like a ticker, is not being used.
  noteChange(event.type === "scroll" && !navigator.userActivation.isActive ? "page" : "user");
}

function changedByPage({ type, target }) {
  if (type === "load" && target instanceof HTMLElement && FRAMES.has(nameOf(target))) {
    send({ type: "frame", serial: noteFrame(target) });
  }
  noteChange("page");
}

function listen(target) {
  for (const type of USER_EVENTS) target.addEventListener(type, usedByUser, { capture: true, passive: true });
  for (const type of PAGE_EVENTS) target.addEventListener(type, changedByPage, { capture: true, passive: true });
}

function watch(root) {
  if (watchedRoots.has(root)) return;
  watchedRoots.add(root);
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true, attributeOldValue: true });
  listen(root);
  dropped.added.add(root);
}

function snapshot(hurried) {
  const started = performance.now();
  mutated(observer.takeRecords());
  sendDropped();
  for (const [serial, element] of frameElements) if (!isConnected(element)) frameElements.delete(serial);
  for (const field of document.querySelectorAll("input[type=password]")) isSecret(field);
  const serialiser = new Serialiser(hurried, watch);
  const parts = hasDom() ? serialiser.document() : null;
  changed = false;
  reported = { page: false, user: false };
  cost = performance.now() - started;
  return {
    url: location.href,
    origin,
    base: document.baseURI,
    at: performance.timeOrigin + started,
    width: innerWidth,
    hidden: isHidden(),
    cost,
    parts,
    text: serialiser.passages.join("\n"),
    masks: serialiser.masks,
    closedRoots: serialiser.closedRoots,
    truncated: serialiser.truncated,
  };
}

/** The user waits for this, so a costly page is left with its last rendering. */
function leave() {
  if (key === null) return;
  mutated(observer.takeRecords());
  sendDropped();
  // Drawing on a canvas and editing the CSSOM fire no event, so a cheap page is taken even if it seems unchanged.
  const mayHaveChanged = changed || (cost < CHEAP_MILLISECONDS && performance.now() - leftAt > 500);
  if (!mayHaveChanged || cost > limits.leavingMilliseconds) return;
  send({ type: "leaving", snapshot: snapshot(true) });
  leftAt = performance.now();
}

const routeOf = (url) => url.replace(/#(?![/!]).*/s, "");

function navigating({ destination, navigationType }) {
  if (!destination.sameDocument || routeOf(destination.url) === routeOf(location.href)) return;
  // Maps and search boxes rewrite the address many times a second.
  if (navigationType === "replace" && performance.now() - leftAt < 2000) return;
  mutated(observer.takeRecords());
  // Some routers draw the new route first. That must not pass for the old one.
  const isSwapped = performance.now() - removal.at <= SWAP_MILLISECONDS && removal.characters >= SWAP_CHARACTERS;
  if (!isSwapped) leave();
}

function clicked(event) {
  const isLink = event.composedPath().some((node) => node instanceof HTMLAnchorElement);
  if (isLink && changed && cost < CHEAP_MILLISECONDS) leave();
}

function shownOrHidden() {
  if (!isHidden()) noteChange("user");
  else if (changed) leave();
}

function watchParsed() {
  if (document.readyState === "loading") return;
  watch(document);
  readBlocks();
}

/** Adding a listener twice is harmless, and document.open() removes them all. */
function listenForLeaving() {
  listen(document);
  addEventListener("resize", usedByUser);
  addEventListener("beforeunload", leave, true);
  addEventListener("pagehide", leave, true); // The only event when a tab is closed without asking.
  addEventListener("click", clicked, true);
  document.addEventListener("visibilitychange", shownOrHidden);
  document.addEventListener("readystatechange", watchParsed); // Watching the parser at work would slow the load.
  globalThis.navigation?.addEventListener?.("navigate", navigating);
}

return {
  address: () => [location.href, origin],
  /** Report under this key from now on, or not at all. Returns the frames that are already there. */
  begin(newKey) {
    if (newKey !== key) {
      changed = true;
      reported = { page: false, user: false };
    }
    key = newKey;
    listenForLeaving();
    watchParsed();
    return [...document.querySelectorAll("iframe, frame")].slice(0, limits.frames).map(noteFrame);
  },
  snapshot() {
    listenForLeaving();
    return JSON.stringify(snapshot(false));
  },
  document: () => document,
  frameElement: (serial) => frameElements.get(serial),
  removedFrames: (serials) => serials.filter((serial) => !frameElements.has(serial)),
  adoptClosedRoots(...roots) {
    for (const root of roots) closedRoots.set(root.host, root);
  },
};
