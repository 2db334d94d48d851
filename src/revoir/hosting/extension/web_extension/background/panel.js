// Serves the button's panel, and nobody else: a content script runs in a page's process, and is not trusted with this.

import { ask, hostAnswers, openInManager } from "./ask.js";
import { isFirefox } from "./browser.js";
import { refreshButton } from "./button.js";
import { draftFor, dropDrafts, saveDrafts } from "./drafts.js";
import { connect, link, status } from "./link.js";
import { isWeb } from "./policy.js";
import { shownIn } from "./shown.js";

/** @param {number} tabId */
async function describe(tabId) {
  const { url, status: code, isOwn, isBehindDialog, mayBeRecorded } = await shownIn(await chrome.tabs.get(tabId));
  const known = { status, url, isWeb: isWeb(url), canRecordEverything: !isFirefox, isBehindDialog };
  if (!known.isWeb || !hostAnswers()) return known;
  const visit = mayBeRecorded ? { tab: tabId } : { visit: null };
  return { ...known, ...(await ask("describe", { url, status: code, is_own: isOwn, ...visit })) };
}

/** @param {chrome.runtime.Port} port */
function serve(port) {
  /** @type {Awaited<ReturnType<typeof draftFor>> | undefined} */
  let draft;
  let isOpen = true;
  /** @type {Record<string, (values: any) => unknown>} Any other action is the host's. */
  const own = {
    describe: ({ tab }) => describe(tab),
    connect,
    open: ({ path }) => openInManager(path),
    edit: async ({ url, note }) => (draft = await draftFor(url, note)).typed,
    type: (typed) => draft?.change(typed),
    save: () => draft?.save(),
    async forget(values) {
      const { urls, remark } = await ask("forget", values);
      dropDrafts(urls);
      void refreshButton();
      return { remark };
    },
  };
  /** @param {object} message */
  const post = (message) => isOpen && port.postMessage(message);
  const tellOfStatus = () => post({ statusChanged: true });

  port.onMessage.addListener(async ({ ticket, action, values }) => {
    try {
      post({ ticket, result: await (Object.hasOwn(own, action) ? own[action](values) : ask(action, values)) });
    } catch (error) {
      post({ ticket, error: /** @type {Error} */ (error).message });
    }
  });
  port.onDisconnect.addListener(() => {
    isOpen = false;
    link.removeEventListener("status", tellOfStatus);
    void saveDrafts();
  });
  link.addEventListener("status", tellOfStatus);
  connect();
}

chrome.runtime.onConnect.addListener((port) => {
  if (port.name !== "panel") return;
  if (port.sender?.url === chrome.runtime.getURL("panel/panel.html")) serve(port);
  else port.disconnect();
});
