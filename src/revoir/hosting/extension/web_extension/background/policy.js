// What the host says may be recorded. `covers` is model/addresses/scopes.py's, and a test keeps the two alike.

/** @typedef {{site: string, port: number | null, path: string, query: string[][], route: string}} Scope */

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

export const policy = {
  isRecording: false,
  /** @type {Scope[]} */
  excluded: [],
  /** @type {Scope[] | "all"} Where everything is to be recorded. */
  everything: [],
  resumedAt: 0,
  /** Fires "change" and "resume". */
  changes: new EventTarget(),
};

/**
 * @param {{isRecording: boolean, excluded: Scope[], resumedAt: number}} rules With the end of the last pause, which may
 *   have come and gone while no host was listening.
 * @param {boolean} isChange Else it is a new host's first, and holds for the events that have waited for it.
 */
export function setPolicy(rules, isChange) {
  const resumes = isChange && rules.isRecording && !policy.isRecording;
  const resumedAt = resumes ? Date.now() : Math.max(rules.resumedAt, policy.resumedAt);
  const hasResumed = isChange && resumedAt > policy.resumedAt;
  Object.assign(policy, rules, { resumedAt });
  policy.changes.dispatchEvent(new Event("change"));
  if (hasResumed) policy.changes.dispatchEvent(new Event("resume"));
}

/** @param {number} at A pause seems to end in the future once the clock has been set back. */
export const wasRecording = (at) => policy.isRecording && (at >= policy.resumedAt || policy.resumedAt > Date.now());

/** @param {string | undefined} url */
export const isWeb = (url) => /^https?:\/\//.test(url ?? "");

/** @param {string} url */
export const withoutFragment = (url) => url.split("#")[0];

/** @param {string} url */
export const isExcluded = (url) => isCovered(url, policy.excluded);

/** @param {string} url */
export const recordsEverything = (url) =>
  isWeb(url) && !isExcluded(url) && (policy.everything === "all" || isCovered(url, policy.everything));

/**
 * @param {string} url A blob counts as the site that made it.
 * @param {Scope[]} scopes
 */
export function isCovered(url, scopes) {
  const address = URL.parse(url.replace(/^blob:/, ""));
  return address !== null && isWeb(address.href) && scopes.some((scope) => covers(scope, address));
}

/**
 * @param {Scope} scope
 * @param {URL} url
 */
function covers(scope, url) {
  const host = url.hostname.replace(/\.+$/, "");
  if (host !== scope.site && !host.endsWith(`.${scope.site}`)) return false;
  if (scope.port !== null && scope.port !== Number(url.port || (url.protocol === "https:" ? 443 : 80))) return false;
  const query = new URLSearchParams(url.search.toLowerCase());
  const hasQuery = scope.query.every(([name, value]) => query.has(name, value));
  return hasQuery && begins(url.pathname, scope.path) && begins(url.hash.slice(1), scope.route);
}

/** @param {string} text */
const folded = (text) => text.toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");

/** @param {string} text */
export const unquoted = (text) =>
  text.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    utf8.decode(Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16))),
  );

/**
 * @param {string} spelled
 * @param {string} prefix
 */
function begins(spelled, prefix) {
  const [path, start] = [folded(unquoted(spelled).replace(/\/+/g, "/")), folded(prefix)];
  return !start || (path.startsWith(start) && !/^[\p{L}\p{N}_-]/u.test(path.slice(start.length)));
}
