// The labelling card: turns keys and clicks into changes to its deck.

import * as view from "./card_view.js";
import { Deck, isAnswered, remarksOn } from "./deck.js";
import { element } from "./dom.js";
import { Dwell, isDialogOpen, isTyping, keyName } from "./keys.js";
import { MyLabels } from "./my_labels.js";
import { Practice } from "./practice.js";
import { lasting } from "./storage.js";

const TICK_MS = 1000;
const REFRESH_TICKS = 30;
const WAITING_TICKS = 5;
const SAMPLE_TICKS = 3;
// Someone who has left the card stops renewing their holds.
const IDLE_MS = 5 * 60 * 1000;
const PACE_WINDOW = 30;
const SCROLL = { ArrowDown: 0.25, ArrowUp: -0.25, PageDown: 0.85, PageUp: -0.85, " ": 0.85 };

// Streamlit calls this again at every rerun, so the card lives on its root.
export default function ({ data, parentElement: root, setTriggerValue }) {
  const frame = root.querySelector("#card");
  frame.card ??= new Card(root, frame, data);
  frame.card.part("discuss").onclick = () => setTriggerValue("discuss", true);
}

class Card {
  shown = null;
  draft = null;
  practice = null;
  dwell = new Dwell();
  paces = [];
  activeAt = performance.now();
  asMarkdown = lasting.get("markdown") === true;

  constructor(root, frame, { caller, labels, longestNote }) {
    const part = (id) => root.getElementById(id);
    Object.assign(this, { frame, part, labels, caller });
    this.deck = new Deck(caller, () => this.draw());
    this.myLabels = new MyLabels(part, caller, labels, (item) => this.act(() => this.deck.open(item)));
    part("note").maxLength = longestNote;
    this.wireButtons();
    this.wirePage();
    this.readReceipts();
    this.deck.refill();
    this.deck.refreshProgress();
  }

  wireButtons() {
    const { part, deck } = this;
    const choices = this.labels.map(({ value, text }, at) =>
      element(
        "button",
        { value, className: value, onclick: (event) => this.choose(value, event) },
        element("kbd", {}, `${at + 1}`),
        text,
      ),
    );
    part("choices").append(...choices);
    part("skip").onclick = (event) => this.skip(event);
    part("back").onclick = () => this.act(() => deck.back());
    part("forward").onclick = () => this.forward();
    part("skipped").onclick = () => this.act(() => deck.returnToSkipped());
    part("flag").onclick = () => this.toggleFlag();
    part("markdown").onclick = () => this.toggleMarkdown();
    part("more").onclick = () => this.scroll(SCROLL.PageDown);
    part("response").onscroll = () => view.drawMoreBelow(part);
    part("dismiss").onclick = () => (part("notice").hidden = true);
    part("show-guidelines").onclick = () => this.showPanel("guidelines");
    part("show-mine").onclick = part("revise").onclick = () => this.showPanel("mine");
    part("practise").onclick = () => this.act(() => this.practise(new Practice(deck.guidelines.examples)));
    part("practice-next").onclick = () => this.forward();
    part("practice-end").onclick = () => this.practise(null);
    part("note").oninput = () => this.editDraft({ note: part("note").value });
    part("note").onblur = () => {
      this.saveRemarks();
      this.drawSaving();
    };
    // A clicked button must not keep the focus: Space, meant to scroll, would press it again.
    this.frame.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
  }

  wirePage() {
    const stop = new AbortController();
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal: stop.signal });
    on(document, "keydown", (event) => this.frame.isConnected && this.onKey(event));
    on(document, "pointerdown", () => this.wake());
    on(document, "visibilitychange", () => this.dwell.restart());
    on(window, "resize", () => view.drawMoreBelow(this.part));
    on(window, "pagehide", () => this.deck.release());
    on(this.deck.outbox, "change", () => this.frame.isConnected && this.readReceipts());

    let ticks = 0;
    const timer = setInterval(() => {
      const { deck } = this;
      if (!this.frame.isConnected) {
        clearInterval(timer);
        stop.abort();
        this.saveRemarks();
        if (!document.querySelector(".st-key-card")) deck.release();
        return;
      }
      const every = deck.current ? REFRESH_TICKS : WAITING_TICKS;
      const active = performance.now() - this.activeAt < IDLE_MS;
      if ((deck.failure && !deck.refused) || (++ticks % every === 0 && (active || !deck.current))) {
        deck.refill();
        deck.refreshProgress();
      } else if (active && deck.current && ticks % SAMPLE_TICKS === 0) deck.followSamples();
    }, TICK_MS);
  }

  onKey(event) {
    this.wake();
    if (isTyping(event)) {
      const field = event.composedPath()[0];
      const leaves = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
      if (leaves && !event.isComposing && this.frame.contains(field) && !field.matches("select")) {
        event.preventDefault();
        field.blur();
      }
      return;
    }
    if (isDialogOpen()) return;
    const name = keyName(event);
    if (name in SCROLL) {
      // A control or a pane that has the focus keeps these keys.
      const focused = event.composedPath()[0];
      if (this.frame.contains(focused) || (name === " " && focused.matches("button, a"))) return;
      event.preventDefault();
      return this.scroll(event.shiftKey ? -SCROLL[name] : SCROLL[name]);
    }
    const action = {
      ...Object.fromEntries(this.labels.map(({ value }, at) => [at + 1, () => this.choose(value, event)])),
      s: () => this.skip(event),
      b: () => this.act(() => this.deck.back()),
      ArrowLeft: () => this.act(() => this.deck.back()),
      ArrowRight: () => this.forward(),
      n: () => this.part("note").focus(),
      f: () => this.toggleFlag(),
      m: () => this.toggleMarkdown(),
      g: () => this.showPanel("guidelines"),
      l: () => this.showPanel("mine"),
    }[name];
    if (!action || (this.practice && !/^(\d|ArrowRight)$/.test(name))) return;
    event.preventDefault();
    if (!event.repeat) action();
  }

  wake() {
    if (performance.now() - this.activeAt >= IDLE_MS) this.deck.refill();
    this.activeAt = performance.now();
  }

  // Only ever the item that is drawn, and only once it has been seen.
  takes(event) {
    return this.shown && this.shown === this.deck.current && this.dwell.admits(event) && event.detail < 2;
  }

  choose(label, event) {
    if (this.practice && this.dwell.admits(event)) {
      this.practice.choose(label);
      return this.practice.draw(this.part, this.labels);
    }
    if (!this.takes(event)) return;
    const seconds = (event.timeStamp - this.dwell.shownAt) / 1000;
    if (!this.shown.mine) this.paces = [...this.paces, seconds].slice(-PACE_WINDOW);
    this.deck.label(this.shown, { label, ...this.draft }, seconds);
    this.advance();
  }

  skip(event) {
    if (!this.takes(event)) return;
    if (!this.shown.mine) this.deck.skip(this.shown, this.draft);
    this.advance();
  }

  forward() {
    if (!this.practice) return this.deck.place !== null && this.advance();
    this.practice.next();
    if (this.practice.isOver) this.notify(this.practice.score);
    this.practise(this.practice.isOver ? null : this.practice);
  }

  // Starts a practice round, moves it on, or with null ends it.
  practise(practice) {
    this.practice = practice;
    this.shown = undefined;
    this.dwell.restart();
    this.frame.classList.toggle("practising", Boolean(practice));
    this.part("practice").hidden = !practice;
    practice?.draw(this.part, this.labels);
    this.draw();
  }

  advance() {
    this.saveRemarks();
    this.deck.forward();
    this.draw();
  }

  async act(move) {
    this.saveRemarks();
    await move();
    this.draw();
  }

  get hasUnsavedRemarks() {
    const sent = this.shown && remarksOn(this.shown);
    return Boolean(sent) && (sent.note !== this.draft.note || sent.flagged !== this.draft.flagged);
  }

  // A note or a flag on an item that is labelled or skipped is saved without choosing again.
  saveRemarks() {
    if (!this.shown || !isAnswered(this.shown)) return;
    if (this.hasUnsavedRemarks) this.deck.amend(this.shown, this.draft);
    this.deck.outbox.dropHeld();
    lasting.remove(this.draftName);
  }

  get draftName() {
    return `draft:${JSON.stringify([this.caller.study, this.caller.person, this.shown.key])}`;
  }

  editDraft(change) {
    Object.assign(this.draft, change);
    if (isAnswered(this.shown)) this.deck.holdAmendment(this.shown, this.draft);
    else lasting.set(this.draftName, this.draft);
    this.drawSaving();
  }

  loadDraft() {
    this.draft = lasting.get(this.draftName) ?? remarksOn(this.shown);
    this.part("note").value = this.draft.note;
  }

  toggleFlag() {
    if (!this.shown) return;
    this.editDraft({ flagged: !this.draft.flagged });
    this.saveRemarks();
    this.draw();
  }

  toggleMarkdown() {
    this.asMarkdown = !this.asMarkdown;
    lasting.set("markdown", this.asMarkdown);
    if (this.shown) view.drawItem(this.part, this.shown, this.asMarkdown);
    this.draw();
  }

  scroll(pages) {
    this.part("response").scrollBy(0, pages * this.part("response").clientHeight);
  }

  showPanel(name) {
    for (const panel of ["guidelines", "mine"]) {
      this.part(panel).hidden = panel !== name;
      this.part(`show-${panel}`).setAttribute("aria-pressed", panel === name);
    }
    this.part(name).scrollIntoView({ block: "nearest" });
    if (name === "mine") this.myLabels.load();
  }

  notify(words) {
    this.part("notice-words").textContent = words;
    this.part("notice").hidden = false;
  }

  readReceipts() {
    const { deck } = this;
    for (const { sent, effect, mine } of deck.outbox.receipts.splice(0)) {
      const item = deck.find(sent.key);
      if (item && mine && !deck.outbox.keys.includes(sent.key) && mine.token !== item.mine?.token) {
        const follows = item === this.shown && !this.hasUnsavedRemarks;
        Object.assign(item, { mine, skip_note: null });
        if (follows) this.loadDraft();
      }
      const words = view.describeReceipt(effect, item, this.labels.find(({ value }) => value === mine?.label));
      if (words) this.notify(words);
    }
    if (!deck.outbox.waiting.length) {
      if (!deck.current || !deck.progress) deck.refreshProgress();
      if (!this.part("mine").hidden) this.myLabels.load();
    }
    this.draw();
  }

  drawSaving() {
    const unsent = this.hasUnsavedRemarks && (isAnswered(this.shown) ? "typing" : "unanswered");
    view.drawSaving(this.part, this.deck.outbox, unsent);
  }

  draw() {
    if (this.practice) return;
    const { part, deck } = this;
    const item = deck.current ?? null;
    const changed = item !== this.shown;
    if (changed) {
      this.saveRemarks();
      this.shown = item;
      this.dwell.restart();
      this.frame.dataset.key = item?.key ?? "";
      part("note").value = "";
      this.draft = null;
      if (item) this.loadDraft();
    }
    view.drawControls(part, deck, this.labels, this.draft);
    if (changed && item) view.drawItem(part, item, this.asMarkdown);
    if (!item) view.drawFinished(part, deck);
    const paces = [...this.paces].sort((one, other) => one - other);
    view.drawProgress(part, deck, paces.length >= 3 ? paces[paces.length >> 1] : null);
    this.drawSaving();
    part("markdown").setAttribute("aria-pressed", this.asMarkdown);
    if (deck.guidelines && deck.guidelines.version !== this.guidelinesVersion) {
      if (this.guidelinesVersion) this.notify("The guidelines have changed. Please read them again.");
      this.guidelinesVersion = deck.guidelines.version;
      part("guidelines").innerHTML = deck.guidelines.html;
      part("practise").hidden = !deck.guidelines.examples.length;
      part("version").textContent = `v${deck.guidelines.version}`;
    }
  }
}
