// Draws the card from the state of its deck.

import { caption, chip, counted, element, folded, plainText } from "./dom.js";

export function drawItem(part, item, asMarkdown) {
  const turns = item.turns.flatMap(({ role, content }) =>
    role === "system" ? [folded("System prompt", content)] : [caption(role), plainText(content)],
  );
  part("prompt").replaceChildren(...turns, caption("Prompt"), plainText(item.prompt));
  // The server's rendering escapes all of the response's own HTML.
  const answer = asMarkdown
    ? element("div", { className: "jd-markdown", innerHTML: item.html })
    : plainText(item.response);
  part("response").replaceChildren(
    ...(item.reasoning ? [folded("Reasoning", item.reasoning)] : []),
    answer,
    ...(item.cut_off ? [element("p", { className: "jd-muted" }, "[The response was cut off here.]")] : []),
  );
  part("response").scrollTop = 0;
  // A conversation opens at its last prompt, which is the one that was answered.
  const lastPrompt = part("prompt").children[turns.length];
  part("prompt").scrollTop = turns.length ? lastPrompt.offsetTop - 8 : 0;
  drawMoreBelow(part);
}

export function drawMoreBelow(part) {
  const { scrollHeight, scrollTop, clientHeight } = part("response");
  part("more").hidden = scrollHeight - scrollTop - clientHeight < 24;
}

export function drawControls(part, deck, labels, draft) {
  const item = deck.current;
  part("item").hidden = !item;
  part("finished").hidden = Boolean(item);
  part("choices").querySelectorAll("button").forEach((button) => {
    button.disabled = !item;
    button.setAttribute("aria-pressed", button.value === item?.mine?.label);
  });
  part("note").disabled = part("flag").disabled = !item;
  part("flag").setAttribute("aria-pressed", Boolean(draft?.flagged));
  part("back").disabled = !deck.previous && deck.progress?.done === 0;
  part("skip").disabled = !item;
  part("skip").hidden = deck.place !== null;
  part("forward").hidden = deck.place === null;

  const describe = (words, { mine }) => {
    const label = labels.find(({ value }) => value === mine?.label);
    return [words, label ? chip(label) : "skipped"];
  };
  let context = [];
  if (item?.mine || (item && item.skip_note !== null)) context = describe("Revising. This one: ", item);
  else if (deck.previous) context = describe("Last: ", deck.previous);
  part("context").replaceChildren(...context);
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
}

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 1) return "under a minute";
  return minutes < 100 ? `about ${minutes} min` : `about ${Math.round(minutes / 60).toLocaleString("en")} h`;
}

// What to tell the person when their label did not simply count.
export function describeReceipt(effect, item, standing) {
  const opening = item && (item.prompt.length > 60 ? `${item.prompt.slice(0, 60)}…` : item.prompt);
  const which = item ? `“${opening}”` : "An earlier item";
  return {
    stale: `${which}: you labelled it ${standing?.text} in another tab, and that stands. To change it, go back and choose again.`,
    extra: `${which} had all its labels already. Yours is kept as an extra, and changes no gold.`,
    overruled: `${which} has been decided on. Your label is kept, and the decision stands; reopen the item to change it.`,
    gone: `${which} has been removed from the study, so your work on it could not be kept.`,
  }[effect];
}
