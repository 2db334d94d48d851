// The toolbar button's panel, about the page in front.

import { previewing } from "./forgetting.js";
import { showMarks } from "./marks.js";
import { acting, ask, byId, changes, element, opening, sentence, show, showError } from "./page.js";

const LOOK_MILLISECONDS = [0, 1000, 2000, 4000, 8000]; // The open page may still be on its way to the archive.
const BEHIND_DIALOG =
  "It could show the password that you gave the browser, which Revoir cannot see. Turn on Record everything, and reload.";

/**
 * @typedef {{when: string, added: string, removed: string, path: string}} Version
 * @typedef {{id: number, url: string, path: string, marks: {pinned: boolean, tags: string[], note: string},
 *   versions: Version[], lastRead: {when: string, isSame: boolean, path: string} | null}} StoredPage
 * @typedef {{status: typeof import("../background/link.js").status, url: string, isWeb: boolean,
 *   canRecordEverything: boolean, isBehindDialog?: boolean,
 *   recording?: "recorded" | "unrecorded" | "excluded" | "own" | "forgotten",
 *   site?: string, excludedBy?: string, failure?: string, everything?: {site: boolean, all: boolean},
 *   problem?: string, copies?: number, page?: StoredPage, allTags?: string[]}} Description
 */

const [{ id: tab = -1 }] = await chrome.tabs.query({ active: true, currentWindow: true });
/** @type {number[]} */
let timers = [];
let looks = 0;
let shownVersions = "";

/**
 * @param {Description} described
 * @returns {[icon: string, state: string, reason: string]}
 */
function stateOf({ status: { state, problem }, isWeb, isBehindDialog, recording, excludedBy }) {
  if (state === "connecting") return ["unrecorded", "Starting…", ""];
  if (state === "gone") return ["stopped", "Not recording", `The browser cannot reach Revoir. It says: ${problem}`];
  if (state === "silent") return ["stopped", "Not recording", `${problem} If that lasts, restart the browser.`];
  if (state === "stopped") return ["stopped", "Recording has stopped", sentence(problem)];
  if (state === "standby") return ["unrecorded", "Not needed here", "The recording browser records its pages itself."];
  if (recording === "excluded") return ["unrecorded", "Never recorded", `${excludedBy} is on your list of exclusions.`];
  if (state === "paused") return ["paused", "Paused", "Nothing is recorded until you resume."];
  if (!isWeb) return ["unrecorded", "Not a web page", "Revoir records the web pages that you open."];
  if (recording === "own") return ["unrecorded", "Revoir's own page", "Revoir does not record its own pages."];
  if (recording === "forgotten") return ["unrecorded", "Not recorded", "You had this visit forgotten."];
  if (recording === "recorded") return ["recording", "Recording this page", ""];
  if (isBehindDialog) return ["unrecorded", "Not recorded", BEHIND_DIALOG];
  return ["unrecorded", "Not recorded", "It was open while recording was off, or it showed an excluded address."];
}

/** @param {Description} described */
function showState(described) {
  const { status, url, recording, site, excludedBy, page } = described;
  const [icon, state, reason] = stateOf(described);
  const isPaused = status.state === "paused";
  byId("icon").src = `/icons/${icon}-32.png`;
  show("state", state);
  show("reason", reason);
  show("install", status.state === "gone");
  offer("retry", status.state === "gone", acting(() => ask("connect")));
  const pausing = isPaused ? "Resume" : status.state === "recording" && "Pause";
  offer("pause", pausing, acting(() => ask("pause", { is_on: !isPaused })));
  const isMissed = status.state === "recording" && (recording === "unrecorded" || recording === "forgotten");
  offer("reload", isMissed, () => chrome.tabs.reload(tab).then(() => close()));
  const isExcluded = recording === "excluded";
  offer("include", isExcluded && `Record ${excludedBy} again`, acting(() => ask("include", { scope: excludedBy })));
  const forgettingSite = previewing(`Forget ${excludedBy}?`, { scope: excludedBy });
  offer("forget-site", isExcluded && `Forget what is stored of ${excludedBy}…`, forgettingSite);

  show("menu", !["connecting", "gone", "silent"].includes(status.state));
  const excluding = acting(() => ask("exclude", { url }));
  offer("exclude", site && !isExcluded && recording !== "own" && `Never record ${site}`, excluding);
  offer("forget-page", Boolean(page), previewing("Forget this page?", { page: page?.id }));
  offer("forget-hour", true, previewing("Forget the last hour?", {}));
  offer("archive", true, opening("/"));
}

/**
 * @param {string} id A button's.
 * @param {unknown} shown As for `show`.
 * @param {() => unknown} onclick
 */
function offer(id, shown, onclick) {
  show(id, shown);
  byId(id).onclick = onclick;
}

/** @param {Description} described */
function showCopies({ failure, copies, page, problem }) {
  const [latest] = page?.versions ?? [];
  show("offer", Boolean(failure) && !problem);
  show("what-failed", failure && `${failure} ${latest ? "You have a copy." : "You have no copy of it."}`);
  const wasOffered = !byId("open-copy").hidden;
  offer("open-copy", failure && latest && `Open the copy of ${inSentence(latest.when)}`, opening(latest?.path));
  if (!wasOffered) byId("open-copy").focus();

  show("history", Boolean(page && copies));
  if (!page) return;
  show("copies", `${copies?.toLocaleString("en")} ${copies === 1 ? "copy" : "copies"}`);
  offer("timeline", true, opening(page.path));
  const { lastRead, versions } = page;
  show("last-read", Boolean(lastRead));
  if (lastRead) {
    const words = lastRead.isSame ? "Unchanged since you last read it," : "You last read it";
    byId("last-read").children[0].textContent = `${words} ${inSentence(lastRead.when)}.`;
    offer("changes", !lastRead.isSame, opening(lastRead.path));
  }
  if (shownVersions === (shownVersions = JSON.stringify(versions))) return; // One of them may have the focus.
  byId("versions").replaceChildren(...versions.map(versionLine));
}

/** @param {string} when */
const inSentence = (when) => when.replace(/^(Today|Yesterday)/, (day) => day.toLowerCase());

/** @param {Version} version */
function versionLine({ when, added, removed, path }) {
  const change = element("span", { className: added ? "" : "removed", dir: "auto" }, added || removed);
  const line = { className: "line", title: "Open this version", onclick: opening(path) };
  return element("li", {}, element("button", line, element("time", {}, when), change));
}

/** @param {Description} described */
function showEverything({ canRecordEverything, everything, recording, failure, url }) {
  const applies = everything && !failure && recording !== "excluded" && recording !== "own";
  show("everything", Boolean(canRecordEverything && applies));
  for (const where of /** @type {const} */ (["site", "all"])) {
    const box = byId(`everything-${where}`);
    box.checked = Boolean(everything?.[where]);
    box.onchange = acting(() => ask("record_everything", { url, is_on: box.checked, on_all_sites: where === "all" }));
  }
  byId("everything-site").disabled = Boolean(everything?.all);
}

async function look() {
  const mine = ++looks;
  /** @type {Description} */
  const described = await ask("describe", { tab });
  if (mine !== looks) return;
  await showMarks(described.page, described.allTags ?? []);
  showState(described);
  showCopies(described);
  showEverything(described);
  if (described.problem && described.status.state !== "stopped") show("error", sentence(described.problem));
}

function keepLooking() {
  timers.forEach(clearTimeout);
  timers = LOOK_MILLISECONDS.map((wait) => setTimeout(() => look().catch(showError), wait));
}

changes.addEventListener("change", keepLooking);
keepLooking();
