// The markup of elements that have not changed, so that a state costs about as much as its change, not as its page.

/** @typedef {{html: string, nodes: number, stamp: number}} CachedMarkup */

const TOUCHED_AT_ONCE = 5000;

/* exported MarkupCache */
class MarkupCache {
  /** @type {WeakMap<Node, CachedMarkup>} */
  #markup = new WeakMap();
  /** @type {WeakMap<Node, number>} Nobody watches a node that is out of the document, so it comes back unknown. */
  #addedAt = new WeakMap();
  /** @type {Set<Node>} */
  #touched = new Set();
  #stamp = 0;
  #parentOf;
  /** @type {WeakSet<Node>} Parts of tables that the parser would leave as they are. */
  soundTables = new WeakSet();

  /** @param {(node: Node) => Node | null} parentOf */
  constructor(parentOf) {
    this.#parentOf = parentOf;
  }

  /** @param {MutationRecord} record */
  notice(record) {
    this.touch(record.target);
    if (record.type !== "childList") return;
    for (const node of record.addedNodes) this.#addedAt.set(node, ++this.#stamp);
  }

  /** @param {Node} node Its markup may have changed. */
  touch(node) {
    if (this.#touched.add(node).size > TOUCHED_AT_ONCE) this.refresh();
  }

  /** Forgets the markup of all that was touched, and of what holds it. */
  refresh() {
    for (const touched of this.#touched) {
      for (let /** @type {Node | null} */ node = touched; node; node = this.#parentOf(node)) {
        this.#markup.delete(node);
        this.soundTables.delete(node);
      }
    }
    this.#touched.clear();
  }

  clear() {
    this.#markup = new WeakMap();
    this.soundTables = new WeakSet();
    this.#touched.clear();
  }

  /**
   * The stamp that markup within this element must have.
   * @param {Node} element
   * @param {number} inherited That of its parent.
   */
  stampFor(element, inherited) {
    return Math.max(inherited, this.#addedAt.get(element) ?? 0);
  }

  /**
   * @param {Node} element
   * @param {number} stamp
   */
  get(element, stamp) {
    const cached = this.#markup.get(element);
    return cached && cached.stamp >= stamp ? cached : null;
  }

  /**
   * @param {Node} element
   * @param {string} html
   * @param {number} nodes
   */
  set(element, html, nodes) {
    this.#markup.set(element, { html, nodes, stamp: this.#stamp });
  }
}
