// Remembers who is in this tab, and sends any labels that an earlier visit left behind.

import { outboxOf } from "./outbox.js";
import { lasting, thisTab } from "./storage.js";
import { holdLinksForEdits, watchConnection } from "./typing.js";

holdLinksForEdits();

// A restarted server knows nothing of the page, and would miss the first click on it.
let runPage;
watchConnection(() => runPage?.());

export default function ({ data: { caller }, parentElement: root, setStateValue, setTriggerValue }) {
  runPage = () => setTriggerValue("reconnected", true);
  if (caller) thisTab.set("caller", caller);
  if (caller?.person) {
    lasting.set("person", caller.person);
    outboxOf(caller);
  }
  const remembered = caller ?? thisTab.get("caller") ?? { person: lasting.get("person") ?? "" };
  if (root.told !== JSON.stringify(remembered)) {
    root.told = JSON.stringify(remembered);
    setStateValue("remembered", remembered);
  }
}
