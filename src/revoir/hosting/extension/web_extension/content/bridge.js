// The two bindings that the recording browser gives the watcher, as messages to the background. The page sees neither.

for (const [binding, from] of [["revoirAttention", "attention"], ["revoirRendering", "rendering"]]) {
  Object.assign(globalThis, {
    /** @param {string} payload */
    [binding](payload) {
      // An extension that was removed or updated leaves its scripts behind.
      if (!chrome.runtime?.id) globalThis.revoirWorld?.begin(null);
      else globalThis.revoirSent = chrome.runtime.sendMessage({ from, url: location.href, payload }).catch(() => {});
    },
  });
}
