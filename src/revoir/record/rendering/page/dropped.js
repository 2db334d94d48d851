// Text that was on the screen and then left the DOM. A block is an element with its text and inline descendants.
// Each new block waits for an IntersectionObserver to see it, so nothing here forces a layout.
// Every waiting block costs time in every frame, so the overflow goes unwatched, and counts as seen if it leaves the
// DOM while the page is being scrolled.

const INLINE = words(`a abbr b bdi bdo br cite code del em font i ins kbd mark q s small span strong sub sup time
  tspan u wbr`);
const WAITING_BLOCKS = 500;
const SEEN_BLOCKS = 20000;
const BLOCK_CHARACTERS = 20000;
const BLOCK_NODES = 2000;
const SLICE_NODES = 300; // A screenful is read even on a busy machine, as it may be gone by the next frame.
const SLICE_MILLISECONDS = 4;
const SCROLL_MILLISECONDS = 1000;

function blockOf(node) {
  while (node && (!isElement(node) || INLINE.has(nameOf(node)))) {
    const parent = parentOf(node);
    if (parent instanceof ShadowRoot) return isElement(node) ? node : null;
    node = parent;
  }
  return node;
}

function blockText(block) {
  let text = "";
  const resume = [firstChildOf(block)];
  for (let count = 0; resume.length && count < BLOCK_NODES && text.length < BLOCK_CHARACTERS; count++) {
    const node = resume.pop();
    if (!node) continue;
    resume.push(nextOf(node));
    if (isText(node)) text += node.data.slice(0, BLOCK_CHARACTERS);
    else if (isInEditor(node)) continue;
    else if (isElement(node) && INLINE.has(nameOf(node)) && firstChildOf(node)) resume.push(firstChildOf(node));
    else if (isElement(node)) text += " ";
  }
  const isCut = resume.some(Boolean) || text.length >= BLOCK_CHARACTERS;
  text = text.replace(/\s+/g, " ").trim();
  return text && isCut ? `${text} […]` : text;
}

const oldest = (map) => map.keys().next().value;

class DroppedText {
  waiting = new Map();
  seen = new Map();
  unwatched = new Map();
  hasRemovals = false;
  hasLostTrack = false;
  hasMissed = false;
  added = new Set();
  touched = new Set();
  lines = [];
  scrolledAt = -Infinity;
  screen = new IntersectionObserver((entries) => this.sighted(entries));

  constructor(onRoot) {
    this.onRoot = onRoot;
  }

  setBounded(map, block, text) {
    map.set(block, text);
    if (map.size > SEEN_BLOCKS) this.hasLostTrack = map.delete(oldest(map));
  }

  sighted(entries) {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !this.waiting.has(target)) continue;
      const isShown = !isConnected(target) || isVisible(target, { visibilityProperty: true });
      if (isShown) this.setBounded(this.seen, target, this.waiting.get(target));
      this.forget(target);
    }
  }

  forget(block) {
    if (this.waiting.delete(block)) this.screen.unobserve(block);
  }

  forgetAll() {
    const blocks = [...this.seen.keys(), ...this.waiting.keys(), ...this.unwatched.keys()];
    this.unwatched.clear();
    this.seen.clear();
    this.waiting.clear();
    this.screen.disconnect();
    return blocks;
  }

  notice(record) {
    this.hasRemovals ||= record.removedNodes.length > 0;
    this.touched.add(blockOf(record.target));
    for (const node of record.addedNodes) if (isElement(node)) this.added.add(node);
  }

  /** Read new and changed blocks for a moment. Returns whether any are left.
   *  New text takes the place of the longest waiting (`mayEvict`), but the end of a long page not that of its top. */
  work(mayEvict) {
    this.sighted(this.screen.takeRecords());
    const deadline = performance.now() + SLICE_MILLISECONDS;
    let count = 0;
    for (const queue of [this.touched, this.added]) {
      for (const node of queue) {
        queue.delete(node);
        if (!node || !isConnected(node)) continue;
        if (queue === this.added) this.explore(node, mayEvict);
        else this.read(node, mayEvict);
        if (++count > SLICE_NODES && performance.now() > deadline) return true;
      }
    }
    return false;
  }

  explore(node, mayEvict) {
    if (isElement(node)) {
      if (UNSHOWN.has(nameOf(node))) return;
      if (blockOf(node) === node) this.read(node, mayEvict);
      const root = shadowRootOf(node);
      if (root) this.onRoot(root);
    }
    for (let child = firstChildOf(node); child; child = nextOf(child)) if (isElement(child)) this.added.add(child);
  }

  read(block, mayEvict) {
    let text = UNSHOWN.has(nameOf(block)) ? "" : blockText(block);
    // What the user types and then deletes is a draft, not something the page dropped.
    if (text && (matches(block, ":read-write") || drafts.current?.isEchoedBy(text))) text = "";
    const before = this.seen.get(block) ?? this.unwatched.get(block);
    if (text === (before ?? this.waiting.get(block) ?? "")) return;
    const hasGrown = text.startsWith(`${before} `) || (text.startsWith(before) && !/\d$/.test(before));
    this.release(block, !hasGrown);
    if (!text) return;
    if (this.waiting.size >= WAITING_BLOCKS) {
      const overflow = mayEvict ? oldest(this.waiting) : block;
      this.setBounded(this.unwatched, overflow, this.waiting.get(overflow) ?? text);
      this.forget(overflow);
      if (!mayEvict) return;
    }
    this.waiting.set(block, text);
    this.screen.observe(block);
  }

  /** Stop following a block, whose text may be gone. */
  release(block, isGone) {
    const isScrolling = performance.now() - this.scrolledAt < SCROLL_MILLISECONDS;
    const text = this.seen.get(block) ?? (isScrolling && this.unwatched.get(block));
    this.seen.delete(block);
    const wasUnwatched = this.unwatched.delete(block);
    this.forget(block);
    if (isGone && (text ? this.lines.length >= SEEN_BLOCKS : wasUnwatched)) this.hasMissed = true;
    if (!isGone || !text || this.lines.length >= SEEN_BLOCKS) return;
    if (![...secretValues].some((secret) => text.includes(secret))) this.lines.push([text, isScrolling]);
  }

  /** The lines dropped since the last call, each with whether the page was being scrolled.
   *  An empty one says that some may have been missed. */
  collect() {
    this.sighted(this.screen.takeRecords());
    for (const blocks of this.hasRemovals ? [this.seen, this.unwatched, this.waiting] : []) {
      for (const block of blocks.keys()) if (!isConnected(block)) this.release(block, true);
    }
    if (this.hasMissed || (this.hasLostTrack && this.hasRemovals)) this.lines.push(["", false]);
    this.hasRemovals = this.hasMissed = false;
    return this.lines.splice(0);
  }
}
