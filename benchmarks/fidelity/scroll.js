/**
 * Scrolls a page, or the page in the viewer's frame, and says where it then stands. An application whose document fits
 * its window scrolls in a pane instead: the largest one that fills a quarter of the window.
 * @param {boolean} inViewer
 * @param {number | null} top Null leaves it where it is.
 */
export function scrollPage(inViewer, top) {
  const frame = inViewer ? /** @type {HTMLIFrameElement} */ (document.querySelector("iframe#page")) : null;
  const page = frame?.contentDocument ?? document;
  const view = page.defaultView ?? window;
  const range = (/** @type {Element} */ one) => one.scrollHeight - one.clientHeight;
  const area = (/** @type {Element} */ one) => one.clientWidth * one.clientHeight;
  const isPane = (/** @type {Element} */ one) =>
    area(one) * 4 > view.innerWidth * view.innerHeight &&
    range(one) > 0 &&
    /auto|scroll/.test(view.getComputedStyle(one).overflowY);
  const root = page.scrollingElement ?? page.documentElement;
  const panes = range(root) > 0 ? [] : [...page.querySelectorAll("*")].filter(isPane);
  const scroller = panes.sort((one, other) => area(other) - area(one))[0] ?? root;
  if (top !== null) scroller.scrollTo({ top, behavior: "instant" });
  const isLoading = [...page.images].some((image) => {
    const box = image.getBoundingClientRect();
    return !image.complete && box.bottom > 0 && box.top < view.innerHeight && image.checkVisibility();
  });
  const { x, y } = frame?.getBoundingClientRect() ?? { x: 0, y: 0 };
  const corner = [Math.round(x), Math.round(y)];
  return { top: scroller.scrollTop, range: range(scroller), height: scroller.clientHeight, isLoading, corner };
}
