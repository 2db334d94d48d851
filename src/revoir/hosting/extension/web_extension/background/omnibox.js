// The address bar's keyword, which searches the archive. Browsers pass on nothing typed in a private window.

import { ask, openInManager } from "./ask.js";
import { connect } from "./link.js";

const { omnibox } = chrome;
const isMarkup = chrome.runtime.getURL("").startsWith("chrome-extension:");

/** @type {Map<string, string>} The latest suggestions: by the text that each puts in the address bar, its copy. */
let paths = new Map();
/** @type {Promise<unknown>} */
let searching = Promise.resolve();
let latest = "";

/** @param {string} text Chromium reads a description as XML, and Firefox as text. */
const literal = (text) => (isMarkup ? text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`) : text);

/** @param {{title: string, snippet: string, url: string}} hit */
function suggestion({ title, snippet, url }) {
  const rest = literal(` – ${snippet || url}`);
  return { content: url, description: literal(title) + (isMarkup ? `<dim>${rest}</dim>` : rest) };
}

/**
 * @param {string} text
 * @param {(suggestions: chrome.omnibox.SuggestResult[]) => void} suggest
 */
async function search(text, suggest) {
  if (text !== latest || !text.trim()) return;
  /** @type {{title: string, snippet: string, url: string, path: string}[]} */
  const hits = await ask("suggest", { text });
  if (text !== latest) return;
  paths = new Map(hits.map(({ url, path }) => [url, path]));
  void say("Search your archive");
  suggest(hits.map(suggestion));
}

/** @param {string} text */
const say = (text) => omnibox.setDefaultSuggestion({ description: literal(text) });

void say("Search your archive");
omnibox.onInputStarted.addListener(connect);
omnibox.onInputChanged.addListener((text, suggest) => {
  latest = text;
  searching = searching.then(() => search(text, suggest)).catch((error) => say(`Cannot search: ${error.message}`));
});
omnibox.onInputEntered.addListener((text, where) => {
  const path = paths.get(text) ?? `/search?${new URLSearchParams({ q: text })}`;
  openInManager(path, where).catch((error) => say(`Cannot search: ${error.message}`));
});
