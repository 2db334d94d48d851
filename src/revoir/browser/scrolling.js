// Steps through everything that scrolls in a document. Runs in a world of its own, and gives the calls of scrolling.py.

(() => {
  const STEP = 0.9; // Of a screen, so that nothing falls between two.
  const LARGE = 1 / 3; // Of the window, each way.
  const FRAME_MILLISECONDS = 100; // A tab that is not in front may draw none.
  const DEBOUNCE_MILLISECONDS = 350; // Some loaders wait for the scrolling to rest.

  /** @param {Document | ShadowRoot} root @returns {Generator<Element>} */
  function* elementsOf(root) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* elementsOf(element.shadowRoot);
    }
  }

  /** @param {Element} element */
  function scrolls(element) {
    if (element.scrollHeight <= element.clientHeight + 1) return false;
    if (element === document.scrollingElement) return true;
    const isLarge = element.clientHeight > innerHeight * LARGE && element.clientWidth > innerWidth * LARGE;
    return isLarge && /auto|scroll/.test(getComputedStyle(element).overflowY);
  }

  /** @param {HTMLImageElement} image */
  const isPlaceholder = (image) => /^(data:|$)/.test(image.currentSrc) && Object.keys(image.dataset).length > 0;

  /** @param {Element} element */
  function isInView(element) {
    const { top, bottom, width } = element.getBoundingClientRect();
    return width > 0 && bottom >= 0 && top <= innerHeight;
  }

  /** @param {number} milliseconds */
  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const frame = () => Promise.race([new Promise(requestAnimationFrame), sleep(FRAME_MILLISECONDS)]);

  /** @param {Element} scroller @param {number} top */
  async function moveTo(scroller, top) {
    scroller.scrollTo({ top, behavior: "instant" });
    await frame();
    await frame(); // Intersection observers are told after the first.
  }

  /** A feed of articles takes the address of each one that comes into view, which would end this page's visit.
   * @param {any} event */
  function stay(event) {
    if (!event.destination.sameDocument) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  const elements = [...elementsOf(document)];
  const starts = new Map(elements.filter(scrolls).map((scroller) => [scroller, scroller.scrollTop]));
  const unfinished = [...starts.keys()];
  const { navigation } = /** @type {any} */ (globalThis);
  let top = 0; // Kept here, since a page may snap its own position back.
  let hasChanged = false;
  const observer = new MutationObserver(() => (hasChanged = true));
  observer.observe(document, { subtree: true, childList: true, attributes: true });
  navigation?.addEventListener("navigate", stay, true);

  /** @param {Element} scroller */
  const isAtEnd = (scroller) => top >= scroller.scrollHeight - scroller.clientHeight;

  return {
    /** Shows the next screen. Gives false when there is none. */
    async step() {
      while (unfinished.length && isAtEnd(unfinished[0])) {
        unfinished.shift();
        top = 0;
      }
      const [scroller] = unfinished;
      if (!scroller) return false;
      if (top === 0 && scroller !== document.scrollingElement) scroller.scrollIntoView({ behavior: "instant" });
      top = Math.min(top + scroller.clientHeight * STEP, scroller.scrollHeight - scroller.clientHeight);
      await moveTo(scroller, top);
      const awaitsPicture = [...document.images].some((image) => isPlaceholder(image) && isInView(image));
      if (awaitsPicture || isAtEnd(scroller)) await sleep(DEBOUNCE_MILLISECONDS);
      return true;
    },
    /** What has just arrived may make the page longer. */
    async draw() {
      await frame();
      await frame();
    },
    /** Starts the browser's own lazy pictures that no scrolling reached, as in a carousel. */
    async loadLazyPictures() {
      const lazy = [...elementsOf(document)].filter((element) => element instanceof HTMLImageElement)
        .filter((image) => image.loading === "lazy" && !image.complete && image.checkVisibility());
      for (const image of lazy) image.loading = "eager";
      if (lazy.length) await this.draw();
      for (const image of lazy) image.loading = "lazy";
    },
    /** Goes back to where the page was. Gives whether it showed any sign of loading things late. */
    async finish() {
      for (const [scroller, start] of starts) await moveTo(scroller, start);
      if (hasChanged && starts.size) await sleep(DEBOUNCE_MILLISECONDS); // A header that shrank grows again.
      observer.disconnect();
      navigation?.removeEventListener("navigate", stay, true);
      return hasChanged || [...document.images].some(isPlaceholder);
    },
  };
})();
