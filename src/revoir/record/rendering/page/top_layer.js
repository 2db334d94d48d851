// The order of the top layer, which no interface gives.

/* global isConnected, matches, rectangleOf */
/* exported noteToggle, topLayerRanks */

/** @type {Element[]} From the bottom up. */
let topLayer = [];

/** @param {Element} element */
const isInTopLayer = (element) => isConnected(element) && matches(element, ":modal, :popover-open");

/** @param {Element} element */
function noteToggle(element) {
  topLayer = [...topLayer.filter((other) => other !== element), element].filter(isInTopLayer);
}

/**
 * Each one's place, from the bottom. Of those that opened before we listened, the one in front is found by a hit test.
 * @param {Root} root
 * @param {Element[]} opened
 */
function topLayerRanks(root, opened) {
  /** @type {(one: Element, other: Element) => number} */
  const inFront = (one, other) => {
    const [a, b] = [rectangleOf(one), rectangleOf(other)];
    const hit = root.elementsFromPoint(Math.max(a.left, b.left) + 1, Math.max(a.top, b.top) + 1).reverse();
    const [mine, theirs] = [one, other].map((element) => hit.indexOf(element));
    return mine - theirs; // What a modal dialog covers is not hit at all.
  };
  const unheard = opened.filter((element) => !topLayer.includes(element)).sort(inFront);
  topLayer = [...unheard, ...topLayer.filter(isInTopLayer)];
  return opened.map((element) => topLayer.indexOf(element));
}
