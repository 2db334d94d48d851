// What the host must know of this copy of the extension before it records.

import { isFirefox } from "./browser.js";
import { REVISION } from "./revision.js";

const BRANDS = { "Microsoft Edge": "Edge", Brave: "Brave", "Google Chrome": "Chrome" };

function browserName() {
  if (isFirefox) return "Firefox";
  /** @type {{brand: string}[]} */
  const brands = Reflect.get(navigator, "userAgentData")?.brands ?? [];
  return Object.entries(BRANDS).find(([name]) => brands.some(({ brand }) => brand === name))?.[1] ?? "Chromium";
}

/** The user can take this back in either browser. */
export const hasAccess = () => chrome.permissions.contains({ origins: ["http://*/*", "https://*/*"] });

export const greeting = async () => ({ browser: browserName(), revision: REVISION, hasAccess: await hasAccess() });

/** @param {{revision: string}} latest Only once for each, since this may be a copy of the folder that nobody renews. */
export async function reloadFor({ revision }) {
  if ((await chrome.storage.local.get("reloadedFor")).reloadedFor === revision) return;
  await chrome.storage.local.set({ reloadedFor: revision });
  chrome.runtime.reload();
}
