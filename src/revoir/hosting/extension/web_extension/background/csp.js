// Firefox holds a content script's fetch to the page's Content Security Policy, and tells the page and its server of
// one that breaks it. So there Revoir fetches only what the policy is known to allow.

import { isFirefox } from "./browser.js";

const KEPT_ORIGINS = 2000;

/** @type {Map<string, Set<string>>} By origin: which of "blob:" and "'self'" all its documents have allowed. */
const allowedByOrigin = new Map();

/**
 * @param {string[]} policies
 * @param {string} source
 */
const allow = (policies, source) =>
  policies
    .flatMap((policy) => policy.toLowerCase().split(","))
    .map((policy) => policy.split(";").map((directive) => directive.trim().split(/\s+/)))
    .map((all) => all.find(([name]) => name === "connect-src") ?? all.find(([name]) => name === "default-src"))
    .every((sources) => !sources || sources.includes(source) || (source === "'self'" && sources.includes("*")));

/**
 * @param {string} url Of a page or a frame.
 * @param {string[][]} headers
 */
export function notePolicy(url, headers) {
  const { origin } = new URL(url);
  const policies = headers.filter(([name]) => /^content-security-policy/i.test(name)).map(([, value]) => value);
  const before = allowedByOrigin.get(origin) ?? ["blob:", "'self'"];
  const [oldest] = allowedByOrigin.set(origin, new Set([...before].filter((one) => allow(policies, one)))).keys();
  if (allowedByOrigin.size > KEPT_ORIGINS) allowedByOrigin.delete(oldest);
}

/** Runs in a document. One with no address of its own is under its parent's policies too. */
function policiesInMarkup() {
  const found = [];
  for (let view = /** @type {Window} */ (window); ; view = view.parent) {
    const metas = view.document.querySelectorAll('meta[http-equiv="content-security-policy" i]');
    found.push(...Array.from(metas, (meta) => meta.getAttribute("content") ?? ""));
    if (view.location.protocol !== "about:" || view === top) return found;
  }
}

/**
 * @param {{tab: number, document: string}} place
 * @param {string} url Of that document's own origin.
 */
export async function mayFetchUnseen({ tab: tabId, document }, url) {
  if (!isFirefox) return true;
  const source = url.startsWith("blob:") ? "blob:" : "'self'";
  if (!allowedByOrigin.get(new URL(url).origin)?.has(source)) return false;
  const script = { target: { tabId, documentIds: [document] }, func: policiesInMarkup, injectImmediately: true };
  const [{ result }] = await chrome.scripting.executeScript(script);
  return Boolean(result && allow(result, source));
}
