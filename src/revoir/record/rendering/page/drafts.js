// What the user has typed and may yet delete. Only a visit's last state may hold it: not only the fields themselves,
// but also their echoes, such as a live preview or the hidden copy that sizes a text box.

const WORDS = /([\p{L}\p{N}]+)/u;
const SHORTEST_LINE = 3;
const SHORTEST_LONG_LINE = 12;
const REMEMBERED_KEYS = 500;
const REMEMBERED_DRAFTS = 20;
const COMPARED_LINES = 200;
const COUNTED_WITHIN = 1000;
const REMEMBERED_TEXTS = 20000;

/** @param {string} text */
const wordsOf = (text) => text.split(WORDS).filter((_, at) => at % 2);

/** The text of the fields at one moment. */
class Draft {
  /** @type {Set<string> | undefined} */
  #words;

  /**
   * @param {string} text
   * @param {number} shortest The least length of a line that counts as a copy.
   */
  constructor(text, shortest) {
    this.text = text;
    this.shortest = shortest;
    this.lines = text
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => line.length >= shortest)
      .slice(-COMPARED_LINES);
  }

  /** @param {string} word */
  has(word) {
    return (this.#words ??= new Set(wordsOf(this.text))).has(word);
  }

  /** @param {string} text Gives its words, and what lies between them, each with whether it is the draft's. */
  split(text) {
    return text.split(WORDS).map((piece, at) => ({ piece, isDraft: at % 2 === 1 && this.has(piece) }));
  }

  /** @param {string} text */
  isCopiedIn(text) {
    return this.lines.some((line) => text.includes(line));
  }

  /** @param {string} text Whether it repeats the draft, perhaps in part or formatted. */
  isEchoedBy(text) {
    if (this.isCopiedIn(text)) return true;
    if (!this.lines.length || (this.shortest > SHORTEST_LINE && text.length < this.shortest)) return false;
    const words = wordsOf(text);
    return 2 * words.filter((word) => this.has(word)).length > words.length;
  }
}

/* exported Drafts */
class Drafts {
  hasTyped = false;
  /** Whether the user has given no command since the last key. */
  isTyping = false;
  /** @type {Set<Node>} */
  #fields = new Set();
  #keys = "";
  /** @type {Node | null} */
  #lastField = null;
  /** @type {WeakMap<Node, number>} For a text that shows a number, that number plus the draft's length. */
  #countdowns = new WeakMap();
  /** @type {Draft | null} */
  #current = null;
  /** @type {WeakMap<Node, string | null>} */
  #supplied = new WeakMap();
  /** @type {WeakMap<Node, Draft | null>} For a node that came during typing, the draft of that moment. */
  #echoes = new WeakMap();
  /** @type {WeakMap<Node, Draft>} */
  #attributeEchoes = new WeakMap();
  /** @type {Map<Text, Draft>} Copies that came later, as after a click on "Preview". */
  #copies = new Map();
  /** @type {Set<string>} The page's own texts that typing took away. A filtered list draws them again. */
  #pageTexts = new Set();
  /** @type {Map<HTMLCanvasElement, {picture: string | null, holdsDraft: boolean}>} Each as it was before it had one. */
  #canvases = new Map();
  /** @type {WeakSet<Node>} Fields that are emptied after each key, by an editor that draws the text itself. */
  #relays = new WeakSet();
  /** @type {Node | null} The field that the latest key added to, until anything else is done. */
  #lastKeyField = null;
  #wasSubmitted = false;
  #textOf;
  #parentOf;

  /**
   * @param {(field: Node) => string} textOf
   * @param {(node: Node) => Node | null} parentOf
   */
  constructor(textOf, parentOf) {
    this.#textOf = textOf;
    this.#parentOf = parentOf;
  }

  /**
   * @param {Node} field
   * @param {string} keys Some editors empty their field at once, and draw the text themselves.
   */
  typed(field, keys) {
    if (keys && this.#lastKeyField === field && !this.#textOf(field)) this.#relays.add(field);
    if (keys) this.#lastKeyField = field;
    this.hasTyped = this.isTyping = true;
    this.#wasSubmitted = false;
    this.#lastField = field;
    this.#supplied.set(field, null);
    this.#fields.delete(field);
    this.#fields.add(field);
    if (this.#fields.size > REMEMBERED_DRAFTS) this.#fields.delete([...this.#fields][0]);
    this.#keys = (this.#keys + keys).slice(-REMEMBERED_KEYS);
    this.#current = null;
    for (const [node, draft] of this.#copies) this.#echoes.set(node, draft);
    this.#copies.clear();
  }

  deleted() {
    this.#lastKeyField = null;
  }

  /** @param {boolean} submits Whether it is Enter in a one-line field, after which its text is no draft. */
  commanded(submits) {
    this.isTyping = false;
    this.#keys = "";
    this.#current = this.#lastKeyField = null;
    this.#wasSubmitted ||= submits;
    if (submits) this.#echoes = new WeakMap();
  }

  /**
   * What states other than the last may show of a canvas that may have a draft drawn on it. Undefined if it has none.
   * @param {HTMLCanvasElement} canvas
   * @param {string | null} picture Null if only the screen has it.
   */
  canvasBefore(canvas, picture) {
    const known = this.#canvases.get(canvas) ?? { picture: "", holdsDraft: false };
    const field = this.#lastField;
    const isSearch = field instanceof Element && field.matches("[type=search], [role=searchbox], [role=combobox]");
    if (this.isTyping && field) known.holdsDraft ||= picture === null ? !isSearch : picture !== known.picture;
    else known.holdsDraft &&= this.#standsUnsent();
    if (!known.holdsDraft) known.picture = picture;
    this.#canvases.set(canvas, known);
    return known.holdsDraft ? (known.picture ?? "") : undefined;
  }

  /** The canvases that have shown no draft so far. */
  plainCanvases() {
    for (const canvas of this.#canvases.keys()) if (!canvas.isConnected) this.#canvases.delete(canvas);
    return [...this.#canvases].filter(([, known]) => !known.holdsDraft).map(([canvas]) => canvas);
  }

  #standsUnsent() {
    const stands = (/** @type {Node} */ field) => field.isConnected && (this.#relays.has(field) || this.#textOf(field));
    return !this.#wasSubmitted && [...this.#fields].some(stands);
  }

  /** @param {Node} field */
  wasTypedIn(field) {
    return this.#fields.has(field) || Boolean(this.current?.isCopiedIn(this.#textOf(field)));
  }

  /**
   * Whether a short text counts the letters or words that have been typed, or the letters that are left.
   * @param {Node} holder
   * @param {string} text
   * @param {number} sinceKey In milliseconds.
   */
  isCounter(holder, text, sinceKey) {
    const number = /\d+/.exec(text.replace(/(?<=\d)[,. ](?=\d{3})/g, ""));
    if (!number || !this.#lastField || sinceKey > COUNTED_WITHIN) return false;
    const [shown, typed] = [Number(number[0]), this.#textOf(this.#lastField)];
    const limit = this.#countdowns.get(holder);
    this.#countdowns.set(holder, shown + typed.length);
    return shown === typed.length || shown + typed.length === limit || shown === (typed.match(/\S+/g) ?? []).length;
  }

  /** What is being typed, or else what still stands in fields of several lines. */
  get current() {
    if (!this.hasTyped) return null;
    if (this.#current) return this.#current;
    const fields = [...this.#fields].filter((one) => one.isConnected);
    const texts = fields.filter((one) => this.isTyping || !(one instanceof HTMLInputElement)).map(this.#textOf);
    this.#current = new Draft([...texts, this.#keys].join("\n"), this.isTyping ? SHORTEST_LINE : SHORTEST_LONG_LINE);
    return this.#current;
  }

  /** Reads the fields again, since a script can change them without an event. */
  refresh() {
    this.#current = null;
    this.#copies.clear();
  }

  get hasCopies() {
    return this.#copies.size > 0;
  }

  /** A copy that stays when the page has emptied the field is a message that was sent. Says whether there was one. */
  releaseSent() {
    if (!this.hasCopies || this.isTyping) return false;
    this.#current = null;
    const sent = [...this.#copies.keys()].filter((node) => node.isConnected && !this.current?.isEchoedBy(node.data));
    for (const node of sent) this.#copies.delete(node);
    return sent.length > 0;
  }

  /** @param {MutationRecord} record */
  notice(record) {
    if (!this.hasTyped) return;
    const draft = this.isTyping ? this.current : null;
    if (draft) for (const node of record.removedNodes) this.#rememberPageTexts(node, record.target);
    if (record.type === "characterData") this.#echoes.set(record.target, draft);
    else if (record.type === "childList") for (const node of record.addedNodes) this.#echoes.set(node, draft);
    else if (draft) this.#attributeEchoes.set(record.target, draft);
  }

  /**
   * @param {Node} removed
   * @param {Node} parent The one that it had.
   */
  #rememberPageTexts(removed, parent) {
    if (this.#isNew(parent) || [...this.#fields].some((field) => removed.contains(field))) return;
    const texts = document.createNodeIterator(removed, NodeFilter.SHOW_TEXT);
    for (let text; this.#pageTexts.size < REMEMBERED_TEXTS && (text = texts.nextNode()); ) {
      if (!this.#isNew(text)) this.#pageTexts.add(text.nodeValue ?? "");
    }
  }

  /**
   * The draft that a node may echo: its own, or else that of its parent.
   * @param {Node} node
   * @param {Draft | null} inherited
   */
  around(node, inherited) {
    const own = this.hasTyped ? this.#echoes.get(node) : undefined;
    return own === undefined ? inherited : own;
  }

  /**
   * The draft that a text does echo.
   * @param {Text} node
   * @param {Draft | null} inherited
   */
  echoedBy(node, inherited) {
    if (!this.hasTyped || this.#pageTexts.has(node.data)) return null;
    const draft = this.around(node, inherited);
    if (draft?.isEchoedBy(node.data)) return draft;
    const standing = this.isTyping ? null : this.current;
    if (!standing?.isEchoedBy(node.data) || !this.#isNew(node)) return null;
    this.#copies.set(node, standing);
    return standing;
  }

  /** @param {Node} node Whether it, or something around it, has come since the user first typed. */
  #isNew(node) {
    let /** @type {Node | null} */ one = node;
    while (one && !this.#echoes.has(one)) one = this.#parentOf(one);
    return one !== null;
  }

  /**
   * @param {Node} element
   * @param {Map<string, string>} attributes Loses those that copy a draft.
   * @param {Draft | null} around
   */
  blankCopies(element, attributes, around) {
    const draft = this.hasTyped && (this.#attributeEchoes.get(element) ?? around);
    if (!draft) return;
    for (const [name, value] of attributes) {
      if (/^(data-|aria-|title$|alt$)/.test(name) && draft.isCopiedIn(value)) attributes.set(name, "");
    }
  }

  /**
   * Whether a field still has the text that the page came with. Any other may be the user's.
   * @param {Node} field
   * @param {boolean} isFromMarkup
   */
  isSupplied(field, isFromMarkup) {
    const text = this.#textOf(field);
    if (!this.#supplied.has(field)) this.#supplied.set(field, isFromMarkup && !this.hasTyped ? text : null);
    return this.#supplied.get(field) === text;
  }
}
