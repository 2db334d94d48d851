// Where the two families of browsers differ.

export const isFirefox = chrome.runtime.getURL("").startsWith("moz-"); // As in content/frame.js.

/** @param {(tabId: number) => void} listener Chromium may also give a tab a new id, as when it discards its page. */
export function onTabGone(listener) {
  chrome.tabs.onRemoved.addListener((tabId) => listener(tabId));
  chrome.tabs.onReplaced.addListener((_, tabId) => listener(tabId));
}
