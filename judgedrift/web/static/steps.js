// Moving through the steps of an agent's run, on the card and on the pages.

import { isDialogOpen, isTyping, keyName } from "./keys.js";

const stepsIn = (pane) => [...pane.querySelectorAll(".jd-step")];
const isOwn = (step) => step.classList.contains("own");
const topIn = (pane, step) => step.getBoundingClientRect().top - pane.getBoundingClientRect().top;

// The step that was chosen last, unless it has been scrolled out of view.
export function currentStep(pane) {
  const step = pane.querySelector(".jd-step[aria-current]");
  const top = step && topIn(pane, step);
  return step && top < pane.clientHeight && top + step.offsetHeight > 0 ? step : null;
}

export const firstInView = (pane) => stepsIn(pane).find((step) => topIn(pane, step) + step.offsetHeight > 8);

export function chooseStep(pane, step, scrolls = true) {
  if (!step) return;
  pane.querySelector(".jd-step[aria-current]")?.removeAttribute("aria-current");
  step.setAttribute("aria-current", "step");
  if (scrolls) pane.scrollTop += topIn(pane, step) - pane.clientHeight / 5;
}

// To the model's next step, or with -1 to the one before.
export function moveStep(pane, direction) {
  const steps = stepsIn(pane);
  const current = currentStep(pane);
  const at = steps.indexOf(current ?? firstInView(pane));
  const ahead = direction > 0 ? steps.slice(current ? at + 1 : at) : steps.slice(0, at).reverse();
  chooseStep(pane, ahead.find(isOwn) ?? current);
}

// Opens the results that come next after the current step, or folds them again.
export function toggleResults(pane) {
  const steps = stepsIn(pane);
  const start = currentStep(pane) ?? firstInView(pane);
  const rest = steps.slice(steps.indexOf(start));
  const first = rest.findIndex((step) => !isOwn(step));
  const end = rest.findIndex((step, at) => at > first && isOwn(step));
  const results = rest.slice(first, end < 0 ? undefined : end).flatMap((step) => [...step.querySelectorAll("details")]);
  const opens = results.some((result) => !result.open);
  for (const result of results) result.open = opens;
  chooseStep(pane, start);
}

export const STEP_KEYS = { j: (pane) => moveStep(pane, 1), k: (pane) => moveStep(pane, -1), o: toggleResults };

// As a component, it gives a page's run these keys, and follows the links in notes.
export default function ({ data: { taken }, parentElement: root }) {
  root.taken = taken;
  if (root.isWatching) return;
  root.isWatching = true;
  const stop = new AbortController();
  const on = (type, listener) => {
    const heard = (event) => {
      const pane = document.querySelector(".jd-answered:has(.jd-step)");
      if (!root.isConnected) stop.abort();
      else if (pane) listener(event, pane);
    };
    addEventListener(type, heard, { signal: stop.signal });
  };
  on("keydown", (event, pane) => {
    const name = keyName(event, []);
    if (Object.hasOwn(STEP_KEYS, name) && !root.taken.includes(name) && !isTyping(event) && !isDialogOpen()) STEP_KEYS[name](pane);
  });
  on("click", ({ target }, pane) => {
    const link = target.closest(".jd-step-link");
    chooseStep(pane, link ? stepsIn(pane)[link.value - 1] : target.closest(".jd-step"), Boolean(link));
    if (link) pane.scrollIntoView({ block: "nearest" });
  });
}
