// Chromium shows an extension no password from its own sign-in dialog, so the privacy filter could not find it in a page
// that prints it. Behind that dialog, a page is recorded only if all its text is older than the password, or if the
// debugger has shown the password.

import { isFirefox } from "./browser.js";
import { enqueue } from "./link.js";
import { isExcluded, withoutFragment } from "./policy.js";

const STORED_AS = "challenges";
const KEPT_ADDRESSES = 200;
const ROUNDING_MILLISECONDS = 2000; // A date in a header has whole seconds.
const WITH_TEXT = /^(main_frame|sub_frame|object|xmlhttprequest|script)$/;

/** @typedef {{since: number, urls: string[], isAccepted: boolean}} Challenge `urls` have asked for a password. */

/** @type {Record<string, Challenge>} By origin. Like the passwords, they outlive this worker, but not the browser. */
const challenges = {};
/** @type {Set<string>} The pages whose last answer cannot hold a password. */
const harmless = new Set();
/** @type {Map<string, string>} By host: the Authorization header that the debugger has shown. */
const authorizations = new Map();

const restored = chrome.storage.session.get(STORED_AS).then((stored) => Object.assign(challenges, stored[STORED_AS]));
const save = () => chrome.storage.session.set({ [STORED_AS]: challenges });

/** @param {string} url */
function challengeOf(url) {
  const challenge = challenges[URL.parse(url)?.origin ?? ""];
  return challenge?.isAccepted || challenge?.urls.includes(withoutFragment(url)) ? challenge : null;
}

/** @param {string} url The filter forgets when the service ends, so it is told each time. */
function teachPassword(url) {
  const { origin, host } = new URL(url);
  const authorization = authorizations.get(host);
  if (authorization && !isExcluded(url)) enqueue(() => ({ method: "Page.signedIn", params: { origin, authorization } }));
  return Boolean(authorization);
}

/**
 * @param {chrome.webRequest.HttpHeader[]} headers
 * @param {number} time
 */
function wasModifiedBefore(headers, time) {
  const [sent, modified] = ["date", "last-modified"].map((wanted) =>
    Date.parse(headers.find(({ name }) => name.toLowerCase() === wanted)?.value ?? ""),
  );
  return (sent || Date.now()) - modified > Date.now() - time + ROUNDING_MILLISECONDS;
}

/**
 * Call it for every answer.
 * @param {{url: string, type: string, statusCode?: number, responseHeaders?: chrome.webRequest.HttpHeader[]}} answer
 */
export async function answerMayPrintPassword({ url, type, statusCode = 0, responseHeaders = [] }) {
  await restored;
  const challenge = challengeOf(url);
  if (!challenge || statusCode === 401) return false;
  if (!challenge.isAccepted) {
    challenge.isAccepted = true;
    void save();
  }
  const isRedirect = Math.floor(statusCode / 100) === 3 && statusCode !== 304;
  if (isRedirect || !WITH_TEXT.test(type)) return false;
  const isHarmless = teachPassword(url) || wasModifiedBefore(responseHeaders, challenge.since);
  harmless.delete(withoutFragment(url));
  if (isHarmless && type === "main_frame") {
    const [oldest] = harmless.add(withoutFragment(url));
    if (harmless.size > KEPT_ADDRESSES) harmless.delete(oldest);
  }
  return !isHarmless;
}

/** @param {string} url */
export async function pageMayPrintPassword(url) {
  await restored;
  return challengeOf(url) !== null && !harmless.has(withoutFragment(url));
}

/** @param {{headers?: Record<string, string>}} sent A request's headers, as the debugger saw them leave. */
export function noteAuthorization({ headers = {} }) {
  const valueOf = (/** @type {RegExp} */ wanted) => Object.entries(headers).find(([name]) => wanted.test(name))?.[1];
  const [host, authorization] = [valueOf(/^(host|:authority)$/i), valueOf(/^authorization$/i)];
  if (host && authorization?.startsWith("Basic ")) authorizations.set(host, authorization);
}

/** @param {{url: string, scheme: string, isProxy: boolean}} asked No other scheme sends the password itself. */
async function challenged({ url, scheme, isProxy }) {
  if (isProxy || scheme.toLowerCase() !== "basic") return;
  const { origin, host } = new URL(url);
  authorizations.delete(host);
  await restored;
  const challenge = (challenges[origin] ??= { since: Date.now(), urls: [], isAccepted: false });
  challenge.urls = [...challenge.urls.slice(-KEPT_ADDRESSES), withoutFragment(url)];
  await save();
}

if (!isFirefox) {
  chrome.webRequest.onAuthRequired.addListener((asked) => void challenged(asked), { urls: ["http://*/*", "https://*/*"] });
}
