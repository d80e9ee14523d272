/**
 * Decides which Kubernetes Events report a class's capacity hold, and when. docs/capacity.md has the rules for users.
 */
import { amountOf, countByKind, describeCounts } from "../kit/parts.js";
import { MINUTE } from "../support/clock.js";
import { formatDuration } from "../support/duration.js";
import { counted } from "../support/plural.js";
import { formatGiB } from "../support/units.js";
import { RETRY_NOW } from "./admission.js";
import type { Event } from "./generated/mcm/driver/v1/events.js";
import type { CapacityHold } from "./hold.js";
import type { HoldStatus } from "./hold-status.js";
import { UNSEEN_MS } from "./sightings.js";
import { lackOf } from "./wording.js";

/**
 * client-go's recorder lets 25 Events through for one object, then one every 5 minutes, and drops the rest. The driver
 * keeps its own budget of Events, a little lower because the two do not count time in step.
 */
const BURST = 20;
const REFILL_MS = 5 * MINUTE;
/**
 * The gap between reminders of a long hold grows to at least this, so that the budget refills faster than it is used.
 */
const SLOW_REMINDER_MS = 10 * MINUTE;
/** The API server deletes an Event after an hour, and a class on hold must always have one. */
const LATEST_REMINDER_MS = 55 * MINUTE;

interface Story {
  /** When the budget of Events will be full again. Each Event moves this time on by REFILL_MS. */
  refilledAt: number;
  /** The time of the latest Event, and the status that it reported. Undefined after a HoldEnded Event. */
  told?: { at: number; status: HoldStatus } | undefined;
}

/**
 * Makes Events by comparing a hold's current status with the one last reported. Nothing is queued: an Event that the
 * budget does not allow yet is made by a later call.
 */
export class HoldEvents {
  readonly #hold: CapacityHold;
  readonly #stories = new Map<string, Story>();

  constructor(hold: CapacityHold) {
    this.#hold = hold;
  }

  /** Returns the Events that are due for a class, and counts them as reported. `name` is "namespace/name". */
  take(name: string, now: number): Event[] {
    const story = this.#stories.get(name) ?? { refilledAt: now };
    const status = this.#hold.statusOf(name, now);
    const events = [...this.#end(name, story, status, now), ...(status ? report(story, status, now) : [])];
    for (const [other, { refilledAt }] of this.#stories) {
      if (refilledAt < now - UNSEEN_MS) this.#stories.delete(other);
    }
    if (story.told || story.refilledAt > now) this.#stories.set(name, story);
    else this.#stories.delete(name);
    return events;
  }

  /** Returns HoldEnded if the reported hold is over, even if a new hold has begun since the last call. */
  #end(name: string, story: Story, status: HoldStatus | undefined, now: number): Event[] {
    const { told } = story;
    if (!told) return [];
    const hadRoom = this.#hold.hasSucceededSince(name, told.at);
    if (status && !(hadRoom && status.beganAt > told.status.beganAt)) return [];
    story.told = undefined;
    const cause = hadRoom ? "a create has succeeded" : "no Machine waits any more";
    const message = `The hold has ended after ${formatDuration(now - told.status.beganAt)}: ${cause}.`;
    return [spend(story, now, { type: "Normal", reason: "HoldEnded", message })];
  }
}

function report(story: Story, status: HoldStatus, now: number): Event[] {
  // The last Event of the budget is always saved for HoldEnded.
  if (story.refilledAt - now > (BURST - 2) * REFILL_MS) return [];
  // A hold that is known only from a Machine's status began under an earlier driver process, so it gets no HoldBegun.
  if (!story.told && !status.reason) story.told = { at: now, status };
  const { told } = story;
  const hasNews = !told || (status.reason && !told.status.reason) || now >= told.at + reminderMs(status, told.at);
  if (!hasNews) return [];
  story.told = { at: now, status };
  const [reason, opening] = told ? ["StillHeld", stillHeld(status, now)] : ["HoldBegun", begun(status)];
  const message = [opening, nextAttempt(status, now), status.reason && `The latest refusal: ${status.reason}`];
  return [spend(story, now, { type: "Warning", reason, message: message.filter(Boolean).join(" ") })];
}

/** The time until the next reminder: one retry period. If that is short, the gaps double as the hold goes on. */
function reminderMs({ periodMs, beganAt }: HoldStatus, toldAt: number): number {
  const least = Math.min(Math.max(toldAt - beganAt, MINUTE), SLOW_REMINDER_MS);
  return Math.min(Math.max(periodMs, least), LATEST_REMINDER_MS);
}

function spend(story: Story, now: number, event: Event): Event {
  story.refilledAt = Math.max(story.refilledAt, now) + REFILL_MS;
  return event;
}

function begun({ lacks }: HoldStatus): string {
  return `The cloud takes no more Machines of this class${lacksInBrackets(lacks)}, so they wait.`;
}

function stillHeld({ waiting, beganAt, lacks, kept, released }: HoldStatus, now: number): string {
  const gib = amountOf(kept, "storage");
  return [
    `Held for ${formatDuration(now - beganAt)}${lacksInBrackets(lacks)}.`,
    `Waiting: ${counted(waiting, "Machine")}.`,
    `Kept: ${describeCounts(countByKind(kept)) || "nothing"}${gib > 0 ? `, ${formatGiB(gib)} GiB` : ""}.`,
    `Released to others: ${counted(released, "part")}.`,
  ].join(" ");
}

function nextAttempt({ nextAttemptAt }: HoldStatus, now: number): string {
  if (nextAttemptAt <= now) return "The next attempt is due.";
  const time = new Date(nextAttemptAt).toISOString().replace(/\.\d+/, "");
  return `The next attempt is at ${time}, or when the class's annotation ${RETRY_NOW} changes.`;
}

function lacksInBrackets(lacks: HoldStatus["lacks"]): string {
  return lacks.length > 0 ? ` (${lacks.map(lackOf).join(", ")})` : "";
}
