// The preview of what forgetting would delete. It takes the place of the rest of the panel.

import { acting, ask, byId, element, sentence, show } from "./page.js";

/**
 * @param {string} title
 * @param {{page?: number, scope?: string}} target With neither, the last hour.
 */
export const previewing = (title, target) =>
  acting(async () => {
    const asker = /** @type {HTMLElement} */ (document.activeElement);
    const { plan, summary, goes, stays, urls, moreUrls } = await ask("plan_forget", target);
    /** @param {string[]} lines */
    const items = (lines) => lines.map((line) => element("li", {}, line));
    show("preview-title", title);
    show("summary", plan ? summary : "Nothing of it is stored.");
    byId("goes").replaceChildren(...items(plan ? goes.map(sentence) : []));
    byId("urls").replaceChildren(...items(moreUrls ? [...urls, `and ${moreUrls} more`] : urls));
    show("stays", plan && stays.join(" "));
    show("keep", plan ? "Keep" : "Back");
    show("forget", Boolean(plan));
    showPreview(true);
    byId("keep").focus();

    byId("keep").onclick = () => {
      showPreview(false);
      asker.focus();
    };
    byId("forget").onclick = acting(async () => {
      byId("forget").disabled = byId("keep").disabled = true;
      try {
        show("remark", `Forgotten. ${(await ask("forget", { plan })).remark}`);
      } finally {
        byId("forget").disabled = byId("keep").disabled = false;
        showPreview(false);
      }
    });
  });

/** @param {boolean} isShown */
function showPreview(isShown) {
  show("preview", isShown);
  show("overview", !isShown);
}
