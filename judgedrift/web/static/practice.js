// A practice round on the pinned examples. It stays in the browser, so it counts toward nothing.

import { drawChoices } from "./card_view.js";
import { chip, counted, element, plainText } from "./dom.js";

export class Practice {
  at = 0;
  right = 0;
  chosen = null;

  constructor(question) {
    this.question = question;
    // In another order than the guidelines show them.
    const shuffled = question.guidelines.examples.map((example) => [Math.random(), example]).sort(([a], [b]) => a - b);
    this.examples = shuffled.map(([, example]) => ({ ...example, turns: example.turns ?? [] }));
  }

  get isOver() {
    return this.at === this.examples.length;
  }

  get example() {
    return this.examples[this.at];
  }

  choose(label) {
    if (this.chosen || this.isOver) return;
    this.chosen = label;
    this.right += label === this.example.label;
  }

  next() {
    if (!this.chosen) return;
    this.chosen = null;
    this.at++;
  }

  get score() {
    return `Practice is over: you matched ${this.right} of ${counted(this.examples.length, "example")}.`;
  }

  draw(part, isSeen) {
    const { label, why } = this.example;
    part("item").hidden = false;
    part("finished").hidden = true;
    drawChoices(part, [this.question], this.question, this.chosen, isSeen && !this.chosen);
    const agreed = this.chosen === label;
    part("choices").classList.toggle("wrong", Boolean(this.chosen) && !agreed);
    const feedback = this.chosen
      ? [agreed ? "✓ Yes: " : "✗ This one was settled as ", chip(this.question, label), plainText(why)]
      : [`Practice ${this.at + 1} of ${this.examples.length}. Nothing here is saved.`];
    part("practice").className = `jd-notice ${this.chosen ? (agreed ? "success" : "warning") : "info"}`;
    part("feedback").replaceChildren(element("div", {}, ...feedback));
    part("practice-next").hidden = !this.chosen;
  }
}
