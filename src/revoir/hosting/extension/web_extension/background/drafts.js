// What is typed in the panel, which closes at any click elsewhere. It is held until the archive has it.
//
// The browser keeps `storage.session` in memory, and shows it to no content script.

import { ask } from "./ask.js";
import { link } from "./link.js";

const PREFIX = "draft ";

/** @typedef {{text: string, was: string, tag: string}} Typed `text` is the note, typed over `was`. */

/** @type {Map<string, Draft>} Those with something unsaved, by the page's stored URL. */
const drafts = new Map();

class Draft {
  /** @type {Promise<unknown>} */
  #saving = Promise.resolve();

  /**
   * @param {string} url
   * @param {Typed} typed
   */
  constructor(url, typed) {
    this.url = url;
    this.typed = typed;
  }

  /** @param {Partial<Typed>} change */
  change(change) {
    const { text, was, tag } = Object.assign(this.typed, change);
    if (text === was && !tag) {
      drafts.delete(this.url);
      void chrome.storage.session.remove(PREFIX + this.url);
    } else {
      drafts.set(this.url, this);
      void chrome.storage.session.set({ [PREFIX + this.url]: this.typed });
    }
  }

  /** @returns {Promise<{merged?: string}>} `merged` is the note, if it was changed elsewhere and now has both texts. */
  save() {
    const saved = this.#saving.then(async () => {
      const { text, was } = this.typed;
      if (text === was) return {};
      const { isMerged, note } = await ask("note", { url: this.url, text, was });
      // After a merge `was` is out of date, so that what is typed on is merged too.
      if (!isMerged) this.change({ was: text });
      else if (this.typed.text === text) this.change({ text: was });
      return isMerged ? { merged: note } : {};
    });
    this.#saving = saved.catch(() => null);
    return saved;
  }
}

const restored = chrome.storage.session.get(null).then((stored) => {
  for (const [name, typed] of Object.entries(stored)) {
    const url = name.slice(PREFIX.length);
    if (name.startsWith(PREFIX)) drafts.set(url, new Draft(url, /** @type {Typed} */ (typed)));
  }
});

/**
 * @param {string} url
 * @param {string} note As the archive has it.
 */
export async function draftFor(url, note) {
  await restored;
  const draft = drafts.get(url) ?? new Draft(url, { text: note, was: note, tag: "" });
  if (draft.typed.text === draft.typed.was) draft.change({ text: note, was: note });
  return draft;
}

/** @param {string[]} urls Of pages that were forgotten. */
export function dropDrafts(urls) {
  for (const url of urls) drafts.get(url)?.change({ text: "", was: "", tag: "" });
}

/** One that fails is shown again in its page's panel. */
export async function saveDrafts() {
  await restored;
  await Promise.allSettled([...drafts.values()].map((draft) => draft.save()));
}

link.addEventListener("ready", saveDrafts);
