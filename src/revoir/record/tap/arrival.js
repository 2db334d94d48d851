// What a document knows of the answer that it came in, under the names of the protocol's FrameResource.
(() => {
  const [entry] = performance.getEntriesByType("navigation");
  const isText = /^text\/|xml$/.test(document.contentType);
  return {
    status: Number(entry.responseStatus),
    contentSize: Number(entry.decodedBodySize),
    parameters: isText ? `; charset=${document.characterSet}` : "",
    requests: performance
      .getEntriesByType("resource")
      .filter((one) => ["fetch", "xmlhttprequest", "iframe", "frame"].includes(one.initiatorType))
      .map((one) => ({ url: one.name, status: Number(one.responseStatus), isFrame: /frame/.test(one.initiatorType) })),
  };
})();
