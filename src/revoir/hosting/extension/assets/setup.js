// Shows which browsers have connected. Their hosts write that to connected.js, beside this page.

const POLL_MILLISECONDS = 500;
/** @type {Record<string, string>} */
const LABELS = { recording: "Connected, and recording", paused: "Connected, and paused", stopped: "Not recording" };

function show() {
  /** @type {Record<"name" | "state" | "problem", string>[]} */
  const connected = Reflect.get(globalThis, "revoirConnected") ?? [];
  for (const section of document.querySelectorAll("section")) {
    const browser = connected.find(({ name }) => name === section.dataset.browser);
    if (browser) section.dataset.state = browser.state;
    else delete section.dataset.state;
    say(section.querySelector("[role=status]"), browser ? LABELS[browser.state] : "Not connected yet");
    say(section.querySelector(".problem"), browser?.problem?.replaceAll("`", "") ?? "");
  }
}

/**
 * Only a change, which a screen reader then reads out.
 * @param {Element | null} element
 * @param {string} text
 */
function say(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

function poll() {
  const script = document.createElement("script");
  Reflect.deleteProperty(globalThis, "revoirConnected");
  script.src = `connected.js?${Date.now()}`;
  script.onload = script.onerror = () => {
    script.remove();
    show();
    setTimeout(poll, POLL_MILLISECONDS);
  };
  document.head.append(script);
}

poll();
