// Telling typing, which makes no state, from commands, which do: in the user's events, and in the changes that follow.

const MODIFIERS = new Set(["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock"]);
const COMMAND_KEYS = /^(Enter|Escape|Tab|F\d+)$/;
const AFTER_KEY_MILLISECONDS = 500;
const SHORT_TEXT_CHARACTERS = 100;

/**
 * @typedef {object} DraftsInProgress What this file needs of `Drafts`.
 * @property {boolean} isTyping
 * @property {{text: string, isEchoedBy(text: string): boolean} | null} current
 * @property {(holder: Node, text: string, sinceKey: number) => boolean} isCounter
 */

/**
 * "submit" is Enter in a one-line field, and "release" the end of a command outside any field. "start" is the first
 * event of a run of typing.
 * @typedef {"command" | "submit" | "release" | "start" | "typing"} KeyMeaning
 */

/* exported Typing */
class Typing {
  /** @type {Event | null} */
  #keyEvent = null;
  #drafts;
  #isEditable;

  /**
   * @param {DraftsInProgress} drafts
   * @param {(node: Node) => boolean} isEditable
   */
  constructor(drafts, isEditable) {
    this.#drafts = drafts;
    this.#isEditable = isEditable;
  }

  /**
   * @param {Event} event Of the keyboard, or of input.
   * @param {Element} target
   * @returns {KeyMeaning | null}
   */
  meaningOf(event, target) {
    const key = event instanceof KeyboardEvent ? event : null;
    if (key && MODIFIERS.has(key.key)) return null;
    if (this.#types(event, target)) {
      if (this.#drafts.isTyping) return "typing";
      if (event.type === "keyup") return null;
      // Dictation and pasting need no key.
      return event.type === "keydown" || event.type === "beforeinput" ? "start" : "typing";
    }
    if (event.type === "keyup") return this.#isEditable(target) ? null : "release";
    if (event.type !== "keydown" || key?.repeat) return null;
    return key?.key === "Enter" && target instanceof HTMLInputElement ? "submit" : "command";
  }

  /**
   * @param {Event} event
   * @param {Element} target
   */
  #types(event, target) {
    if (event instanceof KeyboardEvent) {
      const isShortcut = (event.ctrlKey && !event.altKey) || event.metaKey || COMMAND_KEYS.test(event.key);
      return !isShortcut && this.#isEditable(target);
    }
    const inputType = event instanceof InputEvent ? event.inputType : "";
    // Whether Enter sends a message or starts a line is known only once the line is there.
    if (event.type === "beforeinput" && /^insert(Paragraph|LineBreak)$/.test(inputType)) return false;
    return Boolean(inputType) || this.#isEditable(target);
  }

  /** @param {Event} event One that means typing. */
  heard(event) {
    this.#keyEvent = event;
  }

  get #sinceKey() {
    return performance.now() - (this.#keyEvent?.timeStamp ?? -Infinity);
  }

  /** Whether a change that has no text to go by is put down to the last key. */
  get followsKey() {
    return this.#drafts.isTyping && this.#sinceKey < AFTER_KEY_MILLISECONDS;
  }

  /** @param {MutationRecord[]} records Changes of nodes and text, outside editors. */
  explains(records) {
    const isInKeyHandler = this.#drafts.isTyping && Boolean(this.#keyEvent?.eventPhase);
    return isInKeyHandler || records.every((record) => this.#isEcho(record));
  }

  /**
   * Whether a change only shows the draft again, as a preview does that waits for a gap in the typing.
   * @param {MutationRecord} record
   */
  #isEcho({ type, target, addedNodes }) {
    if (!this.#drafts.isTyping) return false;
    const text = type === "childList" ? [...addedNodes].map((node) => node.textContent).join(" ") : target.nodeValue;
    if (!text) return this.followsKey;
    if (text.length < SHORT_TEXT_CHARACTERS && this.#drafts.isCounter(target, text, this.#sinceKey)) return true;
    const draft = this.#drafts.current;
    return draft !== null && text.length < 2 * draft.text.length + SHORT_TEXT_CHARACTERS && draft.isEchoedBy(text);
  }

  /** @param {MutationRecord[]} records Whether they change what is shown outside the fields. */
  redraws(records) {
    return records.some(
      ({ target, attributeName }) =>
        (!attributeName || /^(hidden|style)$/.test(attributeName)) && !this.#isEditable(target),
    );
  }
}

/* exported leadsAway */
/** @param {Event} event Whether it is a press on a link to another document, which edits nothing in this one. */
function leadsAway(event) {
  const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
  return Boolean(link?.protocol.startsWith("http") && link.href.split("#")[0] !== location.href.split("#")[0]);
}
