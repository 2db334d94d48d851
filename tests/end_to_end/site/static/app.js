const api = document.currentScript.dataset.api;
const $ = (selector) => document.querySelector(selector);

customElements.define("tide-gauge", class extends HTMLElement {
  connectedCallback() {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("div { padding: 30px; background: teal; color: white; }");
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.innerHTML = "<div>Shadowed gauge: <slot></slot></div>";
  }
});

const pen = $("canvas").getContext("2d");
for (let bar = 0; bar < 10; bar++) {
  pen.fillStyle = `hsl(${bar * 36} 70% 50%)`;
  pen.fillRect(bar * 30, bar * 4, 28, 90);
}
document.head.appendChild(document.createElement("style")).sheet.insertRule("#tides { background: gold; }");

async function showTides() {
  for (const tide of await (await fetch(`${api}/tides.json`)).json()) {
    $("#tides").appendChild(document.createElement("li")).textContent = tide;
  }
}

async function showForecast() {
  const response = await fetch(`${api}/forecast.json`, { method: "POST", body: "harbour=north" });
  $("#forecast").textContent = (await response.json()).wind;
}

async function showDepth() {
  const message = await new Promise((resolve) => (new Worker("/worker.js").onmessage = resolve));
  $("#depth").textContent = message.data;
}

async function showChart() {
  $("#blob").src = URL.createObjectURL(await (await fetch(`${api}/chart.png`)).blob());
  await $("#blob").decode();
}

const buffered = (media) => media.readyState === 4 || new Promise((resolve) => (media.oncanplaythrough = resolve));

Promise.all([showTides(), showForecast(), showDepth(), showChart(), buffered($("audio")), buffered($("video"))])
  .then(() => document.fonts.ready)
  .then(() => document.body.classList.add("ready"));
