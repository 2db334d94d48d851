// Tells Python when the document changes or is left, and answers its calls. `key` names the frame and the visit.

const USER_EVENTS = ["input", "change", "pointerup", "keyup", "wheel"];
const PAGE_EVENTS = ["load", "scroll", "toggle", "transitionend", "animationend"];
const COLLECT_MILLISECONDS = 500;
const SMALL_CHARACTERS = 50000;
const FOLLOW_UPS = 3;
const CHEAP_MILLISECONDS = 30;
const REMEMBERED_BLOBS = 200;
const ROUTE_MILLISECONDS = 1500;
const MOVING_MILLISECONDS = 2500;
const ROUTES_IN_BURST = 6;
const SWAP_MILLISECONDS = 100;
const SWAP_CHARACTERS = 100;

let key = null;
let changed = true;
let reported = { page: false, user: false };
let cost = 0;
let canvases = [];
let followUps = 0;
let isCostly = false;
let leftAt = -Infinity;
let moves = [];
let removal = { at: -Infinity, characters: 0 };
let isFirstScan = true;
let unknownSheets = new Set();
let workTimer = 0;
let collectTimer = 0;

const watchedRoots = new WeakSet();
const dropped = new DroppedText(watch);
const observer = new MutationObserver(mutated);
const typeObserver = new MutationObserver(retyped);
// Animations change attributes without end. The first change says all we need, so this rests until the next snapshot.
const attributeObserver = new MutationObserver(() => {
  attributeObserver.disconnect();
  noteChange("page");
});
const isHidden = () => document.visibilityState === "hidden";
const SHOWN_BY_BROWSER = /^(application\/pdf|audio\/|video\/|image\/(?!svg))/;
const hasDom = () => document.documentElement && !SHOWN_BY_BROWSER.test(document.contentType);

function send(message) {
  if (key !== null) revoirRendering(JSON.stringify({ key, url: location.href, ...message }));
}

function noteChange(cause) {
  changed = true;
  if (cause === "user") followUps = 0;
  if (reported[cause] || isHidden()) return;
  reported[cause] = true;
  send({ type: "changed", byUser: cause === "user" });
}

function noteRemoval(nodes) {
  const now = performance.now();
  if (now - removal.at > SWAP_MILLISECONDS) removal = { at: now, characters: 0 };
  for (const node of nodes) {
    if (removal.characters < SWAP_CHARACTERS) removal.characters += node.textContent?.length ?? 0;
  }
}

function retyped(records) {
  for (const { target, oldValue } of records) if (/^password$/i.test(oldValue)) secretFields.add(target);
}

function catchUp() {
  retyped(typeObserver.takeRecords());
  mutated(observer.takeRecords());
  changed ||= attributeObserver.takeRecords().length > 0;
}

function mutated(records) {
  if (!records.length || key === null) return;
  for (const record of records) {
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
  const [target] = event.composedPath();
  if (target instanceof HTMLInputElement) isSecret(target, event.type === "input");
  noteChange(event.isTrusted ? "user" : "page");
}

const isShownFrame = (element) => !isHidden() && isVisible(element);

function changedByPage({ type, target }) {
  if (type === "scroll") dropped.scrolledAt = performance.now();
  if (type === "load" && target instanceof HTMLElement && FRAMES.has(nameOf(target)) && isShownFrame(target)) {
    forgetRemovedFrames();
    send({ type: "frame", serial: noteFrame(target) });
  }
  noteChange("page");
}

function listen(target) {
  for (const type of USER_EVENTS) target.addEventListener(type, usedByUser, { capture: true, passive: true });
  for (const type of PAGE_EVENTS) target.addEventListener(type, changedByPage, { capture: true, passive: true });
}

function watch(root) {
  attributeObserver.observe(root, { subtree: true, attributes: true });
  if (watchedRoots.has(root)) return;
  watchedRoots.add(root);
  observer.observe(root, { subtree: true, childList: true, characterData: true });
  typeObserver.observe(root, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
  listen(root);
  dropped.added.add(root);
}

/** Drawing fires no event, and charts animate into place. So look again, a few times, until the pixels rest. */
function followCanvases(pictures) {
  const mayBeDrawing = pictures.some((picture, at) => picture === null || picture !== canvases[at]);
  canvases = pictures;
  if (mayBeDrawing && followUps++ < FOLLOW_UPS) setTimeout(() => noteChange("page"));
}

function snapshot(hurried) {
  const started = performance.now();
  catchUp();
  sendDropped();
  forgetRemovedFrames();
  for (const field of document.querySelectorAll("input[type=password]")) isSecret(field);
  watch(document);
  const serialiser = new Serialiser(hurried, watch);
  const parts = hasDom() ? serialiser.document() : null;
  ({ unknownSheets } = serialiser);
  changed = false;
  reported = { page: false, user: false };
  if (!hurried) followCanvases(serialiser.canvases);
  cost = performance.now() - started;
  // A small page that took long only met a busy moment.
  isCostly = cost > limits.leavingMilliseconds && serialiser.characters > SMALL_CHARACTERS;
  return {
    url: location.href,
    origin,
    base: document.baseURI,
    at: performance.timeOrigin + started,
    width: innerWidth,
    hidden: isHidden(),
    moving: started - moves.at(-1) < MOVING_MILLISECONDS,
    cost,
    parts,
    text: serialiser.passages.join("\n"),
    masks: serialiser.masks,
    sheets: [...new Set([...unknownSheets].map((sheet) => sheet.href))],
    blobs: [...serialiser.unknownBlobs],
    closedRoots: serialiser.closedRoots,
    truncated: serialiser.truncated,
  };
}

/** The user waits for this, so a costly page is left with its last rendering. */
function leave() {
  if (key === null) return;
  catchUp();
  sendDropped();
  // Drawing on a canvas and editing the CSSOM fire no event, so some pages are taken even if they seem unchanged.
  const isWorthALook = canvases.length > 0 || cost < CHEAP_MILLISECONDS;
  const mayHaveChanged = changed || (isWorthALook && performance.now() - leftAt > 500);
  if (!mayHaveChanged || isCostly) return;
  send({ type: "leaving", snapshot: snapshot(true) });
  leftAt = performance.now();
}

const routeOf = (url) => url.replace(/#(?![/!]).*/s, "");
const withoutQuery = (url) => routeOf(url).replace(/\?[^#]*/g, "");

function navigating({ destination, navigationType }) {
  if (!destination.sameDocument || routeOf(destination.url) === routeOf(location.href)) return;
  const isReplaced = navigationType === "replace";
  if (isReplaced && withoutQuery(destination.url) === withoutQuery(location.href)) return;
  const now = performance.now();
  moves = moves.filter((at) => now - at < MOVING_MILLISECONDS).slice(-ROUTES_IN_BURST);
  catchUp();
  // Some routers draw the new route first. That must not pass for the old one.
  const isSwapped = now - removal.at <= SWAP_MILLISECONDS && removal.characters >= SWAP_CHARACTERS;
  // An address is replaced to describe what is on the screen already, as slide shows and maps do.
  if (!isSwapped && !isReplaced && moves.length < ROUTES_IN_BURST) leave();
  moves.push(now);
  if (isReplaced) return;
  sendDropped();
  // The old route's text is about to go, and was not dropped by the new one. What stays is looked at again.
  const blocks = dropped.forgetAll();
  setTimeout(() => {
    for (const block of blocks) dropped.touched.add(block);
    readBlocks();
  }, ROUTE_MILLISECONDS);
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
      followUps = 0;
      reported = { page: false, user: false };
    }
    key = newKey;
    listenForLeaving();
    watchParsed();
    return [...document.querySelectorAll("iframe, frame")].filter(isShownFrame).slice(0, limits.frames).map(noteFrame);
  },
  snapshot() {
    listenForLeaving();
    return JSON.stringify(snapshot(false));
  },
  /** Takes the texts of sheets and the data: URLs of blobs, by URL. Returns whether a snapshot would now differ. */
  learn(sheets, blobs) {
    for (const url of [...blobUrls.keys()].slice(0, -REMEMBERED_BLOBS)) blobUrls.delete(url);
    for (const [url, data] of Object.entries(blobs)) blobUrls.set(url, data);
    const edited = [...unknownSheets].filter((sheet) => sheet.href in sheets && learnSource(sheet, sheets[sheet.href]));
    return edited.length > 0 || Object.keys(blobs).length > 0;
  },
  document: () => document,
  frameElement: (serial) => frameElements.get(serial),
  removedFrames: (serials) => serials.filter((serial) => !frameElements.has(serial)),
  adoptClosedRoots(...roots) {
    for (const root of roots) closedRoots.set(root.host, root);
  },
};
