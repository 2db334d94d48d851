// Puts back what HTML cannot express. The stored page runs no script, so the bar does this from outside.
// Its markup can shadow any property of `document` or of a form by name, so methods come from the prototypes.

const select = (root, selector) =>
  (root.nodeType === Node.DOCUMENT_FRAGMENT_NODE ? DocumentFragment : Document).prototype.querySelectorAll.call(root, selector);

const LINK_DOTS = { "not-stored": "#e8590c", later: "#1c7ed6" };

// The document and all its shadow roots.
function rootsOf(document) {
  const roots = [document];
  for (const root of roots) {
    for (const element of select(root, "*")) if (element.shadowRoot?.mode) roots.push(element.shadowRoot);
  }
  return roots;
}

function restoreStates(root) {
  for (const box of select(root, "input[data-revoir-indeterminate]")) box.indeterminate = true;
  for (const popover of select(root, "[popover][data-revoir-popover-open]")) {
    HTMLElement.prototype.togglePopover?.call(popover, true);
  }
  for (const dialog of select(root, "dialog[data-revoir-modal]")) {
    dialog.removeAttribute("open");
    dialog.showModal();
    root.activeElement?.blur();
  }
}

function restoreScrolling(root) {
  for (const element of select(root, "[data-revoir-scroll]")) {
    const [left, top] = element.dataset.revoirScroll.split(",").map(Number);
    const scroller = element.parentNode === root && root.defaultView ? root.defaultView : element;
    scroller.scrollTo({ left, top, behavior: "instant" });
  }
}

// links.css does not reach into shadow roots, and gives way to a reset such as `background: none`.
function markLinks(root) {
  const links = [...select(root, "[data-revoir-link=not-stored], [data-revoir-link=later]")];
  for (const link of links.filter((link) => getComputedStyle(link).backgroundImage === "none")) {
    const dot = `radial-gradient(circle at right 2px top 2px, ${LINK_DOTS[link.dataset.revoirLink]} 1.7px, transparent 2.2px)`;
    link.style.backgroundImage = dot;
  }
}

// An entrance animation had ended long before the rendering was taken.
function finishAnimations(root) {
  for (const animation of root.getAnimations()) {
    if (Number.isFinite(animation.effect.getComputedTiming().endTime)) animation.finish();
  }
}

// Restores a loaded document and those in its frames, and returns them all.
export function restore(document) {
  const roots = rootsOf(document);
  roots.forEach(restoreStates);
  roots.forEach(markLinks);
  roots.forEach(finishAnimations);
  if (!document.location.hash) roots.forEach(restoreScrolling);
  const nested = roots.flatMap((root) => [...select(root, "iframe, frame, object")]).map((frame) => frame.contentDocument);
  return [document, ...nested.filter(Boolean).flatMap(restore)];
}
