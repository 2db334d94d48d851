// Arrow keys move through the time line, and versions that were not compared yet are folded once they are.

import { onArrows } from "./arrows.js";

function move(relation) {
  const links = [...document.querySelectorAll(".timeline-version")].filter((link) => !link.closest("details:not([open])"));
  const index = links.indexOf(document.activeElement);
  links[index < 0 ? 0 : index + (relation === "prev" ? 1 : -1)]?.focus(); // The newest is first.
}

async function catchUp(banner) {
  for (let before = Infinity; ; ) {
    const response = await fetch(banner.dataset.address);
    if (!response.ok) return;
    const { pending } = await response.json();
    if (pending >= before) return; // The archive cannot keep the results.
    banner.querySelector("span").textContent = before = pending;
    if (!pending) break;
  }
  // Only the time line is replaced, since a note may be half written.
  const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  document.getElementById("timeline").replaceWith(fresh.getElementById("timeline"));
}

onArrows(window, move);
const banner = document.getElementById("pending");
if (banner) catchUp(banner);
