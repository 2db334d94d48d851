// Reads back what site_data_store.js stored.
(async () => {
  const indexed = new Promise((resolve) => {
    const opening = indexedDB.open("database");
    opening.onsuccess = () => {
      const reading = opening.result.transaction("store").objectStore("store").get("key");
      reading.onsuccess = () => resolve(reading.result);
    };
  });
  const handle = await (await navigator.storage.getDirectory()).getFileHandle("file");
  const bucket = await Reflect.get(navigator, "storageBuckets").open("bucket");
  const worker = (await navigator.serviceWorker.getRegistration())?.active;
  const answer = new Promise((resolve) => {
    navigator.serviceWorker.onmessage = (event) => resolve(event.data);
    worker?.postMessage("");
  });
  return [
    document.cookie.split("=")[1],
    localStorage.getItem("key"),
    await indexed,
    await (await caches.match("/copy"))?.text(),
    await (await handle.getFile()).text(),
    await (await bucket.caches.match("/copy"))?.text(),
    worker && (await answer),
  ];
})();
