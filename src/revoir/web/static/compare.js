// Arrow keys step through the versions, and the two sides scroll together.

import { onArrows } from "./arrows.js";
import { restore } from "./restore.js";

const frames = [...document.querySelectorAll(".compare-sides iframe")];
const step = (relation) => document.querySelector(`.compare-bar a[rel=${relation}]`)?.click();
const placed = new Map(); // Where each side was last put, so that following does not echo back.

function follow(leader) {
  if (placed.get(leader) === leader.contentWindow.scrollY) return;
  placed.delete(leader);
  for (const frame of frames.filter((frame) => frame !== leader && frame.contentDocument)) {
    frame.contentWindow.scrollTo({ top: leader.contentWindow.scrollY, behavior: "instant" });
    placed.set(frame, frame.contentWindow.scrollY);
  }
}

function onLoad(frame) {
  if (!frame.contentDocument) return; // Null for a PDF in some browsers.
  for (const view of restore(frame.contentWindow)) onArrows(view, step);
  frame.contentWindow.addEventListener("scroll", () => follow(frame));
  frame.dataset.ready = "";
}

onArrows(window, step);
for (const frame of frames) {
  frame.addEventListener("load", () => onLoad(frame));
  if (frame.contentDocument?.readyState === "complete" && frame.contentDocument.URL !== "about:blank") onLoad(frame);
}
