// Cutting single parts out of the MHTML in which Chromium gives a page's pictures and style sheets.

/**
 * @param {string} mhtml
 * @param {Set<string>} urls
 * @returns {Record<string, string>} Each part as it stands, with its headers. No document is among them.
 */
export function partsOf(mhtml, urls) {
  const boundary = /boundary="([^"]+)"/.exec(mhtml)?.[1];
  /** @type {Record<string, string>} */
  const found = {};
  for (const part of mhtml.split(`\r\n--${boundary}`).slice(1)) {
    const head = part.slice(0, part.indexOf("\r\n\r\n"));
    const url = /^Content-Location: (.*)$/m.exec(head)?.[1].split("#")[0] ?? "";
    const isFrame = /^Content-ID:/m.test(head);
    if (urls.has(url) && !isFrame) found[url] ??= part.trimStart();
  }
  return found;
}
