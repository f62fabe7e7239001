// Keeps unsaved edits of a stored text, such as the guidelines, through a reload of the page.

import { thisTab } from "./storage.js";

// A field's key names the text, and then what was stored when the edit began: see `drafts.py`.
const FIELDS = '[class*="st-key-draft-"] textarea';
const SETTLING_MS = 200;
const keyOf = (field) => /st-key-draft-(\w+)-(\w+)/.exec(field.closest('[class*="st-key-draft-"]').className).slice(1);

export function keepDrafts() {
  const waiting = thisTab.get("drafts") ?? {};
  // By the text's name: what was typed last, and the latest field that has shown that text.
  const typed = {};
  const fields = {};

  addEventListener("input", ({ target }) => target.matches?.(FIELDS) && (typed[keyOf(target)[0]] = target.value), { capture: true });
  addEventListener("pagehide", () => {
    // Saving gives the field another start, and discarding another value.
    const unsaved = Object.entries(fields).filter(([name, { field }]) => field.value === typed[name]);
    thisTab.set("drafts", { ...waiting, ...Object.fromEntries(unsaved.map(([name, { start }]) => [name, [start, typed[name]]])) });
  });

  new MutationObserver(() => {
    for (const field of document.querySelectorAll(FIELDS)) {
      const [name, start] = keyOf(field);
      if (fields[name] && fields[name].start !== start) delete typed[name];
      fields[name] = { field, start };
      const [began, text] = waiting[name] ?? [];
      delete waiting[name];
      if (began !== start) continue;
      setTimeout(() => {
        type(field, text);
        // Streamlit fills a field just after it appears, which can overwrite the draft.
        setTimeout(() => typed[name] === text && field.value !== text && type(field, text), SETTLING_MS);
      });
    }
  }).observe(document.body, { subtree: true, childList: true });
}

// React sees a value only if it is set past its own setter. Ctrl+Enter hands it to the server.
function type(field, text) {
  Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set.call(field, text);
  field.dispatchEvent(new Event("input", { bubbles: true }));
  setTimeout(() => field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true })));
}
