addEventListener("activate", () => clients.claim());
addEventListener("fetch", (event) => {
  event.respondWith(new Response(" ".repeat(40 * 2 ** 20), { headers: { "Content-Type": "text/javascript" } }));
});
