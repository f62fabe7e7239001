// Remembers who is in this tab, and sends any labels that an earlier visit left behind.

import { keepDrafts } from "./drafts.js";
import { outboxOf } from "./outbox.js";
import { lasting, thisTab } from "./storage.js";
import { holdLinksForEdits, releaseClickedControls, watchConnection } from "./typing.js";

holdLinksForEdits();
keepDrafts();
releaseClickedControls();

// On a phone the menu covers the page, and Streamlit leaves it open.
addEventListener("click", ({ target }) => {
  if (!target.closest?.('[data-testid="stSidebarNavLink"]')) return;
  document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
});

// A restarted server knows nothing of the page, and would miss the first click on it.
let runPage;
watchConnection(() => runPage?.());

export default function ({ data: { caller, ...latest }, parentElement: root, setStateValue, setTriggerValue }) {
  runPage = () => setTriggerValue("reconnected", true);
  if (caller) thisTab.set("caller", caller);
  if (caller?.person) {
    lasting.set("person", caller.person);
    outboxOf(caller);
  }
  const tell = (name, value) => {
    if (root.told[name] !== JSON.stringify(value)) setStateValue(name, value);
    root.told[name] = JSON.stringify(value);
  };
  if (typeof root.told !== "object") root.told = {};
  // These are told first, so that they are known as soon as the caller is.
  for (const [name, storage] of Object.entries({ questions: thisTab, warnings: lasting })) {
    if (caller?.person && latest[name]) {
      storage.set(name, { ...storage.get(name), [`${caller.study} ${caller.person}`]: latest[name] });
    }
    if (storage.get(name)) tell(name, storage.get(name));
  }
  tell("remembered", caller ?? thisTab.get("caller") ?? { person: lasting.get("person") ?? "" });
}
