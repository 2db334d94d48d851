// One document as HTML. Frames and unreadable canvases are left as holes among the parts, which Python fills.

const FRAMES = words("iframe frame object embed");
const HEAD_CONTENT = words("title meta link style");
const LAYOUT_ATTRIBUTES = words("id class style width height frameborder scrolling align hidden slot noresize");
const FROZEN_ELEMENTS = 2000;

class Serialiser {
  parts = [];
  html = "";
  characters = 0;
  nodes = 0;
  frozen = 0;
  closedRoots = 0;
  truncated = false;
  passages = [];
  masks = [];
  canvases = []; // The picture of each that is shown; null if only the screen has it.
  animated = new Map();
  states = new Map();
  slotNames = new Map();
  unknownBlobs = new Set();
  unknownSheets = new Set();
  adoptedText = new Map();

  /** `hurried` means that the user is waiting to leave. `onRoot` hears of every shadow root. */
  constructor(hurried, onRoot) {
    this.hurried = hurried;
    this.onRoot = onRoot;
    this.deadline = performance.now() + (hurried ? 2 * limits.leavingMilliseconds : limits.milliseconds);
  }

  write(html) {
    this.html += html;
    this.characters += html.length;
  }

  hole(description) {
    this.parts.push(this.html, description);
    this.html = "";
  }

  /** Whether there is room for this many more characters. One oversized value does not cost the rest of the page. */
  fits(length) {
    const fits = this.characters + length <= limits.characters;
    this.truncated ||= !fits;
    return fits;
  }

  isSpent() {
    if (++this.nodes % 64 === 0 && performance.now() > this.deadline) this.nodes = Infinity;
    this.truncated ||= this.nodes > limits.nodes;
    return this.nodes > limits.nodes || !this.fits(1);
  }

  document() {
    const root = document.documentElement;
    const isHtml = htmlName(root) === "html";
    const place = { tag: "html", open: 0, depth: 0, foreign: null, frozen: false, root: document };
    const attributes = isHtml ? keptAttributes(root) : new Map([["style", "height:100%"]]);
    animatedProperties(document, this.animated);
    statesIn(document, this.states);
    this.head(isHtml ? document.head : null, place);
    if (isHtml) this.bodyOf(root, place);
    else this.drawing(root, place);
    if (scrollX || scrollY) attributes.set("data-revoir-scroll", `${scrollX},${scrollY}`);
    attributes.set("data-revoir-viewport", `${innerWidth},${innerHeight},${devicePixelRatio}`);
    attributes.set("data-revoir-scheme", matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    setFlag(attributes, "data-revoir-truncated", this.truncated);
    const start = `${doctype()}<html${attributesHtml(attributes)}><head>`;
    return [start, { kind: "base" }, ...this.parts, `${this.html}</html>`];
  }

  head(head, place) {
    this.write('<meta charset="utf-8">');
    for (const { ownerNode, href } of document.styleSheets) {
      const isInstruction = ownerNode instanceof ProcessingInstruction;
      if (isInstruction && href) this.write(`<link rel="stylesheet" href="${escapeValue(href)}">`);
    }
    for (const child of head ? childrenOf(head) : []) {
      const name = htmlName(child);
      const isKept = HEAD_CONTENT.has(name) && !isInert(child, name);
      if (isKept && !this.isSpent()) this.element(child, { ...place, tag: "head" });
    }
    // Adopted sheets come last in the cascade, but an extra element in the body would upset :last-child.
    this.adoptsInBody = [...document.styleSheets].some((sheet) => !head?.contains(sheet.ownerNode));
    if (!this.adoptsInBody) this.adopted(document);
    this.write("</head>");
  }

  bodyOf(root, place) {
    // The parser would start a body of its own at an element that comes before the real one.
    if (document.body) this.element(document.body, place);
    for (const child of childrenOf(root)) {
      const isStray = isElement(child) && child !== document.head && child !== document.body;
      const isKept = isStray && !isInert(child, htmlName(child));
      if (isKept && !this.isSpent()) this.element(child, { ...place, tag: "body" });
    }
    if (this.adoptsInBody) this.adopted(document);
  }

  /** An SVG or other XML document goes into the body of an HTML one. */
  drawing(root, place) {
    this.write('<body style="margin:0;height:100%"><style>:where(body>svg){display:block}');
    this.write(":where(body>svg:not([width])){width:100%}:where(body>svg:not([height])){height:100%}</style>");
    this.element(root, { ...place, tag: "body" });
    this.write("</body>");
  }

  adopted(root) {
    for (const sheet of root.adoptedStyleSheets) {
      if (sheet.disabled) continue;
      if (!this.adoptedText.has(sheet)) this.adoptedText.set(sheet, this.css(sheetText(sheet, root)));
      const media = sheet.media.mediaText && ` media="${escapeValue(sheet.media.mediaText)}"`;
      const css = this.adoptedText.get(sheet);
      if (this.fits(css.length)) this.write(`<style${media}>${css}</style>`);
    }
  }

  children(parent, place) {
    for (let child = firstChildOf(parent); child && !this.isSpent(); child = nextOf(child)) {
      if (isElement(child)) this.element(child, place);
      else if (isText(child)) this.text(child.data);
    }
  }

  text(text) {
    if (secretValues.has(text)) return;
    if (!this.fits(text.length)) text = text.slice(0, Math.max(0, limits.characters - this.characters));
    this.write(escapeText(text));
    if (/\S/.test(text)) this.passages.push(text);
  }

  /** Below the depth that parsers accept, only the text is kept. */
  flattened(element) {
    this.truncated = true;
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !this.isSpent()) {
      if (!UNSHOWN.has(nameOf(parentOf(walker.currentNode)))) this.text(walker.currentNode.data);
    }
  }

  element(element, place) {
    if (!fitsNamespace(element, place)) return;
    const name = nameOf(element);
    const isHtml = namespaceOf(element) === HTML;
    if (isHtml ? isInert(element, name) : name === "script") {
      if (!place.foreign) this.write("<template></template>"); // Selectors count siblings.
    } else if (place.depth >= limits.depth) this.flattened(element);
    else if (element instanceof HTMLStyleElement || element instanceof SVGStyleElement) this.style(element, place);
    else if (isHtml && name === "link" && element.sheet) this.link(element, place);
    else if (isHtml && name === "canvas") this.canvas(element);
    else if (isHtml && FRAMES.has(name)) this.frame(element, name, place);
    else this.ordinary(element, name, isHtml, place);
  }

  attributes(element) {
    const attributes = keptAttributes(element);
    const [left, top] = [scrollLeftOf(element), scrollTopOf(element)];
    if ((left || top) && element !== document.scrollingElement) attributes.set("data-revoir-scroll", `${left},${top}`);
    if (this.animated.has(element)) addStyle(attributes, frozenStyle(element, this.animated.get(element)));
    for (const state of this.states.get(element) ?? []) attributes.set(`data-revoir-${state}`, "");
    if (this.slotNames.has(element)) attributes.set(...this.slotNames.get(element));
    return attributes;
  }

  css(text) {
    return rawCss(withoutBlobs(text, this.unknownBlobs));
  }

  startTag(tag, attributes) {
    if (attributes.has("style")) attributes.set("style", withoutBlobs(attributes.get("style"), this.unknownBlobs));
    for (const [name, value] of attributes) if (!this.fits(value.length)) attributes.delete(name);
    this.write(`<${tag}${attributesHtml(attributes)}>`);
  }

  ordinary(element, name, isHtml, place) {
    const attributes = this.attributes(element);
    const isUnknown = !isHtml && !place.foreign && !/^(svg|math)$/.test(name);
    const standsIn = isUnknown || (isHtml && needsStandIn(element, name, place.tag, place.open));
    const tag = standsIn ? "revoir-element" : name;
    const fenced = isHtml && needsFence(tag, place.tag, place.open);
    const loose = tag === "tr" && place.tag === "table"; // The parser will add a tbody.
    const frozen = place.frozen || standsIn || fenced || loose;
    if (frozen && this.frozen++ < FROZEN_ELEMENTS) addStyle(attributes, frozenStyle(element));
    else if (standsIn) addStyle(attributes, frozenStyle(element, ["display"]));
    if (isHtml) this.describe(element, name, attributes);
    else if (name === "image") describeSvgImage(attributes, this);
    if (fenced) this.write(FENCE[0]);
    this.startTag(tag, attributes);
    if (!isHtml || !VOID.has(tag)) {
      const open = isHtml ? openInside(tag, fenced ? place.open & IN_FORM : place.open) : place.open;
      const foreign = isHtml || standsIn || HOLDS_HTML.has(name) ? null : namespaceOf(element);
      this.content(element, { tag, open, depth: place.depth + 1 + fenced, foreign, frozen, root: place.root });
      this.write(`</${tag}>`);
    }
    if (fenced) this.write(FENCE[1]);
  }

  describe(element, name, attributes) {
    DESCRIBERS.get(name)?.(element, attributes, this);
    const showsSecret = FIELDS.has(name) && isSecret(element) && !/password|hidden/.test(element.type);
    if (showsSecret && (element.value || attributes.has("data-revoir-focus"))) this.masks.push(contentBox(element));
    if (name === "video" && element.srcObject) this.masks.push(contentBox(element));
    if (name.includes("-") && !matches(element, ":defined")) attributes.set("data-revoir-undefined", "");
  }

  content(element, place) {
    const root = shadowRootOf(element);
    if (root) this.shadow(root, place);
    if (element instanceof HTMLTextAreaElement) {
      if (!isSecret(element) && this.fits(element.value.length)) this.write(`\n${escapeText(element.value)}`);
      return;
    }
    if (element instanceof HTMLTitleElement) return this.text(element.text);
    // The parser drops a first newline. The page's own may follow a comment or a script, which is left out.
    if (/^(pre|listing)$/.test(place.tag) && !place.foreign) this.write("\n");
    this.children(element, place);
  }

  shadow(root, place) {
    this.onRoot(root);
    this.closedRoots += root.mode === "closed";
    animatedProperties(root, this.animated);
    statesIn(root, this.states);
    if (root.slotAssignment === "manual") this.nameSlots(root);
    this.write('<template shadowrootmode="open">');
    this.children(root, { ...place, tag: "template", open: place.open & IN_FORM, depth: place.depth + 1, root });
    this.adopted(root);
    this.write("</template>");
  }

  /** Markup can assign to slots by name only. */
  nameSlots(root) {
    root.querySelectorAll("slot").forEach((slot, at) => {
      this.slotNames.set(slot, ["name", `revoir-${at}`]);
      for (const element of slot.assignedElements()) this.slotNames.set(element, ["slot", `revoir-${at}`]);
    });
  }

  style(element, place) {
    const { sheet, textContent: source } = element;
    const isOn = sheet && !sheet.disabled;
    const css = !isOn ? "" : wasEdited(sheet, source, this.hurried) ? sheetText(sheet, place.root) : source;
    this.startTag("style", keptAttributes(element));
    const text = place.foreign ? escapeText(css) : this.css(css);
    if (this.fits(text.length)) this.write(text);
    this.write("</style>");
  }

  link(element, place) {
    const { sheet } = element;
    const attributes = keptAttributes(element);
    const isLocal = sheet.href?.startsWith("blob:") && rulesOf(sheet);
    if (sheet.disabled) this.write("<template></template>");
    else if (isLocal || wasEdited(sheet, undefined, this.hurried)) {
      const css = this.css(sheetText(sheet, place.root));
      if (this.fits(css.length)) this.write(`<style media="${escapeValue(sheet.media.mediaText)}">${css}</style>`);
    } else {
      // After a change of route, a relative address no longer leads to the sheet that was loaded.
      if (sheet.href && sheet.href !== element.href) attributes.set("href", sheet.href);
      this.startTag("link", attributes);
    }
    if (sheetStates.has(sheet) && !sheetStates.get(sheet).wasAsked) this.unknownSheets.add(sheet);
  }

  /** Without scripts a canvas shows only its fallback content, so it becomes an image. */
  canvas(canvas) {
    const attributes = this.attributes(canvas);
    const isShown = isVisible(canvas) && performance.now() < this.deadline;
    const picture = isShown ? pictureOf(canvas, canvas.width, canvas.height) : null;
    attributes.delete("src");
    addStyle(attributes, `${frozenStyle(canvas)};${usedSize(canvas)}`);
    this.write(`<img data-revoir-canvas=""${attributesHtml(attributes)}`);
    const source = picture && this.fits(picture.length) ? picture : "";
    const box = isShown && hidesItsPixels(canvas) ? contentBox(canvas) : null;
    this.characters += source.length;
    if (isShown) this.canvases.push(box ? null : source);
    this.hole({ kind: "canvas", serial: serialOf(canvas), source, box });
    this.write(">");
  }

  frame(element, name, place) {
    const attributes = this.attributes(element);
    const layout = [...attributes].filter(([key]) => LAYOUT_ATTRIBUTES.has(key) || /^(margin|data-revoir-)/.test(key));
    for (const [key] of layout) attributes.delete(key);
    const box = isVisible(element) ? contentBox(element) : [0, 0, 0, 0];
    const [url, naming] = [element.src ?? element.data, attributesHtml(attributes)];
    this.write(`<${name}${attributesHtml(layout)}`);
    // Frames of a pixel or less only track and relay.
    if (box[2] > 1 && box[3] > 1 && this.fits(naming.length)) {
      this.characters += naming.length;
      this.hole({ kind: "frame", serial: noteFrame(element), url, naming, box });
    }
    this.write(">");
    const inside = { ...place, tag: name, open: place.open & IN_FORM, depth: place.depth + 1 };
    if (name === "object") this.children(element, inside);
    if (!VOID.has(name)) this.write(`</${name}>`);
  }
}

function doctype() {
  if (document.compatMode === "BackCompat") return "";
  const isHtml = document.contentType === "text/html" && document.doctype;
  return isHtml ? new XMLSerializer().serializeToString(document.doctype) : "<!DOCTYPE html>";
}
