// The host's calls to the scripts in a page.

import { documents, findDocument, whileShown } from "./documents.js";
import { handle } from "./link.js";
import { redactedUrl } from "./mentions.js";
import { photograph } from "./photograph.js";
import { isExcluded, wasRecording } from "./policy.js";

const SCRIPTS = ["content/bridge.js", "content/attention.js", "content/world.js", "content/frame.js"];

/** @typedef {{tab: number, document: string}} Place */

/**
 * Does something in a document only if it may be recorded, before and after.
 * @template Params, Result
 * @param {(params: Params & Place) => Promise<Result>} work
 */
export const gated = (work) => async (/** @type {Params & Place} */ params) => {
  const [at, document] = [Date.now(), await findDocument(params.tab, params.document)];
  const result = document?.mayTell(at) ? await whileShown(document.page, () => work(params)) : undefined;
  if (!document?.mayTell(at)) throw new Error("it is not recorded");
  return result;
};

/**
 * @param {Place} place
 * @param {string} name
 * @param {unknown[]} values
 */
export async function call({ tab, document: documentId }, name, ...values) {
  const answer = await chrome.tabs.sendMessage(tab, { call: name, values }, { documentId });
  if (!answer) throw new Error("the document has gone");
  return /** @type {{value?: any, fault?: string}} */ (answer);
}

/** @param {Place} place */
export async function requireShown({ tab: tabId, document }) {
  const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 });
  if (frame?.documentId !== document) throw new Error("the document has gone");
}

export const enter = gated(async (/** @type {Place} */ { tab: tabId, document }) => {
  await chrome.scripting.executeScript({ target: { tabId, documentIds: [document] }, files: SCRIPTS, injectImmediately: true });
  return { isEntered: true };
});

handle({
  "Page.enter": enter,
  "Page.call": gated((/** @type {Place & {name: string, values: unknown[]}} */ { name, values, ...place }) =>
    call(place, name, ...values),
  ),
  "Page.photograph": gated(async (/** @type {Place & {format: "png" | "jpeg"}} */ { format, ...place }) => {
    const data = await photograph(place.tab, format, async () => [...(await call(place, "frameBoxes")).value]);
    await requireShown(place);
    return { data };
  }),
  "Page.getUsed": gated(async (/** @type {Place} */ place) => {
    /** @type {{url: string, filedAs?: string, status?: number}[]} */
    const uses = (await call(place, "used")).value ?? [];
    const { url: asker, bornAt = 0 } = documents.get(place.document) ?? {};
    const redacted = (url = "") => (isExcluded(url) ? "" : redactedUrl(url, asker));
    const told = uses.map((use) => ({ ...use, url: redacted(use.url), filedAs: redacted(use.filedAs) || undefined }));
    // Those with a status are from its list of requests, which holds those of a pause too.
    return { uses: told.filter(({ url, status }) => url && (status === undefined || wasRecording(bornAt))) };
  }),
});
