// What a page does to pass each limit.

const add = (name, properties, parent = document.body) =>
  parent.appendChild(Object.assign(document.createElement(name), properties));
const times = (count, make) => Array.from({ length: count }, (_, number) => make(number));
const letters = (count) => times(count, () => String.fromCharCode(97 + Math.random() * 26)).join("");
const frame = () => new Promise(requestAnimationFrame);

const script = (src) => new Promise((onload) => add("script", { src, onload, onerror: onload }));
const download = (href) => add("a", { href, download: "file" }).click();
const read = (url) => fetch(url).then(async (answer) => (await answer.arrayBuffer()).byteLength, () => null);

async function install() {
  navigator.serviceWorker.register("worker.js");
  await new Promise((done) => (navigator.serviceWorker.oncontrollerchange = () => done()));
}

async function askForMissing(count) {
  for (let start = 0; start < count; start += 50) await Promise.all(times(50, (n) => read(`missing/${start + n}`)));
}

const longText = () => add("p", { title: "x".repeat(40e6) });
const manyNodes = () => add("p", { hidden: true, innerHTML: "<br>".repeat(2020000) });
const manyFrames = () => Promise.all(times(110, () => new Promise((onload) => add("iframe", { srcdoc: "Framed", onload }))));
const closedRoots = () => times(5100, () => add("div").attachShadow({ mode: "closed" }).append("Enclosed"));

function deepNesting() {
  let inner = add("div", { hidden: true });
  for (let level = 0; level < 3000; level++) inner = add("div", {}, inner);
  inner.append("At the bottom");
}

function canvases(count, side) {
  for (const canvas of times(count, () => add("canvas", { width: side, height: side, style: "width: 9px" }))) {
    if (count === 1) canvas.getContext("2d").fillRect(0, 0, side / 2, side / 2);
  }
}

/** In screenfuls, each shown for a few frames. */
async function dropLines(count, length) {
  const style = "position: fixed; top: 0; margin: 0; width: 9px; height: 9px; overflow: hidden; white-space: pre";
  for (let left = count; left > 0; left -= 250) {
    const lines = times(Math.min(left, 250), () => add("p", { style, textContent: letters(length) }));
    for (let shown = 0; shown < 5; shown++) await frame();
    for (const line of lines) line.remove();
  }
  await frame();
}
