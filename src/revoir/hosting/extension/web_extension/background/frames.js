// Which document a frame's element holds.

import { isFirefox } from "./browser.js";
import { handle } from "./link.js";
import { call, gated } from "./pages.js";
import { isExcluded } from "./policy.js";

const PLACES_MILLISECONDS = 100;

/** @typedef {import("./pages.js").Place} Place */
/** @typedef {{index: number, width: number, height: number, url: string}} FramePlace */

/** Runs in a frame. Its place among `window.frames` is all that both it and its parent can see. */
function placeInParent() {
  const index = Array.from({ length: parent.length }, (_, at) => parent[at]).indexOf(window);
  return { index, width: innerWidth, height: innerHeight, url: location.href };
}

/** @type {Map<string, Promise<(FramePlace & {id: string})[]>>} A page's frames are asked for together. */
const recentPlaces = new Map();

/** @param {Place} parent */
async function placesOfFrames({ tab: tabId, document }) {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  const children = frames.filter(({ parentDocumentId, url }) => parentDocumentId === document && !isExcluded(url));
  const asked = children.map(async ({ documentId: id }) => {
    const script = { target: { tabId, documentIds: [id] }, func: placeInParent, injectImmediately: true };
    const late = new Promise((resolve) => setTimeout(resolve, 1000, [])); // One frame that hangs must not cost the rest.
    const [found] = await Promise.race([chrome.scripting.executeScript(script).catch(() => []), late]);
    return found?.result ? [{ ...found.result, id }] : [];
  });
  return (await Promise.all(asked)).flat();
}

/**
 * Chromium does not tell which frame an element holds. One in a shadow tree has no index, and is told by its looks.
 * @param {Place} parent
 * @param {FramePlace} element
 */
async function frameAt(parent, element) {
  const places = recentPlaces.get(parent.document) ?? placesOfFrames(parent);
  recentPlaces.set(parent.document, places);
  setTimeout(() => recentPlaces.delete(parent.document), PLACES_MILLISECONDS);
  let found = (await places).filter(({ index }) => index === element.index);
  if (element.index < 0) {
    found = found.filter(({ width, height }) => Math.abs(width - element.width) + Math.abs(height - element.height) <= 2);
    if (found.length > 1) found = found.filter(({ url }) => url === element.url);
  }
  if (found.length !== 1) throw new Error("the frame was not found");
  return found[0].id;
}

handle({
  "Page.findFrame": gated(async (/** @type {Place & {serial: number}} */ { serial, ...parent }) => {
    const { value: element } = await call(parent, "describeFrame", serial);
    if (!element) return {};
    if (!isFirefox) return { document: await frameAt(parent, element) };
    const frame = await chrome.webNavigation.getFrame({ tabId: parent.tab, frameId: element.frameId });
    return { document: frame?.documentId };
  }),
});
