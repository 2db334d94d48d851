// Gives elements the states that a rendering could only mark.

/** @typedef {import("./restore-tree.js").Marked} Marked */

/**
 * @param {Range} range
 * @param {"setStart" | "setEnd"} method
 * @param {Element} parent
 * @param {number[]} place How many child elements come before the point, and how much text since the last of them.
 */
function setPoint(range, method, parent, [elements, characters]) {
  const before = parent.children[elements - 1];
  const next = before ? before.nextSibling : parent.firstChild;
  if (next?.nodeType === Node.TEXT_NODE) range[method](next, Math.min(characters, /** @type {Text} */ (next).length));
  else if (before) range[`${method}After`](before);
  else range[method](parent, 0);
}

/**
 * @param {Marked} marked
 * @param {Window & typeof globalThis} view
 */
function restoreHighlights(marked, view) {
  /** @type {Map<number, Range>} */
  const ranges = new Map();
  for (const element of view.CSS.highlights ? marked("highlights") : []) {
    for (const [name, number, isEnd, ...place] of JSON.parse(element.dataset.revoirHighlights ?? "")) {
      const range = ranges.get(number) ?? new view.Range();
      setPoint(range, isEnd ? "setEnd" : "setStart", element, place);
      if (!ranges.has(number)) range.collapse(!isEnd);
      ranges.set(number, range);
      view.CSS.highlights.set(name, (view.CSS.highlights.get(name) ?? new view.Highlight()).add(range));
    }
  }
}

/**
 * What the pointer was on looks so until the reader's own pointer comes, so that no menu stays open for good.
 * @param {Window} view
 * @param {HTMLElement[]} hovered
 */
function restoreHover(view, hovered) {
  /** @param {boolean} isOn */
  const show = (isOn) => hovered.forEach((element) => element.toggleAttribute("data-revoir-hovered", isOn));
  show(true);
  for (const type of ["pointermove", "pointerdown", "keydown"]) {
    view.addEventListener(type, () => show(false), { once: true });
  }
}

/**
 * @param {Marked} marked
 * @param {Window & typeof globalThis} view
 */
export function restoreStates(marked, view) {
  for (const box of marked("indeterminate")) Object.assign(box, { indeterminate: true });
  for (const list of marked("unselected")) Object.assign(list, { selectedIndex: -1 });
  for (const field of marked("custom-error")) /** @type {HTMLInputElement} */ (field).setCustomValidity?.(" ");
  for (const element of marked("animated")) {
    for (const [pseudoElement, values] of JSON.parse(element.dataset.revoirAnimated ?? "")) {
      /** @param {string} name */
      const key = (name) => (name.startsWith("--") ? name : name.replace(/-(.)/g, (_, letter) => letter.toUpperCase()));
      const frame = Object.fromEntries(Object.entries(values).map(([name, value]) => [key(name), value]));
      if (CSS.supports(`selector(${pseudoElement})`)) element.animate(frame, { pseudoElement, fill: "forwards" });
    }
  }
  restoreHighlights(marked, view);
  restoreHover(view, marked("hover"));
}

/** @param {Marked} marked */
export function restoreTopLayer(marked) {
  /** @param {HTMLElement} element */
  const rank = (element) => Number(element.dataset.revoirLayer ?? 0);
  for (const element of [...marked("popover-open"), ...marked("modal")].sort((one, other) => rank(one) - rank(other))) {
    const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
    if (element.matches("dialog[data-revoir-modal]")) {
      element.removeAttribute("open");
      /** @type {HTMLDialogElement} */ (element).showModal();
      /** @type {HTMLElement | null} */ (root.activeElement)?.blur();
    } else if (element.matches("[popover]:not(dialog[open])")) {
      // Its button anchors it, and keeps open the popover which that button is in.
      const id = CSS.escape(element.getAttribute("id") ?? "");
      const source = root.querySelector(`[popovertarget="${id}"], [commandfor="${id}"]`) ?? undefined;
      Reflect.apply(HTMLElement.prototype.showPopover, element, [{ source }]);
    }
  }
}
