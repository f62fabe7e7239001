// Labels and skips on their way to the server. Each is stored in the browser before it is sent,
// and stays there until the server has it. The server ignores one that it has seen.

import { call } from "./api.js";
import { lasting } from "./storage.js";

const RETRY_MS = 1000;
const outboxes = new Map();

// One per person and study, which outlives the card and goes on sending from any page.
export function outboxOf(caller) {
  const prefix = `outbox:${JSON.stringify([caller.study, caller.person])}:`;
  if (!outboxes.has(prefix)) outboxes.set(prefix, new Outbox(caller, prefix));
  return outboxes.get(prefix);
}

export function newOperation() {
  // crypto.randomUUID is missing on plain HTTP away from localhost.
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

class Outbox extends EventTarget {
  waiting = [];
  // Refused for good. They stay in storage, and are tried again at the next load.
  refused = [];
  // Replies that no card has read yet.
  receipts = [];
  failure = null;
  // A note that is still being typed. If this page ends first, the next one sends it.
  #held = null;
  #sending = false;
  #lastOrder = 0;

  constructor(caller, prefix) {
    super();
    Object.assign(this, { caller, prefix });
    addEventListener("beforeunload", (event) => {
      if ([...this.waiting, this.#held].some((entry) => entry && !entry.stored) || this.failure) event.preventDefault();
    });
    // One storage key an entry, so that two tabs never overwrite each other's.
    this.waiting = lasting.names(prefix).map(lasting.get).filter(Boolean);
    this.waiting.sort((one, other) => one.order - other.order);
    this.#lastOrder = this.waiting.at(-1)?.order ?? 0;
    this.#send();
  }

  add(route, body) {
    this.waiting.push(this.#store(route, body));
    this.#send();
  }

  hold(route, body) {
    this.#held = this.#store(route, body);
  }

  dropHeld() {
    if (this.#held) lasting.remove(this.prefix + this.#held.body.operation);
    this.#held = null;
  }

  #store(route, body) {
    this.#lastOrder = Math.max(Date.now(), this.#lastOrder + 1);
    const entry = { route, body, order: this.#lastOrder, stored: true };
    entry.stored = lasting.set(this.prefix + body.operation, entry);
    this.dropHeld();
    return entry;
  }

  get keys() {
    return this.waiting.map((entry) => entry.body.key);
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    // One at a time, since a revision must follow the label that it replaces.
    while (this.waiting.length) {
      const entry = this.waiting[0];
      try {
        const reply = await call(this.caller, entry.route, entry.body);
        lasting.remove(this.prefix + entry.body.operation);
        this.waiting.shift();
        this.failure = null;
        this.receipts.push({ sent: entry.body, ...reply });
      } catch (error) {
        if (error.status === 400) this.refused.push({ ...this.waiting.shift(), why: error.message });
        this.failure = error.status === 400 ? null : error.message;
      }
      this.dispatchEvent(new Event("change"));
      if (this.failure) await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
    this.#sending = false;
  }
}
