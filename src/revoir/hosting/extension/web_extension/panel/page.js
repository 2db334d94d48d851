// What the panel's parts share: its elements, and the way to the background.

/** @type {Map<number, PromiseWithResolvers<any>>} By ticket. */
const waiting = new Map();
let lastTicket = 0;
/** @type {chrome.runtime.Port | null} */
let port = null;

/** Fires "change" when the panel may be out of date, and "restart" when the background has forgotten it. */
export const changes = new EventTarget();

/** The browser may suspend the background while no host is connected. */
function connected() {
  const opened = chrome.runtime.connect({ name: "panel" });
  opened.onMessage.addListener(({ ticket, result, error, statusChanged }) => {
    if (statusChanged) changes.dispatchEvent(new Event("change"));
    else if (error === undefined) waiting.get(ticket)?.resolve(result);
    else waiting.get(ticket)?.reject(new Error(error));
    waiting.delete(ticket);
  });
  opened.onDisconnect.addListener(() => {
    port = null;
    for (const answer of waiting.values()) answer.reject(new Error("The extension was restarted. Try again."));
    waiting.clear();
    changes.dispatchEvent(new Event("restart"));
  });
  return opened;
}

/**
 * @param {string} action
 * @param {object} values
 * @returns {Promise<any>}
 */
export function ask(action, values = {}) {
  const answer = Promise.withResolvers();
  waiting.set(++lastTicket, answer);
  (port ??= connected()).postMessage({ ticket: lastTicket, action, values });
  return answer.promise;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * @param {string} id
 * @param {unknown} shown Text takes the place of the element's own. Anything false hides it.
 */
export function show(id, shown) {
  byId(id).hidden = !shown;
  if (typeof shown === "string") byId(id).textContent = shown;
}

/**
 * @param {string} tag
 * @param {object} properties
 * @param {(Node | string)[]} children Text stays text.
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} text Revoir's errors begin in lower case. */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {unknown} error */
export const showError = (error) => show("error", sentence(/** @type {Error} */ (error).message));

/**
 * A listener that shows any failure, and then brings the panel up to date.
 * @param {() => unknown} work
 */
export const acting = (work) => async () => {
  show("error", false);
  show("remark", false);
  await Promise.try(work).catch(showError);
  changes.dispatchEvent(new Event("change"));
};

/** @param {string} path In the manager. */
export const opening = (path) => acting(() => ask("open", { path }).then(() => close()));
