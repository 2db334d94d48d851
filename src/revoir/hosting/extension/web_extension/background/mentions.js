// What is recorded may name a page that is not: as its referrer, in a query, or as the target of a redirect.

import { isExcluded, isWeb, unquoted, withoutFragment } from "./policy.js";

export const REDACTED = "redacted"; // As in model/redaction/stand_ins.py.
const KEPT_ADDRESSES = 2000;
// A test keeps these alike with the privacy filter's.
export const ADDRESS_IN_QUERY = /(?<==)https?(?::|%3a)[^&#]*/gi;
export const NAMING_THE_ASKER = /^(referer|origin|ping-from|access-control-allow-origin)$/i;
export const REFERENCES = new Map([
  ["location", /(.+)/g],
  ["content-location", /(.+)/g],
  ["ping-to", /(.+)/g],
  ["link", /<([^<>]*)>/g],
  ["refresh", /url\s*=\s*['"]?([^'"]+)/gi],
]);

/** @type {Set<string>} Recent pages that the host was not told of. */
const withheld = new Set();

/** @param {string} url Between sites, a browser names a page by its origin alone. */
function namesOf(url) {
  const address = isWeb(url) ? URL.parse(url) : null;
  return address ? [withoutFragment(address.href), `${address.origin}/`] : [];
}

/** @param {string} url */
export function noteWithheld(url) {
  for (const name of namesOf(url)) {
    const [oldest] = withheld.add(name);
    if (withheld.size > KEPT_ADDRESSES) withheld.delete(oldest);
  }
}

/** @param {string} url */
export const noteTold = (url) => namesOf(url).forEach((name) => withheld.delete(name));

/**
 * @param {string} address
 * @param {string} asker The address of the recorded document that speaks of it, if there is one.
 */
function isWithheld(address, asker) {
  const [name] = namesOf(address);
  return withheld.has(name) && !namesOf(asker).includes(name);
}

/**
 * Visitor counters report `document.referrer`.
 * @param {string} url
 */
export const redactedUrl = (url, asker = "") =>
  url.replace(ADDRESS_IN_QUERY, (found) => (isWithheld(unquoted(found), asker) ? REDACTED : found));

/**
 * @param {string[][]} headers Of a request for `url`, or of its answer.
 * @param {string} url
 */
export function redactedHeaders(headers, url, asker = "") {
  return headers.flatMap(([name, value]) => {
    if (NAMING_THE_ASKER.test(name) && (isExcluded(value) || isWithheld(value, asker))) return [];
    const pattern = REFERENCES.get(name.toLowerCase());
    const named = pattern ? [...value.matchAll(pattern)].map(([, one]) => URL.parse(one, url)?.href ?? "") : [];
    return [[name, named.some(isExcluded) ? REDACTED : value]];
  });
}
