// Scripts can build trees that the HTML parser would take apart: a div in a p, a link in a link, a cell with no table.
// Two remedies keep their shape. A fence is an <applet style="display:contents"> around the element: the parser
// stops looking for tags to close there, and browsers give the tag no other meaning. A stand-in is the element under
// another name. Either can put it out of the reach of the page's selectors, so its style is frozen.

const FENCE = ['<applet data-revoir-fence="" style="display:contents!important">', "</applet>"];
const VOID = words(`area base basefont bgsound br col embed frame hr img input keygen link meta param source track
  wbr`);
const CLOSES_P = words(`address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption
  figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p pre search section summary table
  ul xmp`);
const SCOPES = words("applet caption marquee object table td th");
const TABLE_CHILDREN = new Map([
  ["table", words("caption colgroup col thead tbody tfoot tr")],
  ["colgroup", words("col")],
  ["thead", words("tr")],
  ["tbody", words("tr")],
  ["tfoot", words("tr")],
  ["tr", words("td th")],
]);
const TABLE_PARTS = words("caption colgroup col thead tbody tfoot tr td th");
const ALLOWED_IN_TABLES = words("script noscript template style");
const NEVER_NESTED = words("html head body image plaintext xmp");
const HOLDS_HTML = words("foreignObject desc title mi mo mn ms mtext annotation-xml");
const ENDS_FOREIGN = words(`b big blockquote body br center code dd div dl dt em embed font h1 h2 h3 h4 h5 h6 head hr i
  img li listing menu meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var`);
const HEADING = /^h[1-6]$/;

// The tags that the parser has open, and would close by itself.
const [IN_P, IN_A, IN_BUTTON, IN_NOBR, IN_LI, IN_DD, IN_FORM] = [1, 2, 4, 8, 16, 32, 64];
const FLAGS = { p: IN_P, a: IN_A, button: IN_BUTTON, nobr: IN_NOBR, li: IN_LI, dd: IN_DD, dt: IN_DD, form: IN_FORM };
const OPENS = new Map(Object.entries(FLAGS));

function openInside(tag, open) {
  if (SCOPES.has(tag)) return open & IN_FORM;
  if (tag === "button") open &= ~IN_P;
  if (CLOSES_P.has(tag) && !/^(address|dialog|div|p)$/.test(tag)) open &= ~(IN_LI | IN_DD);
  return open | (OPENS.get(tag) ?? 0);
}

function needsFence(tag, parentTag, open) {
  if (open & IN_P && CLOSES_P.has(tag)) return true;
  return Boolean(open & (OPENS.get(tag) ?? 0) & ~IN_FORM) || (HEADING.test(tag) && HEADING.test(parentTag));
}

function survivesAsTable(element) {
  if (cache.soundTables.has(element)) return true;
  const allowed = TABLE_CHILDREN.get(nameOf(element));
  const survives = childrenOf(element).every((child) => {
    if (!isElement(child)) return !isText(child) || !/[^ \t\r\n]/.test(child.data);
    const name = htmlName(child);
    if (allowed.has(name)) return !TABLE_CHILDREN.has(name) || survivesAsTable(child);
    // The parser itself leaves empty forms and hidden inputs in tables.
    return ALLOWED_IN_TABLES.has(name) || (name === "form" && !firstChildOf(child)) || matches(child, "[type=hidden]");
  });
  if (survives) cache.soundTables.add(element);
  return survives;
}

function needsStandIn(element, name, parentTag, open) {
  if (name === "table") return !survivesAsTable(element);
  if (TABLE_PARTS.has(name)) return !TABLE_CHILDREN.get(parentTag)?.has(name);
  if (name === "form") return Boolean(open & IN_FORM);
  return (NEVER_NESTED.has(name) && parentTag !== "html") || !/^[a-z][^\s/>A-Z\0]*$/.test(name);
}

const isForeignName = (name) => /^[a-z][\w.-]*$/i.test(name) && !ENDS_FOREIGN.has(name.toLowerCase());

/** Whether the parser would read this element in its own namespace. Those it would not are not drawn anyway. */
function fitsNamespace(element, place) {
  const namespace = namespaceOf(element);
  if (place.foreign) return namespace === place.foreign && isForeignName(nameOf(element));
  if (namespace === SVG) return nameOf(element) === "svg";
  return namespace !== MATHML || nameOf(element) === "math";
}
