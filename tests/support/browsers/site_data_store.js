// Puts the first label of the host, with a word for the store, into every store that a site has.
(async () => {
  const [name] = location.hostname.split(".");
  document.cookie = `session=${name}cookie; max-age=9999`;
  localStorage.setItem("key", `${name}local`);
  sessionStorage.setItem("key", `${name}session`);
  await new Promise((resolve) => {
    const opening = indexedDB.open("database");
    opening.onupgradeneeded = () => opening.result.createObjectStore("store").put(`${name}idb`, "key");
    opening.onsuccess = resolve;
  });
  await (await caches.open("cache")).put("/copy", new Response(`${name}offline`));
  const handle = await (await navigator.storage.getDirectory()).getFileHandle("file", { create: true });
  const file = await handle.createWritable();
  await file.write(`${name}file`);
  await file.close();
  const bucket = await Reflect.get(navigator, "storageBuckets").open("bucket");
  await (await bucket.caches.open("cache")).put("/copy", new Response(`${name}bucket`));
  await navigator.serviceWorker.register(`/${name}.sw.js`);
  await navigator.serviceWorker.ready;
})();
