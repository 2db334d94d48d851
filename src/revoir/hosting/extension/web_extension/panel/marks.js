// The page's pin, tags and note. Each key goes to the background, which saves the note even if the panel has closed.

import { acting, ask, byId, changes, element, show, showError } from "./page.js";

const SAVE_MILLISECONDS = 800;
const MERGED = "This note was changed elsewhere while you typed. It now holds both texts.";

const [note, tag] = [byId("note"), byId("tag")];
let url = "";
let shownTags = "";
let offeredFor = "";
let saveTimer = 0;

/**
 * @param {{url: string, marks: {pinned: boolean, tags: string[], note: string}} | null | undefined} page
 * @param {string[]} allTags
 */
export async function showMarks(page, allTags) {
  if (page && page.url !== url) await edit(page.url, page.marks.note);
  show("marks", Boolean(page));
  url = page?.url ?? "";
  if (!page) return;
  const { pinned, tags } = page.marks;
  Object.assign(byId("pin"), { textContent: pinned ? "Pinned" : "Pin", ariaPressed: String(pinned) });
  byId("pin").onclick = acting(() => ask("pin", { url, is_on: !pinned }));
  if (offeredFor !== (offeredFor = pinned ? url : "")) offerPictures().catch(showError);
  if (shownTags === (shownTags = JSON.stringify([tags, allTags]))) return; // One of them may have the focus.
  byId("tags").replaceChildren(...tags.map(removable));
  const others = allTags.filter((name) => !tags.includes(name));
  byId("all-tags").replaceChildren(...others.map((value) => element("option", { value })));
}

async function offerPictures() {
  const offer = offeredFor && (await ask("offer_pictures", { url }));
  show("pictures", Boolean(offer && offeredFor));
  show("pictures-state", offer);
  show("fetch-pictures", true);
}

byId("fetch-pictures").onclick = acting(async () => {
  show("fetch-pictures", false);
  show("pictures-state", "Fetching…");
  try {
    show("pictures-state", await ask("fetch_pictures", { url }));
  } catch (error) {
    await offerPictures();
    throw error;
  }
});

/** @param {string} name */
function removable(name) {
  const onclick = acting(() => ask("untag", { url, name }).then(() => tag.focus()));
  return element("li", {}, element("button", { type: "button", ariaLabel: `Remove the tag ${name}`, onclick }, name));
}

/**
 * @param {string} pageUrl
 * @param {string} saved
 */
async function edit(pageUrl, saved) {
  const typed = await ask("edit", { url: pageUrl, note: saved });
  [note.value, tag.value] = [typed.text, typed.tag];
  if (typed.text !== typed.was) void save();
}

async function save() {
  const text = note.value;
  try {
    const { merged } = await ask("save");
    if (note.value !== text) return;
    if (merged) await ask("type", { text: (note.value = merged), was: merged });
    show("note-state", merged ? MERGED : "Saved");
  } catch (error) {
    show("note-state", "Not saved yet. It is kept until the browser closes.");
    showError(error);
  }
}

note.oninput = () => {
  void ask("type", { text: note.value });
  byId("note-state").textContent &&= "Saving…";
  clearTimeout(saveTimer);
  saveTimer = setTimeout(save, SAVE_MILLISECONDS);
};
changes.addEventListener("restart", () => url && ask("edit", { url, note: note.value }).catch(showError));
tag.oninput = () => ask("type", { tag: tag.value });

const addTags = acting(async () => {
  const text = tag.value;
  await ask("tag", { url, text });
  await ask("type", { tag: (tag.value = tag.value.replace(text, "")) });
});
byId("tagging").onsubmit = (event) => {
  event.preventDefault();
  if (tag.value.trim()) void addTags();
};
