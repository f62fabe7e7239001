// The labelling card: turns keys and clicks into changes to its deck.

import { call } from "./api.js";
import * as view from "./card_view.js";
import { Deck, isAnswered, remarksOn } from "./deck.js";
import { element, labelOf } from "./dom.js";
import { Dwell, isDialogOpen, isTyping, keyName, Rhythm } from "./keys.js";
import { MyLabels } from "./my_labels.js";
import { Practice } from "./practice.js";
import { chooseStep, currentStep, firstInView, STEP_KEYS } from "./steps.js";
import { lasting } from "./storage.js";

// What names no question is about this one.
const REFUSAL = "refusal";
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
  frame.card.setHiding(data.hides);
  frame.card.part("discuss").onclick = () => setTriggerValue("discuss", true);
}

class Card {
  shown = null;
  // The names of the question that is being asked, and of the one whose guidelines are open.
  asking = null;
  guiding = null;
  askedAt = 0;
  draft = null;
  hides = false;
  revealed = null;
  practice = null;
  dwell = new Dwell();
  rhythm = new Rhythm();
  paces = [];
  activeAt = performance.now();
  asMarkdown = lasting.get("markdown") === true;

  constructor(root, frame, { caller, longestNote }) {
    const part = (id) => root.getElementById(id);
    Object.assign(this, { frame, part, caller });
    this.deck = new Deck(caller, () => this.draw());
    this.myLabels = new MyLabels(part, this.deck, (item) => this.fromPanel(() => this.deck.open(item)));
    part("note").maxLength = longestNote;
    this.wireButtons();
    this.wirePage();
    this.readReceipts();
    this.deck.refill();
    this.deck.refreshProgress();
  }

  wireButtons() {
    const { part, deck } = this;
    const onButton = (id, act) => {
      part(id).onclick = (event) => event.target.closest("button:enabled") && act(event.target.closest("button").value, event);
    };
    onButton("choices", (label, event) => this.choose(label, event));
    onButton("steps", (name) => this.turnTo(name));
    part("guidelines-of").onchange = ({ target }) => {
      this.guiding = target.value;
      target.blur();
      this.draw();
    };
    part("skip").onclick = (event) => this.skip(event);
    part("back").onclick = () => this.back();
    part("forward").onclick = () => this.forward();
    part("skipped").onclick = () => this.act(() => deck.returnToSkipped());
    part("flag").onclick = () => this.toggleFlag();
    part("markdown").onclick = () => this.toggleMarkdown();
    part("more").onclick = () => this.scroll(SCROLL.PageDown);
    part("response").onscroll = part("prompt").onscroll = () => view.drawMore(part);
    part("whole-prompt").onclick = () => this.togglePrompt();
    onButton("step-keys", (name) => this.onStepKey(name));
    part("response").onclick = ({ target }) => chooseStep(part("response"), target.closest(".jd-step"), false);
    // This event does not bubble.
    part("item").addEventListener("toggle", ({ target }) => this.onToggle(target), { capture: true });
    part("dismiss").onclick = () => (part("notice").hidden = true);
    part("show-guidelines").onclick = () => this.showPanel("guidelines");
    part("show-mine").onclick = part("revise").onclick = () => this.showPanel("mine");
    part("practise").onclick = () => this.fromPanel(() => this.practise(new Practice(deck.questions.get(this.guiding))));
    part("practice-next").onclick = () => this.forward();
    part("practice-end").onclick = () => this.practise(null);
    part("note").oninput = () => this.editDraft({ note: part("note").value });
    part("note").onblur = () => {
      this.saveRemarks();
      this.drawSaving();
    };
  }

  wirePage() {
    const stop = new AbortController();
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal: stop.signal });
    on(document, "keydown", (event) => this.frame.isConnected && this.onKey(event));
    on(document, "pointerdown", () => this.wake());
    on(document, "visibilitychange", () => this.dwell.restart());
    on(window, "resize", () => view.drawMore(this.part));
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
    const labels = this.question?.labels ?? [];
    const name = keyName(event, labels.map(({ key }) => key));
    if (name === " " && !this.isSeen) {
      event.preventDefault();
      return event.repeat || this.reveal();
    }
    if (name in SCROLL) {
      // A control or a pane that has the focus keeps these keys.
      const focused = event.composedPath()[0];
      if (this.frame.contains(focused) || (name === " " && focused.matches("button"))) return;
      event.preventDefault();
      return this.scroll(event.shiftKey ? -SCROLL[name] : SCROLL[name]);
    }
    const label = labels.find(({ key }) => key === name);
    if (label || /^\d$/.test(name)) {
      event.preventDefault();
      return event.repeat || this.choose(label?.value, event);
    }
    if (this.text?.steps && ["j", "k", "o", "p"].includes(name)) {
      event.preventDefault();
      return this.onStepKey(name);
    }
    const action = {
      x: () => this.togglePrompt(),
      v: () => this.reveal(),
      s: () => this.skip(event),
      b: () => this.back(),
      ArrowLeft: () => this.back(),
      ArrowRight: () => this.forward(),
      n: () => this.part("note").focus(),
      f: () => this.toggleFlag(),
      m: () => this.toggleMarkdown(),
      g: () => this.showPanel("guidelines"),
      l: () => this.showPanel("mine"),
    }[name];
    if (!action || (this.practice && !["v", "x", "ArrowRight"].includes(name))) return;
    event.preventDefault();
    if (!event.repeat) action();
  }

  wake() {
    if (performance.now() - this.activeAt >= IDLE_MS) this.deck.refill();
    this.activeAt = performance.now();
  }

  get question() {
    return this.practice?.question ?? this.deck.questions.get(this.asking);
  }

  get names() {
    return this.shown ? this.deck.asked(this.shown, this.asking) : [];
  }

  // The item or the example on screen.
  get text() {
    return this.practice?.example ?? this.shown;
  }

  get isSeen() {
    return !this.hides || !this.text || this.revealed === this.text;
  }

  setHiding(hides) {
    if (hides === this.hides) return;
    this.hides = this.myLabels.hides = hides;
    this.revealed = null;
    if (!this.part("mine").hidden) this.myLabels.load();
    this.showText();
  }

  reveal() {
    if (this.isSeen) return;
    this.revealed = this.text;
    this.showText();
  }

  showText() {
    this.dwell.restart();
    this.drawText();
    this.draw();
  }

  // Only ever the item that is drawn, and only once it has been seen.
  takes(event) {
    return this.shown && this.shown === this.deck.current && this.dwell.admits(event) && event.detail < 2;
  }

  // Without a label, the key is none of this question's.
  choose(label, event) {
    const { deck, shown, asking, names } = this;
    const fits = label !== undefined && this.isSeen;
    if (this.practice) {
      if (fits && this.dwell.admits(event)) this.practice.choose(label);
      return this.draw();
    }
    let isTaken = fits && this.takes(event);
    if (names.length > 1) {
      isTaken = this.rhythm.admits(event.key ?? label, event.timeStamp, isTaken);
      this.part("dropped").textContent = isTaken || !this.isSeen ? "" : "Not taken. Pause, then answer.";
    }
    if (!isTaken) return;
    const isRevision = shown.answers.has(asking);
    const since = (start) => Math.max(0, event.timeStamp - start) / 1000;
    deck.label(shown, asking, { label, ...this.draft }, since(Math.max(this.dwell.shownAt, this.askedAt)));
    const next = (isRevision && names[names.indexOf(asking) + 1]) || deck.firstOpen(shown);
    if (next) return this.turnTo(next);
    if (!isRevision) this.paces = [...this.paces, since(this.dwell.shownAt)].slice(-PACE_WINDOW);
    this.advance();
  }

  // The answers given so far stand.
  skip(event) {
    if (!this.takes(event)) return;
    const open = this.deck.firstOpen(this.shown, this.asking);
    if (open) {
      this.turnTo(open);
      this.deck.skip(this.shown, this.draft);
    }
    this.advance();
  }

  async back() {
    const { deck, shown, names } = this;
    const earlier = names[names.indexOf(this.asking) - 1];
    if (earlier) return this.turnTo(earlier);
    await this.act(() => deck.back());
    // To the last thing that was done there.
    if (this.shown && this.shown !== shown && !deck.firstOpen(this.shown)) this.turnTo(this.names.at(-1));
  }

  forward() {
    const { deck, shown, names, practice } = this;
    if (practice) {
      practice.next();
      if (practice.isOver) this.notify(practice.score);
      return this.practise(practice.isOver ? null : practice);
    }
    const isGiven = shown?.answers.has(this.asking);
    const later = isGiven && (names[names.indexOf(this.asking) + 1] ?? deck.firstOpen(shown));
    if (later) this.turnTo(later);
    else if (isGiven || deck.place !== null) this.advance();
  }

  // Starts a practice round, moves it on, or with null ends it.
  practise(practice) {
    this.practice = practice;
    this.shown = undefined;
    this.frame.classList.toggle("practising", Boolean(practice));
    this.part("practice").hidden = !practice;
    this.part("choices").classList.remove("wrong");
    this.showText();
  }

  turnTo(name) {
    if (name === this.asking) return;
    this.saveRemarks();
    this.ask(name);
    this.draw();
  }

  ask(name) {
    this.asking = name;
    this.guiding = name ?? this.guiding;
    this.askedAt = performance.now();
    this.frame.dataset.question = name ?? "";
    this.part("note").value = "";
    this.draft = null;
    if (name) this.loadDraft();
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

  // On a narrow screen the panel lies below the item.
  async fromPanel(move) {
    await this.act(move);
    this.frame.scrollIntoView();
  }

  get hasUnsavedRemarks() {
    const sent = this.shown && remarksOn(this.shown, this.asking);
    return Boolean(sent) && (sent.note !== this.draft.note || sent.flagged !== this.draft.flagged);
  }

  // A note or a flag on an answer or a skip is saved without choosing again.
  saveRemarks() {
    if (!this.shown || !isAnswered(this.shown, this.asking)) return;
    if (this.hasUnsavedRemarks) this.deck.amend(this.shown, this.asking, this.draft);
    this.deck.outbox.dropHeld();
    lasting.remove(this.draftName);
  }

  get draftName() {
    const item = JSON.stringify([this.caller.study, this.caller.person, this.shown.key]);
    return `draft:${item}${this.asking === REFUSAL ? "" : this.asking}`;
  }

  editDraft(change) {
    Object.assign(this.draft, change);
    if (isAnswered(this.shown, this.asking)) this.deck.holdAmendment(this.shown, this.asking, this.draft);
    else lasting.set(this.draftName, this.draft);
    this.drawSaving();
  }

  loadDraft() {
    this.draft = lasting.get(this.draftName) ?? remarksOn(this.shown, this.asking);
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
    this.drawText();
    this.draw();
  }

  scroll(pages) {
    const pane = this.part(this.part("item").classList.contains("whole-prompt") ? "prompt" : "response");
    pane.scrollBy(0, pages * pane.clientHeight);
  }

  togglePrompt() {
    if (this.part("whole-prompt").hidden) return;
    this.part("item").classList.toggle("whole-prompt");
    view.drawMore(this.part);
  }

  onStepKey(name) {
    const pane = this.part("response");
    if (!this.isSeen) return;
    if (name !== "p") return STEP_KEYS[name](pane);
    const step = currentStep(pane) ?? firstInView(pane);
    const note = this.part("note");
    chooseStep(pane, step, false);
    note.value = `${note.value.trimEnd()} Step ${step.dataset.step}: `.trimStart().slice(0, note.maxLength);
    this.editDraft({ note: note.value });
    note.focus();
  }

  // A long result comes from the server when it is first opened.
  async onToggle(result) {
    if (result.open && result.matches(".jd-result:not(:has(.jd-text))")) {
      const place = element("div", { className: "jd-text" }, "Fetching…");
      result.querySelector(".jd-notice")?.remove();
      result.append(place);
      const asked = { key: this.shown.key, number: Number(result.closest(".jd-step").dataset.step) };
      try {
        place.textContent = (await call(this.caller, "step", asked)).content;
      } catch ({ message }) {
        Object.assign(place, { className: "jd-notice error", textContent: `${message} Fold this and open it to try again.` });
      }
    }
    view.drawMore(this.part);
  }

  showPanel(name) {
    for (const panel of ["guidelines", "mine"]) {
      this.part(panel).hidden = panel !== name;
      this.part(`show-${panel}`).setAttribute("aria-pressed", panel === name);
    }
    this.frame.classList.toggle("listing", name === "mine");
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
      const name = sent.question ?? REFUSAL;
      const isLatest = !deck.outbox.waiting.some(({ body }) => body.key === sent.key && (body.question ?? name) === name);
      if (item && mine && isLatest && mine.token !== item.answers.get(name)?.token) {
        const follows = item === this.shown && !this.hasUnsavedRemarks;
        item.answers.set(name, mine);
        if (!sent.label) item.skip_note = null;
        if (follows) this.loadDraft();
      }
      const question = deck.questions.get(name);
      const about = deck.inUse.length > 1 && question.title;
      const words = view.describeReceipt(effect, item, labelOf(question, mine?.label), about);
      if (words) this.notify(words);
    }
    if (!deck.outbox.waiting.length) {
      if (!deck.current || !deck.progress) deck.refreshProgress();
      if (!this.part("mine").hidden) this.myLabels.load();
    }
    this.draw();
  }

  drawSaving() {
    const unsent = this.hasUnsavedRemarks && (isAnswered(this.shown, this.asking) ? "typing" : "unanswered");
    view.drawSaving(this.part, this.deck.outbox, unsent);
  }

  drawText() {
    const { text, practice } = this;
    if (text) view.drawItem(this.part, text, this.asMarkdown && !practice, this.isSeen ? null : () => this.reveal());
  }

  draw() {
    const { part, deck } = this;
    if (this.practice) return this.practice.draw(part, this.isSeen);
    if (deck.questions !== this.questions) this.followQuestions();
    const item = deck.current ?? null;
    const changed = item !== this.shown;
    if (changed) {
      this.saveRemarks();
      this.shown = item;
      this.revealed = null;
      this.dwell.restart();
      this.frame.dataset.key = item?.key ?? "";
      part("dropped").textContent = "";
      this.ask(item && (deck.firstOpen(item) ?? deck.asked(item)[0]));
    }
    view.drawControls(part, deck, this.asking, this.draft, this.isSeen);
    if (changed) this.drawText();
    if (!item) view.drawFinished(part, deck);
    const paces = [...this.paces].sort((one, other) => one - other);
    view.drawProgress(part, deck, paces.length >= 3 ? paces[paces.length >> 1] : null);
    this.drawSaving();
    part("markdown").setAttribute("aria-pressed", this.asMarkdown);
    this.guiding ??= deck.inUse[0]?.name;
    if (this.guiding) view.drawGuidelines(part, deck, deck.questions.get(this.guiding));
  }

  followQuestions() {
    const { questions, inUse } = this.deck;
    const news = view.describeChanges(this.questions, questions);
    if (news) this.notify(news);
    this.questions = questions;
    this.frame.classList.toggle("named", inUse.some(({ name }) => name !== REFUSAL));
    this.myLabels.drawFilter();
  }
}
