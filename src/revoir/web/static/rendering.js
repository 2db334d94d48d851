// Has a page that lacks a rendering run offline, and then shows that, unless the user has begun to read the source.

const status = /** @type {HTMLElement} */ (document.getElementById("rendering"));
const frame = /** @type {HTMLIFrameElement} */ (document.getElementById("page"));
const { address = "" } = status.dataset;
let isInUse = false;

function watchForUse() {
  for (const view of [window, frame.contentWindow]) {
    for (const type of ["pointerdown", "keydown", "wheel"]) {
      view?.addEventListener(type, () => (isInUse = true), { capture: true, passive: true });
    }
  }
}

async function render() {
  status.hidden = false;
  const response = await fetch(`${address}/render`, { method: "POST" }).catch(() => null);
  const { shortfall } = response?.ok ? await response.json() : { shortfall: "it could not be done now" };
  if (shortfall) {
    status.textContent = "Shown without scripts";
    status.title = `Running its scripts was tried, but ${shortfall}.`;
  } else if (isInUse) {
    status.replaceChildren(Object.assign(document.createElement("a"), { href: address, textContent: "Show it as its scripts draw it" }));
  } else {
    location.reload();
  }
}

watchForUse();
frame.addEventListener("load", watchForUse);
render();
