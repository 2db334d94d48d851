// The keys that step through a visit's states. The comma and the full stop do so in video players.

const STEPS = new Map([
  ["[", "earlier-state"],
  [",", "earlier-state"],
  ["]", "later-state"],
  [".", "later-state"],
]);

/** @param {KeyboardEvent} event From the bar, or from the page in its frame. */
export function onStateKey(event) {
  const target = /** @type {Partial<Element>} */ (event.composedPath()[0]);
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
  const step = STEPS.get(event.key);
  if (step && !isShortcut && !target.matches?.(":read-write, select")) document.getElementById(step)?.click();
}
