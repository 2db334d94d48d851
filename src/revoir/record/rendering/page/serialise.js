// One document as HTML. Frames and unreadable canvases are left as holes among the parts, which Python fills.

const FRAMES = words("iframe frame object embed");
const HEAD_CONTENT = words("title meta link style");
const LAYOUT_ATTRIBUTES = words("id class style width height frameborder scrolling align hidden slot noresize");
const FROZEN_ELEMENTS = 2000;
const SLICE_ELEMENTS = 1500;

class Serialiser {
  parts = [];
  html = "";
  characters = 0;
  nodes = 0;
  frozen = 0;
  closedRoots = 0;
  truncated = false;
  hasDrafts = false;
  frames = 0;
  unsteady = 0; // Counts what can change with no mutation. An element that holds any of it is not cached.
  leftovers = []; // Where to go on, if the slice was too short. The parts are then of no use.
  masks = [];
  canvases = []; // The picture of each that is shown; null if only the screen has it.
  screenPoster = null; // For the next tag: a video of another origin, whose frame only the screen has.
  marks = new Marks();
  unknownBlobs = new Set();
  unknownSheets = new Set();
  adoptedText = new Map();

  /** `hurried` means that there may be no second look, `thorough` that style sheets are compared rule by rule.
   *  `onRoot` hears of every shadow root. */
  constructor({ hurried, thorough, sliced }, onRoot) {
    this.hurried = hurried;
    this.thorough = thorough;
    this.slice = sliced ? SLICE_ELEMENTS : Infinity;
    this.onRoot = onRoot;
    this.deadline = performance.now() + limits.pictureMilliseconds;
  }

  /** Fills the cache for one more slice. Returns whether that was the last. */
  goOn() {
    this.slice = SLICE_ELEMENTS;
    cache.refresh();
    while (this.leftovers.length && this.slice > 0) {
      const [node, place] = this.leftovers.pop();
      if (isConnected(node)) this.siblings(node, place);
    }
    [this.parts, this.html] = [[], ""];
    return !this.leftovers.length;
  }

  write(html) {
    this.html += html;
    this.characters += html.length;
  }

  hole(description) {
    this.parts.push(this.html, description);
    this.html = "";
    this.unsteady++;
  }

  /** What `write` adds is only for a visit's last state. */
  draft(write, kind = "draft") {
    this.hasDrafts = true;
    this.hole({ kind });
    write();
    this.hole({ kind: "end" });
  }

  mask(element) {
    this.masks.push(contentBox(element));
  }

  /** Whether there is room for this many more characters. One oversized value does not cost the rest of the page. */
  fits(length) {
    const fits = this.characters + length <= limits.characters;
    this.truncated ||= !fits;
    return fits;
  }

  isSpent() {
    this.truncated ||= ++this.nodes > limits.nodes;
    return this.nodes > limits.nodes || !this.fits(1);
  }

  document() {
    const root = document.documentElement;
    const isHtml = htmlName(root) === "html";
    const place = { tag: "html", open: 0, depth: 0, foreign: null, frozen: false, root: document, stamp: 0, echo: null };
    place.stamp = cache.stampFor(root, 0);
    this.marks.find(document);
    const attributes = isHtml ? this.attributes(root) : new Map([["style", "height:100%"]]);
    this.head(isHtml ? document.head : null, place);
    if (isHtml) this.bodyOf(root, place);
    else this.drawing(root, place);
    if (scrollX || scrollY) attributes.set("data-revoir-scroll", `${scrollX},${scrollY}`);
    attributes.set("data-revoir-viewport", `${innerWidth},${innerHeight},${devicePixelRatio}`);
    attributes.set("data-revoir-scheme", matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    setFlag(attributes, "data-revoir-truncated", this.truncated);
    for (const kind of this.marks.lacks) attributes.set(`data-revoir-lacks-${kind}`, "");
    describeFonts(attributes);
    const start = `${doctype()}<html${attributesHtml(attributes)}><head>`;
    return [start, { kind: "base" }, ...this.parts, `${this.html}</html>`];
  }

  head(head, place) {
    this.write('<meta charset="utf-8">');
    const properties = registeredProperties(this.thorough);
    if (properties) this.write(`<style>${rawCss(properties)}</style>`);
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
    let side = "before";
    for (const child of childrenOf(root)) {
      if (child === document.body) side = "after";
      const isStray = isElement(child) && child !== document.head && child !== document.body;
      const isKept = isStray && !isInert(child, htmlName(child));
      if (isKept) this.marks.set(child, "data-revoir-outside", side);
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
      if (this.fits(css.length)) this.write(`<style data-revoir-adopted=""${media}>${css}</style>`);
    }
  }

  children(parent, place) {
    this.siblings(firstChildOf(parent), place);
  }

  siblings(first, place) {
    for (let child = first; child && !this.isSpent(); child = nextOf(child)) {
      if (this.slice <= 0) {
        this.leftovers.push([child, place]);
        this.unsteady++;
        return;
      }
      if (isElement(child)) this.cached(child, place);
      else if (isText(child)) this.textNode(child, place);
    }
  }

  cached(element, place) {
    if (place.frozen || place.isDraft) return this.element(element, place);
    const stamp = cache.stampFor(element, place.stamp);
    const known = cache.get(element, stamp);
    if (known && this.characters + known.html.length <= limits.characters) {
      this.nodes += known.nodes;
      return this.write(known.html);
    }
    const { html: before, nodes, unsteady } = this;
    const holeAt = this.parts.length;
    this.html = "";
    this.element(element, place);
    if (unsteady === this.unsteady && !this.truncated) {
      cache.set(element, this.html, this.nodes - nodes);
      this.slice--;
    }
    if (this.parts.length > holeAt) this.parts[holeAt] = before + this.parts[holeAt];
    else this.html = before + this.html;
  }

  textNode(node, place) {
    const echoed = !place.isDraft && !secretValues.has(node.data) && drafts.echoedBy(node, place.echo);
    if (!echoed) return this.text(node.data);
    if (isElement(parentOf(node))) this.mask(parentOf(node));
    for (const { piece, isDraft } of echoed.split(node.data)) {
      if (isDraft) this.draft(() => this.text(piece), "echo");
      else this.text(piece);
    }
  }

  text(text) {
    if (secretValues.has(text)) return;
    if (!this.fits(text.length)) text = text.slice(0, Math.max(0, limits.characters - this.characters));
    this.write(escapeText(text));
  }

  /** Below the depth that parsers accept, only the text is kept. */
  flattened(element) {
    this.truncated = true;
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !this.isSpent()) {
      const node = walker.currentNode;
      if (!UNSHOWN.has(nameOf(parentOf(node))) && !isInEditor(node)) this.text(node.data);
    }
  }

  element(element, place) {
    if (!fitsNamespace(element, place)) return;
    const name = nameOf(element);
    const isHtml = namespaceOf(element) === HTML;
    if (isUnsteady(element, name)) this.unsteady++;
    if (isHtml ? isInert(element, name) : name === "script") {
      if (!place.foreign) this.write(placeholder(name, place.tag));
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
    if (this.marks.apply(element, attributes) || left || top) this.unsteady++;
    return attributes;
  }

  css(text) {
    if (text.includes("paint(")) this.marks.lacks.add("worklet");
    return rawCss(withoutBlobs(text, this.unknownBlobs));
  }

  startTag(tag, attributes, isDraft = false) {
    if (/blob:|paint\(/.test(attributes.get("style") ?? "")) {
      attributes.set("style", this.css(attributes.get("style")));
      this.unsteady++;
    }
    for (const [name, value] of attributes) if (!this.fits(value.length)) attributes.delete(name);
    const value = isDraft && attributes.get("value");
    if (value) attributes.delete("value");
    this.write(`<${tag}`);
    if (this.screenPoster) this.hole({ kind: "poster", ...this.screenPoster });
    this.screenPoster = null;
    this.write(attributesHtml(attributes));
    if (value) this.draft(() => this.write(attributesHtml([["value", value]])));
    this.write(">");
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
    if (standsIn || loose) attributes.set(standsIn ? "data-revoir-tag" : "data-revoir-loose", name);
    if (isHtml) this.describe(element, name, attributes, place);
    else if (name === "image") describeSvgImage(attributes, this);
    const echo = drafts.around(element, place.echo);
    drafts.blankCopies(element, attributes, echo);
    const isDraft = isHtml && !place.isDraft && holdsDraft(element, attributes);
    if (isDraft) this.mask(element);
    if (frozen || attributes.has("contenteditable")) this.unsteady++;
    if (fenced) this.write(FENCE[0]);
    this.startTag(tag, attributes, isDraft);
    if (!isHtml || !VOID.has(tag)) {
      const open = isHtml ? openInside(tag, fenced ? place.open & IN_FORM : place.open) : place.open;
      const foreign = isHtml || standsIn || HOLDS_HTML.has(name) ? null : namespaceOf(element);
      const [depth, stamp] = [place.depth + 1 + fenced, cache.stampFor(element, place.stamp)];
      const inside = { tag, open, depth, foreign, frozen, root: place.root, stamp, echo, isDraft: isDraft || place.isDraft };
      if (isDraft) this.draft(() => this.content(element, inside));
      else this.content(element, inside);
      this.write(`</${tag}>`);
    }
    if (fenced) this.write(FENCE[1]);
  }

  describe(element, name, attributes, place) {
    DESCRIBERS.get(name)?.(element, attributes, this);
    const showsSecret = FIELDS.has(name) && isSecret(element) && !/password|hidden/.test(element.type);
    if (showsSecret && (element.value || attributes.has("data-revoir-focus"))) this.masks.push(contentBox(element));
    if (name === "video" && element.srcObject) this.masks.push(contentBox(element));
    if (name.includes("-") && this.marks.describeCustomElement(element, attributes, place.root)) this.unsteady++;
  }

  content(element, place) {
    const root = shadowRootOf(element);
    if (root) this.shadow(root, place);
    if (element instanceof HTMLTextAreaElement) {
      const isKept = element.value && !isSecret(element) && this.fits(element.value.length);
      if (isKept) this.write(`\n${escapeText(element.value)}`);
      return;
    }
    if (element instanceof HTMLTitleElement) {
      for (const node of childrenOf(element).filter(isText)) this.textNode(node, place);
      return;
    }
    // The parser drops a first newline. The page's own may follow a comment or a script, which is left out.
    if (/^(pre|listing)$/.test(place.tag) && !place.foreign) this.write("\n");
    this.children(element, place);
  }

  shadow(root, place) {
    this.onRoot(root);
    this.closedRoots += root.mode === "closed";
    this.unsteady++;
    this.marks.find(root);
    this.write('<template shadowrootmode="open">');
    this.children(root, { ...place, tag: "template", open: place.open & IN_FORM, depth: place.depth + 1, root });
    this.adopted(root);
    this.write("</template>");
  }

  style(element, place) {
    const { sheet, textContent: source } = element;
    const [isOn, attributes] = [sheet && isApplied(sheet), keptAttributes(element)];
    const css = !isOn ? "" : wasEdited(sheet, source, !this.thorough) ? sheetText(sheet, place.root) : source;
    if (isOn) describeSheet(sheet, attributes);
    this.startTag("style", attributes);
    const text = place.foreign ? escapeText(css) : this.css(css);
    if (this.fits(text.length)) this.write(text);
    this.write("</style>");
  }

  link(element, place) {
    const { sheet } = element;
    const attributes = keptAttributes(element);
    const isLocal = sheet.href?.startsWith("blob:") && rulesOf(sheet);
    describeSheet(sheet, attributes);
    if (!isApplied(sheet)) this.write(placeholder("link", place.tag));
    else if (isLocal || wasEdited(sheet, undefined, !this.thorough)) {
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
    this.truncated ||= isVisible(canvas) && !isShown;
    const picture = isShown ? pictureOf(canvas, canvas.width, canvas.height) : null;
    attributes.delete("src");
    addStyle(attributes, `${frozenStyle(canvas)};${usedSize(canvas)}`);
    this.write(`<img data-revoir-canvas=""${attributesHtml(attributes)}`);
    const source = picture && this.fits(picture.length) ? picture : "";
    const box = isShown && hidesItsPixels(canvas) ? contentBox(canvas) : null;
    if (box && !isOnScreen(box)) this.marks.lacks.add("canvas");
    this.characters += source.length;
    if (isShown) this.canvases.push(box ? null : source);
    const before = isShown ? drafts.canvasBefore(canvas, box ? null : source) : undefined;
    this.characters += before?.length ?? 0;
    this.hole({ kind: "canvas", serial: serialOf(canvas), source, box, before });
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
      this.truncated ||= ++this.frames > limits.frames;
      this.hole({ kind: "frame", serial: noteFrame(element), url, naming, box });
    }
    this.write(">");
    const inside = { ...place, tag: name, open: place.open & IN_FORM, depth: place.depth + 1 };
    if (name === "object") this.children(element, inside);
    if (!VOID.has(name)) this.write(`</${name}>`);
  }
}

const UNSTEADY = words("style link canvas image title iframe frame object embed input textarea select option img video audio");

/** Whether its markup can change with no mutation. An empty div may yet be given a shadow root. */
const isUnsteady = (element, name) => UNSTEADY.has(name) || (name === "div" && !firstChildOf(element));

function doctype() {
  if (document.compatMode === "BackCompat") return "";
  const isHtml = document.contentType === "text/html" && document.doctype;
  return isHtml ? new XMLSerializer().serializeToString(document.doctype) : "<!DOCTYPE html>";
}
