// A picture of a tab, without the frames that may not be recorded.

import { isFirefox } from "./browser.js";
import { findDocument } from "./documents.js";

let activations = 0;
chrome.tabs.onActivated.addListener(() => activations++);

/**
 * Chromium photographs whichever tab is in front, so that must be this one throughout.
 * @param {number} tab
 * @param {"png" | "jpeg"} format
 */
async function capture(tab, format) {
  const [before, { active, windowId }] = [activations, await chrome.tabs.get(tab)];
  if (!active) throw new Error("the tab is hidden");
  const { captureTab, captureVisibleTab } = chrome.tabs;
  const picture = await (isFirefox ? captureTab(tab, { format }) : captureVisibleTab(windowId, { format }));
  if (before !== activations || !(await chrome.tabs.get(tab)).active) throw new Error("another tab came to the front");
  return picture.slice(picture.indexOf(",") + 1);
}

/** @param {number} tabId */
async function showsExcludedFrame(tabId) {
  const [at, frames] = [Date.now(), (await chrome.webNavigation.getAllFrames({ tabId })) ?? []];
  const found = await Promise.all(frames.map(({ documentId }) => findDocument(tabId, documentId)));
  return found.some((document) => document?.parent && !document.wasIncluded(at));
}

/**
 * Chromium does not tell which element holds a frame, so with one excluded frame all are painted over.
 * @param {number} tab
 * @param {"png" | "jpeg"} format
 * @param {() => Promise<number[][]>} frameBoxes Each as left, top, width and height, in parts of the window's width.
 * @returns {Promise<string>} In base 64.
 */
export async function photograph(tab, format, frameBoxes) {
  const before = (await showsExcludedFrame(tab)) ? await frameBoxes() : null;
  const data = await capture(tab, format);
  if (!before && (await showsExcludedFrame(tab))) throw new Error("an excluded frame has come");
  if (!before) return data;
  if (String(before) !== String(await frameBoxes())) throw new Error("the frames have moved");
  const picture = await createImageBitmap(new Blob([Uint8Array.fromBase64(data)]));
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.drawImage(picture, 0, 0);
  pen.fillStyle = "lightgray";
  pen.scale(picture.width, picture.width);
  for (const [left, top, width, height] of before) pen.fillRect(left, top, width, height);
  return new Uint8Array(await (await canvas.convertToBlob({ type: `image/${format}` })).arrayBuffer()).toBase64();
}
