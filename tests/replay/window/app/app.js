const text = async (...request) => (await fetch(...request)).text();
const draw = async () => {
  const name = location.pathname.split("/").pop() || "home";
  document.querySelector("main").textContent = await text(`/api/${name}?_=${Date.now()}`);
};

menu.onclick = async () => {
  const { items } = await import("./menu.js");
  Object.assign(document.querySelector("nav"), { hidden: false, textContent: items });
};
window.route = (path) => {
  history.pushState(null, "", path);
  return draw();
};
window.count = (api) =>
  text(`${api}/count`, { method: "POST", headers: { "X-App": "ferns" }, body: crypto.randomUUID() });
window.ready = draw();
