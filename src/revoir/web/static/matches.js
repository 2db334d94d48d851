// Highlights what a search found, and scrolls to it. The DOM is not changed, so the page stays as it was seen.

const asked = new URLSearchParams(location.search);
const UNSEEN = new Set(["head", "script", "style", "rt", "rp"]);
const MOST = 500;
const STYLE = "::highlight(revoir-match) { background: #ffe066; color: #000; }";

// A stored page's markup can shadow these by name on its document and forms.
const childrenOf = (node) => Reflect.get(Node.prototype, "childNodes", node);

// A window's text, with a line break around each block, and where each text node starts in it.
function textOf(view) {
  const found = { text: "", nodes: [], roots: [view.document] };
  const steps = [...childrenOf(view.document)].reverse();
  while (steps.length) {
    const node = steps.pop();
    if (node === null) found.text += "\n";
    else if (node instanceof view.Text) {
      found.nodes.push({ node, start: found.text.length });
      found.text += node.data;
    } else if (node instanceof view.Element && !UNSEEN.has(node.localName)) {
      if (node.localName === "br" || !/^(inline|contents|ruby)$/.test(view.getComputedStyle(node).display)) {
        found.text += "\n";
        steps.push(null);
      }
      const shadow = node.shadowRoot?.mode ? node.shadowRoot : null;
      if (shadow) found.roots.push(shadow);
      for (const child of [...(shadow?.childNodes ?? []), ...childrenOf(node)].reverse()) steps.push(child);
    }
  }
  return found;
}

// White space is the one thing in which the index's text and the page's may differ.
function patternOf(text, isWhole) {
  const letters = [...text.replace(/\s/g, "")];
  const source = letters.map((letter) => `\\u{${letter.codePointAt(0).toString(16)}}`).join("\\s*");
  const word = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\d]";
  const isWord = (letter) => isWhole && new RegExp(word, "u").test(letter);
  const before = isWord(letters[0]) ? `(?<!${word})` : "";
  return new RegExp(`${before}${source}${isWord(letters.at(-1)) ? `(?!${word})` : ""}`, "giu");
}

function rangesOf(found, text, isWhole) {
  const ranges = [];
  for (const match of text.trim() ? found.text.matchAll(patternOf(text, isWhole)) : []) {
    const end = match.index + match[0].length;
    const first = found.nodes.findLast(({ start }) => start <= match.index);
    const last = found.nodes.findLast(({ start }) => start < end);
    const range = new Range();
    range.setStart(first.node, match.index - first.start);
    range.setEnd(last.node, end - last.start);
    if (ranges.push(range) >= MOST) break;
  }
  return ranges;
}

function highlight(view, roots, ranges) {
  if (!view.CSS.highlights) return;
  const sheet = new view.CSSStyleSheet();
  sheet.replaceSync(STYLE);
  for (const root of roots) root.adoptedStyleSheets = [sheet];
  view.CSS.highlights.set("revoir-match", new view.Highlight(...ranges));
}

function reveal(range) {
  const element = range.startContainer.parentElement ?? range.startContainer.getRootNode().host;
  for (let fold = element.closest("details"); fold; fold = fold.parentElement?.closest("details")) fold.open = true;
  element.scrollIntoView({ block: "center", behavior: "instant" });
  // The element may be taller than the window, as a plain text file is.
  const view = element.ownerDocument.defaultView;
  const { top } = range.getBoundingClientRect();
  if (top < 0 || top > view.innerHeight - 30) view.scrollBy({ top: top - view.innerHeight / 2, behavior: "instant" });
}

export function showMatches(views) {
  if (!asked.has("match")) return;
  const passages = [];
  const matches = [];
  for (const view of views) {
    const found = textOf(view);
    const ranges = asked.getAll("match").flatMap((match) => rangesOf(found, match, true));
    highlight(view, found.roots, ranges);
    matches.push(...ranges);
    passages.push(...rangesOf(found, (asked.get("near") ?? "").replace(/…$/, ""), false));
  }
  const candidates = [...passages, ...matches];
  const target = candidates.find((range) => range.getClientRects().length) ?? candidates[0];
  if (target) reveal(target);
}
