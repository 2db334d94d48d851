// Cutting single parts out of the MHTML in which Chromium gives a page's pictures and style sheets.

import { redactedUrl } from "./mentions.js";
import { withoutFragment } from "./policy.js";

const LOCATION = /\r\nContent-Location: (.*)/;

/**
 * @param {string} mhtml
 * @param {Set<string>} urls As the host knows them.
 * @param {string} page
 * @returns {Record<string, string>} Each part with the headers that tell how to read it. No document is among them.
 */
export function partsOf(mhtml, urls, page) {
  // The page's title comes first, and could name a boundary of its own choice.
  const boundary = /^\tboundary="([^"]+)"/m.exec(mhtml)?.[1];
  /** @type {Record<string, string>} */
  const found = {};
  for (const part of mhtml.split(`\r\n--${boundary}`).slice(1)) {
    const head = part.slice(0, part.indexOf("\r\n\r\n"));
    const url = redactedUrl(withoutFragment(LOCATION.exec(head)?.[1] ?? ""), page);
    const isFrame = /^Content-ID:/m.test(head);
    if (urls.has(url) && !isFrame) found[url] ??= part.replace(LOCATION, "").trimStart();
  }
  return found;
}
