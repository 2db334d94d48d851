// Runs in an isolated world, unseen by the page. Tells Revoir the title and route, and whether the tab is in front.
(() => {
  if (window !== top || globalThis.watched === document) return;
  globalThis.watched = document;
  const unsent = [];
  let retries = 200;

  function send() {
    // The binding arrives a moment after the document does.
    if (!globalThis.revoirAttention) return void (retries-- > 0 && setTimeout(send, 25));
    for (const message of unsent.splice(0)) revoirAttention(message);
  }

  function report(cause, link, more) {
    const visible = document.visibilityState === "visible";
    const title = document.title.slice(0, 2000);
    const touched = navigator.userActivation.hasBeenActive;
    unsent.push(JSON.stringify({ cause, url: location.href, title, visible, touched, link, ...more }));
    send();
  }

  globalThis.revoirReport = report;

  let title = document.title;
  const titleWatcher = new MutationObserver(() => {
    if (title === document.title) return;
    title = document.title;
    report("title");
  });

  function ready() {
    if (document.head) titleWatcher.observe(document.head, { childList: true, characterData: true, subtree: true });
    title = document.title;
    report("title");
  }

  if (document.readyState === "loading") addEventListener("DOMContentLoaded", ready, { capture: true, once: true });
  else ready();
  for (const name of ["visibilitychange", "focus", "resize", "pageshow"]) {
    addEventListener(name, (event) => [window, document].includes(event.target) && report(name), true);
  }
  function menuOpened(event) {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (link) report("menu", link.href);
  }
  addEventListener("contextmenu", menuOpened, true);
  globalThis.navigation?.addEventListener("currententrychange", (event) => {
    if (event.navigationType) report(event.navigationType);
  });
  report("start");
})();
