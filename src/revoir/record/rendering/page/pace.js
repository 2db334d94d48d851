// When a change becomes a state. Times are milliseconds of performance.now().
//
// What follows a click or a command is due at once. Other changes wait until the page rests, and are paid for from a
// credit that time refills, so that a restless page can take only a small share of the processor and the disk.

const REST = 80;
const LONGEST_WAIT = { content: 1000, look: 5000 };
const PROMPTED_WITHIN = 1500;
const PROMPTED_STATES = 5;
const FULL_CREDIT = 5000;
const LEAST_CHARGE = 200;
const CHARGE_PER_COST = 20;
const CHARACTERS_PER_CHARGE = 1000;
const PICTURE_CHARACTERS_PER_CHARGE = 10;
const IDLE_AFTER = 5 * 60 * 1000;
const IDLE_SAMPLE = 60 * 1000;

/** @typedef {"content" | "look"} ChangeKind Nodes and text, or only attributes. */

/* exported Pace */
class Pace {
  /** @type {{kind: ChangeKind, first: number, last: number} | null} The change that no state holds yet. */
  waiting = null;
  /** Whether that change came after a command. */
  isPrompted = false;
  #paidUntil = -Infinity;
  #keptAt = -Infinity;
  #commandAt = -Infinity;
  #scrolledAt = -Infinity;
  #prompted = 0;
  #presentAt = performance.now();

  present() {
    this.#presentAt = performance.now();
  }

  commanded() {
    this.#presentAt = this.#commandAt = performance.now();
    this.#prompted = 0;
    this.#paidUntil = -Infinity;
  }

  scrolled() {
    this.#scrolledAt = performance.now();
  }

  /** @param {ChangeKind} kind */
  changed(kind) {
    const now = performance.now();
    this.isPrompted ||= this.#commandAt > this.#keptAt || now - this.#commandAt < PROMPTED_WITHIN;
    if (!this.waiting || (kind === "content" && this.waiting.kind === "look")) {
      this.waiting = { kind, first: now, last: now };
    } else if (kind === this.waiting.kind) this.waiting.last = now;
  }

  /**
   * @param {number} cost The time that the state took.
   * @param {number} characters Its size.
   * @param {number} pictureCharacters The size of its new pictures, which no delta makes smaller.
   */
  kept(cost, characters, pictureCharacters) {
    const now = performance.now();
    const size = characters / CHARACTERS_PER_CHARGE + pictureCharacters / PICTURE_CHARACTERS_PER_CHARGE;
    this.#paidUntil = Math.max(this.#paidUntil, now - FULL_CREDIT) + Math.max(LEAST_CHARGE, cost * CHARGE_PER_COST, size);
    this.#keptAt = now;
    this.#prompted++;
    this.waiting = null;
    this.isPrompted = false;
  }

  get dueAt() {
    if (!this.waiting) return Infinity;
    const { kind, first, last } = this.waiting;
    if (first - this.#presentAt > IDLE_AFTER) return Math.max(this.#keptAt + IDLE_SAMPLE, first + REST);
    const isFree = this.isPrompted && this.#prompted < PROMPTED_STATES;
    if (isFree && kind === "content") return first;
    const rested = Math.min(Math.max(last, this.#scrolledAt) + REST, first + LONGEST_WAIT[kind]);
    return isFree ? rested : Math.max(rested, this.#paidUntil);
  }
}
