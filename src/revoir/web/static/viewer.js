// The bar's conveniences. The viewer works without them.

import { onSlash } from "./masthead.js";
import { showMatches } from "./matches.js";
import { onArrows } from "./arrows.js";
import { restore } from "./restore.js";
import { onStateKey } from "./states.js";

const frame = document.getElementById("page");
const panels = document.querySelectorAll(".bar details");
const closePanels = () => panels.forEach((panel) => (panel.open = false));

function listenToKeys(view) {
  view.addEventListener("keydown", (event) => event.key === "Escape" && closePanels());
  onArrows(view, (relation) => document.querySelector(`.bar a[rel=${relation}]`)?.click());
  view.addEventListener("keydown", onStateKey);
}

// Once the page has loaded, the manager knows which images and fonts its style sheets really use.
async function refreshGaps() {
  const response = await fetch(document.getElementById("all-gaps").href);
  if (!response.ok) return;
  const list = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("gap-list");
  const count = Number(list.dataset.count);
  const gaps = document.getElementById("gaps");
  document.getElementById("gap-list").replaceWith(list);
  gaps.classList.toggle("has-gaps", count > 0);
  gaps.querySelector("summary").textContent = list.dataset.summary;
}

async function onLoad() {
  const page = frame.contentDocument; // Null for a PDF in some browsers.
  if (page) {
    await page.fonts.ready;
    const views = restore(frame.contentWindow);
    showMatches(views);
    for (const view of views) {
      listenToKeys(view);
      view.addEventListener("keydown", onSlash);
      view.addEventListener("pointerdown", closePanels);
    }
  }
  await refreshGaps();
  document.body.dataset.ready = "";
}

// An anchor in the viewer's address belongs to the page.
function followAnchor() {
  if (/^#[^/!]/.test(location.hash)) frame.contentWindow.location.replace(frame.src.split("#")[0] + location.hash);
}

// The players show their first frames once their panel is open, and fall silent when it closes.
function onVideosToggled({ target }) {
  for (const player of target.querySelectorAll("video, audio")) {
    if (target.open) player.preload = "metadata";
    else player.pause();
  }
}

document.getElementById("videos")?.addEventListener("toggle", onVideosToggled);
followAnchor();
addEventListener("hashchange", followAnchor);
listenToKeys(window);
document.getElementById("gaps").addEventListener("toggle", (event) => event.target.open && refreshGaps());
frame.addEventListener("load", onLoad);
if (frame.contentDocument?.readyState === "complete" && frame.contentDocument.URL !== "about:blank") onLoad();
frame.focus(); // So that the keyboard scrolls the page.
