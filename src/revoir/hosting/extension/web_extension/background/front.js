// Which tabs are in front. A page says that itself, but Firefox runs no script of ours in its PDF viewer.

import { isFirefox } from "./browser.js";
import { enqueue, isListening, link } from "./link.js";

function report() {
  if (!isListening()) return;
  enqueue(async () => {
    const [active, windows] = await Promise.all([chrome.tabs.query({ active: true }), chrome.windows.getAll()]);
    const open = windows.filter(({ state }) => state !== "minimized").map(({ id }) => id);
    const tabs = active.filter(({ windowId }) => open.includes(windowId)).map(({ id }) => id);
    return { method: "Tab.inFront", params: { tabs } };
  });
}

if (isFirefox) {
  chrome.tabs.onActivated.addListener(report);
  chrome.windows.onFocusChanged.addListener(report);
  chrome.webNavigation.onCompleted.addListener(({ frameId }) => frameId === 0 && report());
  link.addEventListener("status", report);
}
