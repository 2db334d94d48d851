// Undoes what a rendering does to its tree to get it through the HTML parser, so that every selector matches as it did.

/** @typedef {(mark: string) => HTMLElement[]} Marked Finds the elements that have a data-revoir-* attribute. */

// A stored page can name any tag here, and was disarmed only as what it was written as.
const HARMLESS_TAGS = /^(table|caption|colgroup|col|thead|tbody|tfoot|tr|td|th|form)$/;
const CLEAR_PIXEL = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
const FACE_DESCRIPTORS = ["font-weight", "font-style", "font-stretch", "unicode-range"];

/** Unlike other ways to move a node, it does not load a frame again. */
const moveBefore = /** @type {{moveBefore?: (node: Node, next: Node | null) => void}} */ (Element.prototype).moveBefore;

/**
 * @param {Element} from
 * @param {Node} parent
 * @param {Node | null} next
 */
function moveChildren(from, parent, next) {
  const isElement = parent.nodeType === Node.ELEMENT_NODE;
  const move = Reflect.get((isElement ? Element : DocumentFragment).prototype, "moveBefore");
  for (const child of [...from.childNodes]) move.call(parent, child, next);
  from.remove();
}

/** @param {Element} wrapper */
const unwrap = (wrapper) => wrapper.parentNode && moveChildren(wrapper, wrapper.parentNode, wrapper);

/**
 * An empty element with the attributes of a stand-in, put before that.
 * @param {string} tag
 * @param {Element} standIn
 */
function copyAs(tag, standIn) {
  const element = Document.prototype.createElement.call(standIn.ownerDocument, tag);
  for (const attribute of standIn.attributes) element.setAttributeNode(/** @type {Attr} */ (attribute.cloneNode()));
  standIn.before(element);
  return element;
}

/**
 * Where no script may run, a canvas shows nothing of its own, so its style can give it content.
 * @param {Marked} marked
 */
export function restoreCanvases(marked) {
  for (const image of marked("canvas").filter((element) => element.localName === "img")) {
    const picture = JSON.stringify(image.getAttribute("src") || CLEAR_PIXEL);
    copyAs("canvas", image).style.setProperty("content", `url(${picture})`, "important");
    image.remove();
  }
}

/** @param {Marked} marked */
export function restoreTree(marked) {
  if (!moveBefore) return;
  marked("fence").filter((fence) => fence.localName === "applet").forEach(unwrap);
  for (const { parentElement } of marked("loose")) if (parentElement?.localName === "tbody") unwrap(parentElement);
  for (const standIn of marked("tag").filter((element) => element.localName === "revoir-element")) {
    const tag = standIn.dataset.revoirTag ?? "";
    if (!HARMLESS_TAGS.test(tag)) continue;
    moveChildren(standIn, copyAs(tag, standIn), null);
  }
  for (const element of marked("outside")) {
    const body = element.parentElement;
    if (body?.localName !== "body" || !body.parentElement) continue;
    moveBefore.call(body.parentElement, element, element.dataset.revoirOutside === "before" ? body : null);
  }
}

/** @param {CSSStyleSheet | CSSGroupingRule} sheet */
function rulesOf(sheet) {
  try {
    return sheet.cssRules;
  } catch {
    return []; // It is not stored.
  }
}

/**
 * @param {CSSStyleSheet | CSSGroupingRule} sheet
 * @param {(style: CSSStyleDeclaration) => boolean} hasFailed
 */
function deleteFaces(sheet, hasFailed) {
  const rules = rulesOf(sheet);
  for (let at = rules.length - 1; at >= 0; at--) {
    const rule = /** @type {CSSFontFaceRule & CSSImportRule & CSSGroupingRule} */ (rules[at]);
    if (rule.type === CSSRule.FONT_FACE_RULE && hasFailed(rule.style)) sheet.deleteRule(at);
    else if (rule.styleSheet || Reflect.has(rule, "insertRule")) deleteFaces(rule.styleSheet ?? rule, hasFailed);
  }
}

/** @param {Record<string, string>} face */
function faceKey(face) {
  const [weight, style, stretch, unicodeRange] = FACE_DESCRIPTORS.map((name) => face[name] || undefined);
  const read = new FontFace("any", "local(any)", { weight, style, stretch, unicodeRange }); // It fills in the defaults.
  return [face["font-family"].replace(/["']/g, ""), read.weight, read.style, read.stretch, read.unicodeRange].join();
}

/**
 * The page did without the fonts that failed or came too late.
 * @param {Marked} marked
 * @param {Window & typeof globalThis} view
 */
export function dropFailedFonts(marked, view) {
  for (const root of marked("failed-fonts")) {
    const failed = new Set(JSON.parse(root.dataset.revoirFailedFonts ?? "").map(faceKey));
    /** @param {CSSStyleDeclaration} style */
    const described = (style) => Object.fromEntries([...style].map((name) => [name, style.getPropertyValue(name)]));
    for (const sheet of Reflect.get(Document.prototype, "styleSheets", view.document)) {
      deleteFaces(sheet, (style) => failed.has(faceKey({ "font-family": "", ...described(style) })));
    }
  }
}

/**
 * They were no elements, so selectors must not count them.
 * @param {Marked} marked
 * @param {Window & typeof globalThis} view
 */
export function adoptSheets(marked, view) {
  /** @type {Map<string, CSSStyleSheet>} */
  const sheets = new Map();
  for (const element of marked("adopted").filter((element) => element.localName === "style")) {
    const [css, media] = [element.textContent, element.getAttribute("media") ?? ""];
    const sheet = sheets.get(`${media}{${css}`) ?? new view.CSSStyleSheet({ media });
    if (!sheet.cssRules.length) sheet.replaceSync(css);
    sheets.set(`${media}{${css}`, sheet);
    /** @type {Document | ShadowRoot} */ (element.getRootNode()).adoptedStyleSheets.push(sheet);
    element.remove();
  }
}
