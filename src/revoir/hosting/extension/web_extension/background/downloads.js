// A download passes no page, so the host reads it from where the browser has saved it.

import { handle } from "./link.js";
import { withoutFragment } from "./policy.js";
import { pageMayPrintPassword } from "./sign_in_dialog.js";

const LATE_REPORT_MILLISECONDS = 1000; // A small file may be saved before its request has been reported.

handle({
  /** @param {{url: string, askedAt: number}} request One that the host has been told of. */
  async "Download.find"({ url, askedAt }) {
    if (await pageMayPrintPassword(url)) throw new Error("it is not recorded");
    const startedAfter = new Date(askedAt - LATE_REPORT_MILLISECONDS).toISOString();
    const distance = (/** @type {{startTime: string}} */ one) => Math.abs(Date.parse(one.startTime) - askedAt);
    const [found] = (await chrome.downloads.search({ startedAfter }))
      .filter((one) => withoutFragment(one.finalUrl ?? one.url) === url)
      .sort((one, other) => distance(one) - distance(other));
    return found && { state: found.paused ? "in_progress" : found.state, path: found.filename };
  },
});
