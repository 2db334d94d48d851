// Questions to the host on the user's behalf. hosting/extension/panel.py has the actions.

import { handle, link, status, tell } from "./link.js";

/** @type {Map<number, PromiseWithResolvers<any>>} By ticket. */
const waiting = new Map();
let lastTicket = 0;

/** Whether a question would get an answer. */
export const hostAnswers = () => !["connecting", "gone", "silent"].includes(status.state);

/**
 * @param {string} action
 * @param {object} values
 * @returns {Promise<any>}
 */
export async function ask(action, values) {
  if (status.state === "gone") throw new Error("Revoir is not running.");
  const answer = Promise.withResolvers();
  waiting.set(++lastTicket, answer);
  tell("Button.asked", { ticket: lastTicket, action, values });
  return answer.promise;
}

/**
 * In a tab of its own, unless the user asked otherwise, so that the live page is left as it is.
 * @param {string} path In the manager.
 * @param {`${chrome.omnibox.OnInputEnteredDisposition}`} where
 */
export async function openInManager(path, where = "newForegroundTab") {
  const [tab] = await chrome.tabs.query({ active: true, lastFocusedWindow: true });
  const url = await ask("link", { path });
  if (where === "currentTab" && tab?.id !== undefined) await chrome.tabs.update(tab.id, { url });
  else await chrome.tabs.create({ url, active: where !== "newBackgroundTab", index: tab && tab.index + 1 });
}

handle({
  "Button.answered"({ ticket, result, error }) {
    if (error === undefined) waiting.get(ticket)?.resolve(result);
    else waiting.get(ticket)?.reject(new Error(error));
    waiting.delete(ticket);
  },
});

link.addEventListener("lost", () => {
  for (const answer of waiting.values()) answer.reject(new Error("Revoir ended before it answered."));
  waiting.clear();
});
