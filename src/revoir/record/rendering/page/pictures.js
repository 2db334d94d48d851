// Pixels that have no URL: canvases, blob images and video frames.

const blobPictures = new WeakMap();

function unlessTainted(read) {
  try {
    return read();
  } catch (error) {
    if (error.name === "SecurityError" || error.name === "InvalidStateError") return null;
    throw error;
  }
}

/** A data: URL of an image, canvas or video, scaled down to the limit; null if the browser will not give it. */
function pictureOf(source, width, height, type = "image/png") {
  if (!width || !height) return null;
  const scale = Math.min(1, Math.sqrt(limits.pixels / (width * height)));
  const copy = document.createElementNS(HTML, "canvas");
  copy.width = Math.ceil(width * scale);
  copy.height = Math.ceil(height * scale);
  return unlessTainted(() => {
    copy.getContext("2d", { willReadFrequently: true }).drawImage(source, 0, 0, copy.width, copy.height);
    return copy.toDataURL(type);
  });
}

/** The blob's own bytes if Python can get them, which are smaller and exact; else the pixels that it shows. */
function blobPicture(image, { hurried, unknownBlobs }) {
  const url = image.currentSrc;
  if (blobPictures.get(image)?.url === url) return blobPictures.get(image).picture;
  if (!blobUrls.has(url) && !hurried) {
    unknownBlobs.add(url);
    return null;
  }
  const picture = blobUrls.get(url) ?? pictureOf(image, image.naturalWidth, image.naturalHeight);
  if (picture) blobPictures.set(image, { url, picture });
  return picture;
}

/** Whether a canvas is tainted, or reads as all clear or all black, as WebGL does once its frame is on the screen. */
function hidesItsPixels(canvas) {
  const probe = new OffscreenCanvas(64, 64).getContext("2d", { willReadFrequently: true });
  const pixels = unlessTainted(() => {
    probe.drawImage(canvas, 0, 0, 64, 64);
    return new Uint32Array(probe.getImageData(0, 0, 64, 64).data.buffer);
  });
  if (!pixels) return true;
  // An empty canvas that lets clicks through is an overlay: the screen shows what lies under it.
  if (getComputedStyle(canvas).pointerEvents === "none") return false;
  return pixels.every((pixel) => pixel === 0) || pixels.every((pixel) => pixel === 0xff000000);
}

const isOnScreen = ([left, top, width, height]) =>
  !(width && height) || (Math.min(left, top) > -1 && left + width < innerWidth + 1 && top + height < innerHeight + 1);
