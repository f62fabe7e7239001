// The "My labels" list beside the card.

import { call } from "./api.js";
import { chip, element } from "./dom.js";

export class MyLabels {
  #request = 0;

  constructor(part, caller, labels, open) {
    Object.assign(this, { part, caller, labels, open });
    const options = [...labels, { value: "flagged", text: "Flagged" }, { value: "skipped", text: "Skipped" }];
    part("which").append(...options.map(({ value, text }) => element("option", { value }, text)));
    part("which").onchange = part("search").oninput = () => this.load();
    part("load-more").onclick = () => this.load(part("list").children.length);
  }

  async load(offset = 0) {
    const { part } = this;
    const which = part("which").value;
    const filter = ["flagged", "skipped"].includes(which) ? { [which]: true } : { label: which || null };
    const request = ++this.#request;
    const reply = await call(this.caller, "mine", { ...filter, search: part("search").value, offset })
      .catch((error) => ({ items: [], error: error.message }));
    if (request !== this.#request) return;
    const rows = reply.items.map((item) => this.#row(item));
    part("list")[offset ? "append" : "replaceChildren"](...rows);
    part("load-more").hidden = !reply.more;
    part("list-empty").textContent = reply.error ?? (offset || rows.length ? "" : "Nothing here.");
  }

  #row(item) {
    const label = this.labels.find(({ value }) => value === item.mine?.label);
    const note = item.mine?.note ?? item.skip_note;
    const button = element(
      "button",
      { onclick: () => this.open(item) },
      element("span", {}, label ? chip(label) : "Skipped", (item.mine?.flagged ?? item.skip_flagged) && " ⚑ Flagged"),
      element("span", { className: "excerpt", dir: "auto" }, item.prompt.slice(0, 300)),
      element("span", { className: "excerpt jd-muted", dir: "auto" }, item.response.slice(0, 300)),
      note && element("span", { className: "excerpt", dir: "auto" }, "Note: ", note),
    );
    return element("li", {}, button);
  }
}
