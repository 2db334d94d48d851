// Puts back what HTML cannot express. The stored page runs no script, so the bar does this from outside.
// Its markup can shadow any property of `document` or of a form by name, so methods come from the prototypes.

import { adoptSheets, dropFailedFonts, restoreCanvases, restoreTree } from "./restore-tree.js";
import { restoreStates, restoreTopLayer } from "./restore-states.js";

const methodsOf = (root) => (root[Symbol.toStringTag] === "ShadowRoot" ? ShadowRoot : Document).prototype;
const select = (root, selector) => methodsOf(root).querySelectorAll.call(root, selector);

const LINK_DOTS = { "not-stored": "#e8590c", later: "#1c7ed6" };

// The document and all its shadow roots.
function rootsOf(document) {
  const roots = [document];
  for (const root of roots) {
    for (const element of select(root, "*")) if (element.shadowRoot?.mode) roots.push(element.shadowRoot);
  }
  return roots;
}

function restoreScrolling(root, view) {
  for (const element of select(root, "[data-revoir-scroll]")) {
    const [left, top] = element.getAttribute("data-revoir-scroll").split(",").map(Number);
    (element.localName === "html" ? view : element).scrollTo({ left, top, behavior: "instant" });
  }
}

// page.css does not reach into shadow roots, and gives way to a reset such as `background: none`.
function markLinks(root) {
  const links = [...select(root, "[data-revoir-link=not-stored], [data-revoir-link=later]")];
  for (const link of links.filter((link) => getComputedStyle(link).backgroundImage === "none")) {
    const dot = `radial-gradient(circle at right 2px top 2px, ${LINK_DOTS[link.dataset.revoirLink]} 1.7px, transparent 2.2px)`;
    link.style.backgroundImage = dot;
  }
}

// An entrance animation had ended long before the rendering was taken.
function finishAnimations(root) {
  for (const animation of methodsOf(root).getAnimations.call(root)) {
    const isEnding = Number.isFinite(animation.effect.getComputedTiming().endTime) && animation.playState === "running";
    if (isEnding) animation.finish();
  }
}

// Restores a loaded window and those of its frames, and returns them all.
export function restore(view) {
  const roots = rootsOf(view.document);
  const isPlaced = view.location.hash || view.scrollY; // By an anchor, by the reader, or by going back.
  const marked = (mark) => roots.flatMap((root) => [...select(root, `[data-revoir-${mark}]`)]);
  for (const step of [restoreTree, restoreCanvases, dropFailedFonts, adoptSheets, restoreStates, restoreTopLayer]) {
    try {
      step(marked, view);
    } catch (error) {
      reportError(error); // Any site can write a mark into its source, with any value. The rest still works.
    }
  }
  roots.forEach(markLinks);
  roots.forEach(finishAnimations);
  if (!isPlaced) roots.forEach((root) => restoreScrolling(root, view));
  const frames = roots.flatMap((root) => [...select(root, "iframe, frame, object")]);
  return [view, ...frames.filter((frame) => frame.contentDocument).flatMap((frame) => restore(frame.contentWindow))];
}
