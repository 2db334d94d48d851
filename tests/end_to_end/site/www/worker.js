importScripts("/units.js");
fetch("/depth.json")
  .then((response) => response.json())
  .then(({ fathoms }) => postMessage(`Depth ${metres(fathoms)} m`));
