// What firefox_tab.py asks of a tab. It runs with Firefox's own rights, so it sees what the inspector sees.
/* global InspectorUtils */
/* exported reach, laidOut, screenshot */

/**
 * @param {Node} node
 * @returns {Node[]} With those of its shadow tree, closed or open, its generated content and the inside of a field.
 */
// @ts-expect-error Only Firefox's own code has it.
const childrenOf = (node) => InspectorUtils.getChildrenForNode(node, true, false);

/**
 * @param {ParentNode} scope
 * @returns {Element[]}
 */
function elementsIn(scope) {
  const inner = /** @type {Element} */ (scope).shadowRoot;
  const children = [...(inner?.children ?? []), ...scope.children];
  return children.flatMap((child) => [child, ...elementsIn(child)]);
}

/** @param {Element} element */
const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

/** @param {string} selector As in Playwright: CSS or `text=`, and each one after `>>` looks inside the one before. */
function shown(selector) {
  /** @type {Element[]} */
  let found = [document.documentElement];
  for (const part of selector.split(" >> ")) {
    const text = /^text=(.*)/.exec(part)?.[1];
    const holdsText = (/** @type {Element} */ element) => element.textContent.includes(text ?? "");
    found = text
      ? found.flatMap((one) => [one, ...elementsIn(one)]).filter((one) => holdsText(one) && ![...one.children].some(holdsText))
      : found.flatMap(elementsIn).filter((one) => one.matches(part));
  }
  return found.find(isShown);
}

/** @param {string} selector Brings it into the window, and gives its middle. */
function reach(selector) {
  const element = shown(selector);
  if (!element) return null;
  const { top, bottom } = element.getBoundingClientRect();
  if (top < 0 || bottom > window.innerHeight) element.scrollIntoView({ block: "center", behavior: "instant" });
  const [{ x, y, width, height }] = element.getClientRects();
  return { x: Math.floor(x + width / 2), y: Math.floor(y + height / 2) };
}

/** The text that has a box and is not hidden, and the frames that are shown. */
function laidOut() {
  const range = document.createRange();
  /** @type {Node[]} */
  const frames = [];
  /** @type {(node: Node, parent: Element) => string} */
  const textOf = (node, parent) => {
    if (node.nodeType === node.TEXT_NODE || node.nodeType === node.CDATA_SECTION_NODE) {
      range.selectNodeContents(node);
      const isVisible = range.getClientRects().length > 0 && window.getComputedStyle(parent).visibility === "visible";
      return isVisible ? (node.nodeValue ?? "") : " ";
    }
    if (node.nodeType === node.COMMENT_NODE) return ""; // Scripts split words over text nodes, which HTML cannot.
    if (node.nodeType === node.DOCUMENT_NODE) return " "; // That of a frame, which is asked by itself.
    const element = node.nodeType === node.ELEMENT_NODE ? /** @type {Element} */ (node) : parent;
    if (/^i?frame$/.test(element.localName) && isShown(element)) frames.push(node);
    return ` ${childrenOf(node).map((child) => textOf(child, element)).join("")} `;
  };
  return { text: textOf(document.documentElement, document.documentElement), frames };
}

/** Runs in the browser's window. Marionette's own screenshot leaves out the scroll bars of a page, but not a frame's. */
async function screenshot() {
  // @ts-expect-error Only Firefox's own window has it.
  const picture = await window.gBrowser.selectedBrowser.browsingContext.currentWindowGlobal.drawSnapshot(null, 1, "white");
  const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
  canvas.getContext("2d")?.drawImage(picture, 0, 0);
  return canvas.toDataURL();
}
