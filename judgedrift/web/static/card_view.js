// Draws the card from the state of its deck.

import { isAnswered } from "./deck.js";
import { caption, chip, counted, element, folded, labelOf, plainText } from "./dom.js";

const LONGEST_OPEN_TURN = 300;
const FIRST_STEPS = 12;

// Given `reveal`, all that the model wrote stays off the page, and a button calls that.
export function drawItem(part, item, asMarkdown, reveal) {
  const turns = item.turns.flatMap(({ role, content, tool }) => {
    if (role === "system") return [folded("System prompt", content)];
    const text = reveal && role !== "user" ? "Hidden until you ask." : content;
    return tool !== undefined && text.length > LONGEST_OPEN_TURN ? [folded(role, text)] : [caption(role), plainText(text)];
  });
  const goal = item.goal ? [caption("Goal"), plainText(item.goal)] : [];
  part("prompt").replaceChildren(...turns, ...goal, caption("Prompt"), plainText(item.prompt));
  const button = element("button", { id: "reveal", onclick: reveal }, element("kbd", {}, "V"), "Show the response");
  part("response").replaceChildren(...(reveal ? [button] : responseOf(item, asMarkdown, () => drawMore(part))));
  part("response").scrollTop = 0;
  part("response-title").textContent = item.steps ? counted(item.steps.length, "step") : "Response";
  part("step-keys").hidden = !item.steps || Boolean(reveal);
  part("item").classList.remove("whole-prompt");
  drawMore(part);
  // A conversation opens at its last prompt, which is the one that was answered.
  const lastPrompt = part("prompt").children[turns.length];
  part("prompt").scrollTop = turns.length ? lastPrompt.offsetTop - 8 : 0;
  drawMore(part);
}

// A long run's first screen is painted before its other steps are laid out.
function runOf(steps, onDrawn) {
  const run = element("div", { innerHTML: steps.slice(0, FIRST_STEPS).join("") });
  const drawRest = () => {
    if (!run.isConnected) return;
    run.insertAdjacentHTML("beforeend", steps.slice(FIRST_STEPS).join(""));
    onDrawn();
  };
  if (steps.length > FIRST_STEPS) requestAnimationFrame(() => setTimeout(drawRest, 20));
  return run;
}

function responseOf(item, asMarkdown, onDrawn) {
  // The server's rendering escapes all of the response's own HTML.
  let answer = plainText(item.response);
  if (item.steps) answer = runOf(asMarkdown ? item.html : item.steps, onDrawn);
  else if (asMarkdown) answer = element("div", { className: "jd-markdown", innerHTML: item.html });
  return [
    ...(item.reasoning ? [folded("Reasoning", item.reasoning)] : []),
    answer,
    ...(item.cut_off ? [element("p", { className: "jd-muted" }, "[The response was cut off here.]")] : []),
  ];
}

const heightBelow = ({ scrollHeight, scrollTop, clientHeight }) => scrollHeight - scrollTop - clientHeight;

// Says where the prompt or the response has more than is in view.
export function drawMore(part) {
  const prompt = part("prompt");
  const isWhole = part("item").classList.contains("whole-prompt");
  // Its padding may be out of view, but no line of text.
  const [above, below] = [prompt.scrollTop, heightBelow(prompt)].map((height) => height > 12);
  const share = Math.max(1, Math.floor((100 * prompt.clientHeight) / prompt.scrollHeight));
  const where = below ? (above ? "There is more above and below" : "The prompt goes on below") : "There is more above";
  const words = above || below ? `${where}: ${share}% is in view.` : "";
  const state = [words, isWhole ? "Back to the response" : "Enlarge"];
  redraw(part("whole-prompt"), state, () => [element("b", {}, words), element("kbd", {}, "X"), state[1]]);
  part("whole-prompt").hidden = !isWhole && prompt.scrollHeight - prompt.clientHeight <= 12;
  part("more").hidden = isWhole || heightBelow(part("response")) < 24;
}

// Redrawing a button between a press and its release would lose the click.
function redraw(place, state, children) {
  const drawn = JSON.stringify(state);
  if (place.drawn !== drawn) place.replaceChildren(...children());
  place.drawn = drawn;
}

// All of an item's questions lie on top of each other, so that the text keeps its room.
export function drawChoices(part, questions, current, chosen, isEnabled) {
  const place = part("choices");
  redraw(place, questions.map(({ name, text, labels }) => [name, text, labels]), () => questions.map(choicesOf));
  questions.forEach((question, at) => {
    place.children[at].classList.toggle("waiting", question !== current);
    for (const button of place.children[at].querySelectorAll("button")) {
      button.disabled = !isEnabled;
      button.setAttribute("aria-pressed", question === current && button.value === chosen);
    }
  });
}

function choicesOf({ text, labels }) {
  const buttons = labels.map((label) => {
    const isBare = label.isOwnKey && label.wording === label.value;
    return element(
      "button",
      { value: label.value, style: label.style },
      !isBare && element("kbd", { className: label.isOwnKey ? "point" : "" }, label.key.toUpperCase()),
      element("bdi", {}, label.isOwnKey ? label.wording : label.text),
    );
  });
  const count = labels.length;
  const isTerse = labels.every((label) => label.text.length <= 3);
  const [wide, narrow] = count <= 5 ? [count, count] : isTerse ? [count, 6] : [count === 6 || count === 9 ? 3 : 4, 3];
  const grid = { className: count > 3 ? "labels many" : "labels", style: `--wide: ${wide}; --narrow: ${narrow}` };
  return element("div", {}, element("div", { className: "question", dir: "auto" }, text), element("div", grid, ...buttons));
}

function drawSteps(part, deck, item, asking) {
  const names = item ? deck.asked(item, asking) : [];
  const open = item && deck.firstOpen(item, asking);
  const steps = names.map((name) => [deck.questions.get(name), item.answers.get(name)]);
  part("asking").hidden = names.length < 2;
  const state = steps.map(([question, mine]) => [question.name, labelOf(question, mine?.label), mine?.flagged, !mine?.note]);
  redraw(part("steps"), state, () =>
    steps.map(([question, mine]) =>
      element(
        "button",
        { value: question.name, disabled: !mine && question.name !== open },
        element("bdi", {}, question.title),
        mine && chip(question, mine.label),
        mine?.note && "✎",
        mine?.flagged && "⚑",
      ),
    ),
  );
  for (const step of part("steps").children) {
    const isCurrent = step.value === asking;
    if (isCurrent && step.ariaCurrent !== "step") part("steps").scrollLeft = step.offsetLeft - part("steps").clientWidth / 2;
    step.ariaCurrent = isCurrent ? "step" : null;
  }
}

export function answerChips(deck, item, skipped) {
  const chips = [...item.answers].map(([name, { label }]) => chip(deck.questions.get(name), label));
  return item.skip_note === null ? chips : [...chips, skipped];
}

export function drawControls(part, deck, asking, draft, isSeen) {
  const item = deck.current;
  const names = item ? deck.asked(item, asking) : [];
  const questions = item ? names.map((name) => deck.questions.get(name)) : deck.inUse.slice(0, 1);
  const mine = item?.answers.get(asking);
  part("item").hidden = !item;
  part("finished").hidden = Boolean(item);
  drawChoices(part, questions, item ? deck.questions.get(asking) : questions[0], mine?.label, item && isSeen);
  drawSteps(part, deck, item, asking);
  part("note").disabled = part("flag").disabled = !item;
  part("flag").setAttribute("aria-pressed", Boolean(draft?.flagged));
  part("back").disabled = !deck.previous && deck.progress?.done === 0 && names.indexOf(asking) < 1;
  part("skip").disabled = !item;
  part("skip").hidden = deck.place !== null || Boolean(mine);
  part("forward").hidden = !part("skip").hidden;

  let context = [];
  if (item && isAnswered(item, asking)) context = ["Revising. This one: ", ...answerChips(deck, item, "skipped")];
  else if (deck.previous) context = ["Last: ", ...answerChips(deck, deck.previous, "skipped")];
  part("context").replaceChildren(...context);
}

export function drawGuidelines(part, deck, question) {
  const { inUse } = deck;
  const offered = inUse.includes(question) ? inUse : [...inUse, question];
  const chooser = part("guidelines-of");
  redraw(chooser, offered.map(({ name }) => name), () => offered.map(({ name, title }) => element("option", { value: name }, title)));
  Object.assign(chooser, { value: question.name, hidden: offered.length < 2 });
  const { html, version, examples } = question.guidelines;
  if (part("guidelines").drawn !== html) Object.assign(part("guidelines"), { drawn: html, innerHTML: html, scrollTop: 0 });
  part("practise").hidden = !examples.length;
  part("version").textContent = `v${version}`;
}

export function drawProgress(part, { progress }, secondsEach) {
  if (!progress) return;
  const { done, left, skipped } = progress;
  Object.assign(part("bar"), { max: Math.max(1, done + left + skipped), value: done });
  const figures = [`${done.toLocaleString("en")} labelled`, `${left.toLocaleString("en")} left`];
  if (left && secondsEach) figures.push(duration(left * secondsEach));
  part("progress").textContent = figures.join(" · ");
  part("skipped").hidden = !skipped;
  part("skipped").textContent = `Return to ${skipped.toLocaleString("en")} skipped`;
}

// `unsent` says why the note or flag on screen is not on its way yet.
export function drawSaving(part, { waiting, refused, failure }, unsent) {
  const unsaved = failure ? waiting.length + refused.length : refused.length;
  const state = unsaved ? "failing" : waiting.length ? "saving" : unsent || "saved";
  const words = {
    failing: `⚠ ${unsaved} not saved`,
    saving: "Saving…",
    typing: "Enter saves the note",
    unanswered: "Label or skip to save",
    saved: "✓ Saved",
  }[state];
  Object.assign(part("saving"), { className: state, textContent: words });
  const kept = waiting.every((entry) => entry.stored)
    ? "Your labels are kept in this browser and sent as soon as they can be."
    : "This browser cannot store them: keep the tab open until they are saved.";
  part("trouble").hidden = !unsaved;
  part("trouble").textContent = failure ? `${failure} ${kept}` : (refused[0]?.why ?? "");
}

export function drawFinished(part, { exhausted, failure, refused, progress, outbox }) {
  const done = exhausted && !failure && progress && !outbox.waiting.length;
  let [title, words] = ["Fetching items…", failure ? `${failure} Trying again.` : ""];
  if (refused) {
    [title, words] = ["You cannot label here now", failure];
  } else if (done && progress.left) {
    title = "The rest are with others";
    words = `${counted(progress.left, "item")} may still need a label, but others have them open. What they leave comes to you within a quarter of an hour.`;
  } else if (done) {
    title = progress.skipped ? "Only skipped items are left" : progress.in_sample ? "You have finished the sample" : "Nothing left to label";
    words = progress.done
      ? `You labelled ${counted(progress.done, "item")}. Go back, or open My labels, to revise any of them.`
      : "No item needs your label.";
    if (progress.awaiting) {
      words += ` Next, someone else must label ${progress.awaiting.toLocaleString("en")} of them, under their own name.`;
    }
  }
  part("finished-title").textContent = title;
  part("finished-words").textContent = words;
  part("finished-actions").hidden = !done;
  part("discuss").hidden = !progress?.has_disputes;
}

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 1) return "under a minute";
  return minutes < 100 ? `about ${minutes} min` : `about ${Math.round(minutes / 60).toLocaleString("en")} h`;
}

// What to tell the person when their label did not simply count.
export function describeReceipt(effect, item, standing, about) {
  const opening = item && (item.prompt.length > 60 ? `${item.prompt.slice(0, 60)}…` : item.prompt);
  const which = (item ? `“${opening}”` : "An earlier item") + (about ? ` (${about})` : "");
  return {
    stale: `${which}: you labelled it ${standing ? `${standing.text} ` : ""}in another tab, and that stands. To change it, go back and choose again.`,
    extra: `${which} had all its labels already. Yours is kept as an extra, and changes no gold.`,
    overruled: `${which} has been decided on. Your label is kept, and the decision stands; reopen the item to change it.`,
    gone: `${which} has been removed from the study, so your work on it could not be kept.`,
  }[effect];
}

// What to tell the person when an owner has changed the questions.
export function describeChanges(before, now) {
  if (!before?.size) return "";
  const news = [...now.values()].map(({ name, title, retired, guidelines }) => {
    const was = before.get(name);
    if (retired !== (was?.retired ?? true)) return `${title} is ${retired ? "no longer asked" : "asked too, from the next item"}.`;
    const which = now.size > 1 ? ` for ${title}` : "";
    return !retired && guidelines.version !== was.guidelines.version && `The guidelines${which} have changed. Please read them again.`;
  });
  return news.filter(Boolean).join(" ");
}
