// Sends Python each state of the document, and answers its calls. `key` names the frame and the visit.

const TYPING_EVENTS = ["keydown", "keypress", "keyup", "beforeinput", "input"];
const PAGE_EVENTS = ["load", "loadeddata", "scroll", "toggle", "transitionend", "animationend"];
const COLLECT_MILLISECONDS = 500;
const FOLLOW_UPS = 3;
const CHEAP_MILLISECONDS = 30;
const SMALL_NODES = 3000;
const WATCHED_ATTRIBUTE_CHANGES = 2000;
const REPORT_MILLISECONDS = 200;
const LATE_MILLISECONDS = 1500;
const TYPING_REST_MILLISECONDS = 250;
const PRESENCE_MILLISECONDS = 30000;
const REMEMBERED_BLOBS = 200;
const ROUTE_MILLISECONDS = 1500;
const MOVING_MILLISECONDS = 2500;
const ROUTES_IN_BURST = 6;
const SENDING_MILLISECONDS = 100;
const SWAP_MILLISECONDS = 100;
const SWAP_CHARACTERS = 100;

let key = null;
let changed = true; // In any way, even by scrolling.
let changedAt = Date.now(); // Since when the page has been as it is.
let staleAt = null; // When it stopped being as in the last snapshot.
let isTypedOver = false;
let hasReportedRedraw = false;
let changedUnseen = false;
let hiddenAt = 0;
let reportedAt = -Infinity;
let presentAt = -Infinity;
let hasReportedAct = false;
let hasReportedEdit = false;
let floods = 0;
let lacksClosedRoots = false;
let latest = { cost: 0, nodes: 0, hasDrafts: false, canvases: [], secretValues };
let warming = null;
let followUps = 0;
let leftAt = -Infinity;
let moves = [];
let movedAt = 0;
let removal = { at: -Infinity, characters: 0 };
let isFirstScan = true;
let unknownSheets = new Set();
let due = { at: Infinity, timer: 0 };
let workTimer = 0;
let collectTimer = 0;
let sendingTimer = 0;
let restTimer = 0;

const watchedRoots = new WeakSet();
const cache = new MarkupCache(parentOf);
const drafts = new Drafts(fieldText, parentOf);
const typing = new Typing(drafts, (node) => isTextField(node) || isInEditor(node));
const pace = new Pace();
const dropped = new DroppedText(watch);
const observer = new MutationObserver(mutated);
const typeObserver = new MutationObserver(retyped);
const attributeObserver = new MutationObserver(attributesChanged);
const isHidden = () => document.visibilityState === "hidden";
const SHOWN_BY_BROWSER = /^(application\/pdf|audio\/|video\/|image\/(?!svg))/;
const hasDom = () => document.documentElement && !SHOWN_BY_BROWSER.test(document.contentType);

function send(message) {
  if (key !== null) revoirRendering(JSON.stringify({ key, url: location.href, born: performance.timeOrigin, ...message }));
}

/** `kind` is "content" or "look", which make a state, or "typing", which does not. */
function noteChange(kind) {
  changed = true;
  changedAt = Date.now();
  changedUnseen ||= isHidden();
  if (isHidden()) return;
  if (kind === "typing") typedOver();
  else {
    staleAt ??= changedAt;
    pace.changed(kind);
    schedule();
  }
  const now = performance.now();
  if (now - reportedAt < REPORT_MILLISECONDS) return;
  reportedAt = now;
  send({ type: "changed", staleAt, isLate: kind === "content" && pace.dueAt - now > LATE_MILLISECONDS });
}

/** A page that is left can no longer be photographed, so that is done at each rest in the typing. */
function typedOver() {
  isTypedOver = true;
  clearTimeout(restTimer);
  restTimer = setTimeout(() => send({ type: "rested" }), TYPING_REST_MILLISECONDS);
}

function schedule() {
  if (pace.dueAt >= due.at) return;
  clearTimeout(due.timer);
  due = { at: pace.dueAt, timer: setTimeout(whenDue, pace.dueAt - performance.now()) };
}

function whenDue() {
  if (pace.dueAt > performance.now() + 1) return reschedule();
  due.at = -Infinity;
  // After the paint, which then does not wait for us. A frame that is out of view is never painted.
  if (window === top) requestAnimationFrame(() => setTimeout(keepInSlices));
  else keepInSlices();
}

function reschedule() {
  due.at = Infinity;
  schedule();
}

function keepInSlices() {
  if (pace.waiting && !isHidden() && !snapshot({ sliced: true })) setTimeout(keepInSlices);
  else reschedule();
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
  attributesChanged(attributeObserver.takeRecords());
}

/** Typing makes no state. Where it redraws the page, as in filtering a list, the last one has left the screen. */
function noteRedrawByTyping(records) {
  if (hasReportedRedraw || isHidden() || !typing.redraws(records)) return;
  hasReportedRedraw = true;
  send({ type: "redrawn", at: Date.now() });
}

function mutated(records) {
  if (!records.length || key === null) return;
  for (const record of records) {
    cache.notice(record);
    dropped.notice(record);
    if (record.type === "childList") noteRemoval(record.removedNodes);
  }
  const outside = records.filter((record) => !isInEditor(record.target));
  for (const record of outside) drafts.notice(record);
  const isTyped = typing.explains(outside);
  if (isTyped) noteRedrawByTyping(outside);
  noteChange(isTyped ? "typing" : "content");
  readBlocks();
}

function attributesChanged(records) {
  if (!records.length) return;
  for (const record of records) {
    cache.notice(record);
    drafts.notice(record);
  }
  // Some animations change thousands in each frame. Hearing of them all would cost more than starting afresh.
  if (records.length > WATCHED_ATTRIBUTE_CHANGES && ++floods > 1) attributeObserver.disconnect();
  const { followsKey } = typing;
  if (followsKey) noteRedrawByTyping(records);
  noteChange(followsKey ? "typing" : "look");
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

function present() {
  pace.present();
  schedule();
  if (performance.now() - presentAt < PRESENCE_MILLISECONDS) return;
  presentAt = performance.now();
  send({ type: "present" });
}

function acted(mayEdit = true) {
  present();
  followUps = 0;
  if (!(mayEdit ? hasReportedEdit : hasReportedAct)) send({ type: "acted", mayEdit });
  hasReportedAct = true;
  hasReportedEdit ||= mayEdit;
}

/** A chat may show a message first, and empty its field only later, which fires no event. */
function lookForSent() {
  clearTimeout(sendingTimer);
  const isSent = drafts.releaseSent();
  if (isSent) noteChange("content");
  else if (drafts.hasCopies && navigator.userActivation.isActive) sendingTimer = setTimeout(lookForSent, SENDING_MILLISECONDS);
  return isSent;
}

const readablePicture = (canvas) => (hidesItsPixels(canvas) ? null : pictureOf(canvas, canvas.width, canvas.height));

/** Before the page hears of a click or a command, which may take away what is on the screen. */
function commanded(submits = false, mayEdit = true) {
  if (key === null) return;
  catchUp();
  lookForSent();
  if (pace.waiting && (pace.isPrompted || latest.cost < CHEAP_MILLISECONDS)) snapshot({ hurried: true });
  for (const canvas of drafts.plainCanvases()) if (drafts.isTyping) drafts.canvasBefore(canvas, readablePicture(canvas));
  pace.commanded();
  drafts.commanded(submits);
  acted(mayEdit);
}

/** Drawing on a canvas, and ticking a box by script, fire no event. */
function lookAfterCommand() {
  if (latest.canvases.length || (!isTypedOver && latest.cost < CHEAP_MILLISECONDS)) noteChange("look");
}

function keyed(event) {
  const [target] = event.composedPath();
  if (!(target instanceof Element)) return;
  if (target instanceof HTMLInputElement) isSecret(target, event.type === "input");
  const meaning = typing.meaningOf(event, target);
  if (meaning === "command" || meaning === "submit") commanded(meaning === "submit");
  if (meaning === "release") lookAfterCommand();
  if (meaning !== "start" && meaning !== "typing") return;
  // What a command or the page has just shown is kept before typing changes it.
  if (meaning === "start" && (lookForSent() || pace.isPrompted)) commanded();
  typing.heard(event);
  if (event instanceof KeyboardEvent) drafts.isTyping = true;
  else {
    drafts.typed(target, (event.type === "beforeinput" && !secretFields.has(target) && event.data) || "");
    if (event.type === "beforeinput" && !event.data) drafts.deleted();
    noteChange("typing");
  }
  acted();
}

function chosen(event) {
  const [target] = event.composedPath();
  if (isTextField(target)) return;
  if (target instanceof HTMLSelectElement) commanded();
  noteChange("content");
}

const isShownFrame = (element) => !isHidden() && isVisible(element);

function changedByPage({ type, target }) {
  changed = true;
  cache.touch(target);
  if (type === "scroll") {
    dropped.scrolledAt = performance.now();
    pace.scrolled();
  }
  if (type === "load" && target instanceof HTMLElement && FRAMES.has(nameOf(target)) && isShownFrame(target)) {
    forgetRemovedFrames();
    send({ type: "frame", serial: noteFrame(target) });
  }
  if (type === "loadeddata" && lacksMedia) noteChange("look");
  if (type === "toggle") noteToggle(target);
  if (type === "toggle" || (type === "load" && target instanceof HTMLLinkElement && target.sheet)) noteChange("look");
}

const EAVESDROP = { capture: true, passive: true };

function listen(root) {
  const first = root === document ? window : root;
  for (const type of TYPING_EVENTS) first.addEventListener(type, keyed, EAVESDROP);
  first.addEventListener("change", chosen, EAVESDROP);
  for (const type of PAGE_EVENTS) root.addEventListener(type, changedByPage, EAVESDROP);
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

/** Drawing fires no event, and charts animate into place. So look again, a few times, until the pixels rest.
 *  Returns the size of the pictures that are new. */
function followCanvases(pictures) {
  const fresh = pictures.filter((picture, at) => picture === null || picture !== latest.canvases[at]);
  if (fresh.length && followUps++ < FOLLOW_UPS) send({ type: "drawing" });
  return fresh.reduce((sum, picture) => sum + (picture?.length ?? 0), 0);
}

/** Null if it was `sliced` and needs more slices. */
function serialise(manner) {
  for (const field of document.querySelectorAll("input[type=password]")) isSecret(field);
  const wasUnwatched = floods > 1 || !watchedRoots.has(document);
  if (wasUnwatched) changedAt = Date.now();
  const isStale = wasUnwatched || secretValues !== latest.secretValues;
  if (isStale || (manner.thorough && !warming && latest.nodes < SMALL_NODES)) cache.clear();
  [floods, latest.secretValues] = [0, secretValues];
  watch(document);
  if (manner.sliced && warming && !warming.goOn()) return null;
  drafts.refresh();
  const serialiser = new Serialiser({ ...manner, sliced: manner.sliced && !warming }, watch);
  serialiser.truncated = lacksClosedRoots;
  const parts = hasDom() ? serialiser.document() : null;
  warming = serialiser.leftovers.length ? serialiser : null;
  return warming ? null : { serialiser, parts };
}

/** Sends the document as it is now. Returns what Python could add to it, or null if it needs more slices. */
function snapshot(manner) {
  const started = performance.now();
  catchUp();
  sendDropped();
  forgetRemovedFrames();
  const { serialiser, parts } = serialise(manner) ?? {};
  if (!serialiser) return null;
  ({ unknownSheets } = serialiser);
  const pictureCharacters = followCanvases(serialiser.canvases);
  if (pictureCharacters && latest.canvases.length) changedAt = Date.now();
  const lacks = {
    sheets: [...new Set([...unknownSheets].map((sheet) => sheet.href))],
    blobs: [...serialiser.unknownBlobs],
    closedRoots: serialiser.closedRoots,
    isWhole: Boolean(parts) && !serialiser.truncated,
  };
  send({
    type: "snapshot",
    isNews: Boolean(pace.waiting),
    isPrompted: pace.isPrompted,
    isAsked: Boolean(manner.thorough),
    isLeaving: Boolean(manner.leaving),
    staleAt,
    snapshot: {
      ...lacks,
      origin,
      base: document.baseURI,
      since: changedAt,
      at: isHidden() && !changedUnseen ? Math.max(hiddenAt, changedAt) : Date.now(),
      isTypedOver: isTypedOver && !pace.waiting,
      width: innerWidth,
      hidden: isHidden(),
      moving: started - moves.at(-1) < MOVING_MILLISECONDS,
      parts,
      masks: serialiser.masks,
      truncated: serialiser.truncated,
    },
  });
  const cost = performance.now() - started;
  const { nodes, hasDrafts, canvases } = serialiser;
  latest = { cost, nodes, hasDrafts, canvases, secretValues };
  isTypedOver &&= !pace.waiting;
  hasReportedEdit = false;
  if (pace.waiting) pace.kept(cost, serialiser.characters, pictureCharacters);
  [changed, staleAt, hasReportedAct, hasReportedRedraw, reportedAt] = [false, null, false, false, -Infinity];
  lookForSent();
  return lacks;
}

/** The page may stay after all, so Python holds this back until the visit is over. */
function leave() {
  if (key === null) return;
  catchUp();
  sendDropped();
  // Drawing on a canvas, editing the CSSOM and filling a field by script fire no event.
  const isWorthALook = latest.hasDrafts || latest.canvases.length > 0 || latest.cost < CHEAP_MILLISECONDS;
  if (!changed && !(isWorthALook && (hasReportedAct || performance.now() - leftAt > 500))) return;
  snapshot({ hurried: true, leaving: true });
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
  movedAt = isSwapped ? 0 : Date.now();
  sendDropped();
  // The old route's text is about to go, and was not dropped by the new one. What stays is looked at again.
  const blocks = dropped.forgetAll();
  setTimeout(() => {
    for (const block of blocks) dropped.touched.add(block);
    readBlocks();
  }, ROUTE_MILLISECONDS);
}

const pressed = (event) => commanded(false, !leadsAway(event));

function clicked(event) {
  if (!event.isTrusted && (navigator.userActivation.isActive || latest.cost < CHEAP_MILLISECONDS)) commanded();
  const isLink = event.composedPath().some((node) => node instanceof HTMLAnchorElement);
  if (isLink && changed && latest.cost < CHEAP_MILLISECONDS) leave();
  lookAfterCommand();
}

function resized() {
  changed = true;
}

function shownOrHidden() {
  if (isHidden()) {
    hiddenAt = Date.now();
    if (changed) leave();
    return;
  }
  pace.commanded();
  acted();
  if (changedUnseen || pace.waiting) noteChange("content");
  changedUnseen = false;
}

function watchParsed() {
  if (document.readyState === "loading") return;
  if (!watchedRoots.has(document)) noteChange("content");
  watch(document);
  readBlocks();
}

/** Adding a listener twice is harmless, and document.open() removes them all. */
function listenForLeaving() {
  listen(document);
  addEventListener("resize", resized);
  addEventListener("beforeunload", leave, true);
  addEventListener("pagehide", leave, true); // The only event when a tab is closed without asking.
  addEventListener("pointerdown", pressed, EAVESDROP);
  addEventListener("click", clicked, true);
  for (const type of ["pointermove", "wheel"]) addEventListener(type, present, EAVESDROP);
  document.addEventListener("visibilitychange", shownOrHidden);
  document.addEventListener("readystatechange", watchParsed); // Watching the parser at work would slow the load.
  globalThis.navigation?.addEventListener?.("navigate", navigating);
}

return {
  address: () => [location.href, origin, performance.timeOrigin],
  /** Report under this key from now on. Returns the frames that are already there. */
  begin(newKey) {
    const isAnotherVisit = key !== null && newKey !== key;
    key = newKey;
    if (isAnotherVisit) {
      [changed, followUps] = [true, 0];
      // A route that has not been drawn yet still shows the one before.
      if (window !== top || changedAt >= movedAt) noteChange("content");
    }
    listenForLeaving();
    watchParsed();
    return [...document.querySelectorAll("iframe, frame")].filter(isShownFrame).slice(0, limits.frames).map(noteFrame);
  },
  /** Gives false if it needs more slices, and null if it would show only what typing did. */
  snapshot(evenIfTyped) {
    listenForLeaving();
    catchUp();
    if (isTypedOver && !pace.waiting && !evenIfTyped) return null;
    return snapshot({ thorough: true, sliced: true }) ?? false;
  },
  /** The user is about, in another frame of the tab. */
  present() {
    pace.present();
    schedule();
  },
  /** Takes the texts of sheets and the data: URLs of blobs, by URL. Returns whether a snapshot would now differ. */
  learn(sheets, blobs) {
    for (const url of [...blobUrls.keys()].slice(0, -REMEMBERED_BLOBS)) blobUrls.delete(url);
    for (const [url, data] of Object.entries(blobs)) blobUrls.set(url, data);
    const edited = [...unknownSheets].filter((sheet) => sheet.href in sheets && learnSource(sheet, sheets[sheet.href]));
    return edited.length > 0 || Object.keys(blobs).length > 0;
  },
  keepVideoFrames() {
    lacksMedia = true;
  },
  document: () => document,
  frameElement: (serial) => frameElements.get(serial),
  removedFrames: (serials) => serials.filter((serial) => !frameElements.has(serial)),
  adoptClosedRoots(...roots) {
    lacksClosedRoots = roots.length >= limits.closedRoots;
    for (const root of roots) {
      closedRoots.set(root.host, root);
      cache.touch(root.host);
    }
  },
};
