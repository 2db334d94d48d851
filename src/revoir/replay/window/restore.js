// Fills the storage of its origin, and makes way for the page that found it so.

/**
 * @param {["localStorage" | "sessionStorage", string, string][]} items
 * @param {boolean} isWhole
 * @param {string} url
 */
// eslint-disable-next-line no-unused-vars
function restore(items, isWhole, url) {
  if (isWhole) for (const storage of [localStorage, sessionStorage]) storage.clear();
  try {
    for (const [area, key, value] of items) window[area].setItem(key, value);
  } finally {
    location.replace(url);
  }
}
