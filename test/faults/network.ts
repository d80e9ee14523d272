/** The way from a driver to the simulator, without sockets, and all that can go wrong on it. */

import type { CloudReply, CloudRequest } from "../../src/conformance/harness.js";
import { SECOND } from "../../src/support/clock.js";
import { type HttpResponse, TransportError, type WireRequest } from "../../src/support/http/types.js";
import { LATE_WRITE_MS } from "../../src/support/poll.js";
import type { Mishap } from "./schedule.js";
import type { World } from "./world.js";

const SLOW_MS = 20 * SECOND;

/** The driver process that sends a request. */
export interface Sender {
  label: string;
  /** Set once the process is dead. */
  diedAt?: number;
  /** Never ends once the process is dead. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  kill(): void;
}

export class Network {
  readonly #world: World;
  #armed: (Mishap & { skip: number; times: number })[] = [];

  constructor(world: World) {
    this.#world = world;
  }

  arm(fault: Mishap) {
    this.#armed.push({ ...fault, skip: fault.skip ?? 0, times: fault.times ?? 1 });
  }

  disarm() {
    this.#armed = [];
  }

  async exchange(sender: Sender, wire: WireRequest, signal?: AbortSignal): Promise<HttpResponse> {
    const { backend, clock, harness, journal, judge } = this.#world;
    await sender.sleep(5 + Math.floor(Math.random() * 40), signal);
    const request = { ...wire, body: wire.body?.toString() ?? "" };
    const purpose = backend.classify(request);
    const label = `  ${sender.label} ${wire.method} ${wire.url.pathname}${wire.url.search}`;
    const deliver = () => this.#deliver(wire, label, purpose === "write");
    const fault = this.#takeMishap(purpose);
    if (!fault) return purpose === "read" ? this.#perhapsOmitting(wire, label, await deliver()) : deliver();

    journal.count(`fault ${fault.kind}`);
    journal.note(`${label} FAULT ${fault.kind}`);
    switch (fault.kind) {
      case "refused":
        throw new TransportError("unsent", wire, "the connection was refused");
      case "429":
        return page(429, { "retry-after": "2" });
      case "proxy404":
        return page(404);
      case "echo":
        return fromReply(backend.refusal(request, echoOf(request), "req-echo"));
      case "expired":
        await clock.stoppedFor(Promise.resolve(harness.expireLogins?.()));
        return deliver();
      case "slow": {
        const answer = await deliver();
        await sender.sleep(SLOW_MS, signal);
        return answer;
      }
    }

    const { kind, landsMs } = fault;
    const hidden = landsMs === 0 ? await deliver() : undefined;
    if (landsMs && purpose === "write") {
      journal.count("late write");
      // It hung, its driver died, and it lands after the next driver has stopped looking for it.
      const isOverdue = () => clock.now() - (sender.diedAt ?? clock.now()) > LATE_WRITE_MS;
      const land = () => (isOverdue() ? judge.overdueWrite(deliver, request.body) : deliver());
      journal.spawn(judge.underWay("write", clock.sleep((kind === "hung" ? wire.timeoutMs : 0) + landsMs).then(land)));
    }
    if (kind === "restart") sender.kill();
    await sender.sleep(kind === "hung" ? wire.timeoutMs : 0, signal);
    if (kind === "html") return page(200);
    if (kind === "truncated" && hidden) return { ...hidden, text: hidden.text.slice(0, hidden.text.length / 2) };
    if (/^\d+$/.test(kind)) return page(Number(kind));
    throw new TransportError("lost", wire, "the connection broke before the answer");
  }

  #perhapsOmitting({ url }: WireRequest, label: string, answer: HttpResponse): HttpResponse {
    const { harness, journal, judge } = this.#world;
    const isArmed = answer.status === 200 && this.#armed.some(({ on, times }) => on === "list" && times > 0);
    const shorter = isArmed && harness.mischief.omitOne(url, answer.text);
    if (!shorter || !this.#takeMishap("list")) return answer;
    journal.count("fault omit");
    journal.note(`${label} FAULT omits ${shorter.id}`);
    judge.omitted(shorter.id);
    return { ...answer, text: shorter.text };
  }

  #takeMishap(purpose: Mishap["on"]): Mishap | undefined {
    const due = this.#armed.filter((fault) => fault.on === purpose && fault.skip-- <= 0);
    const fault = due.find(({ times }) => times > 0);
    if (fault) fault.times--;
    return fault;
  }

  async #deliver({ url, method, headers, body }: WireRequest, label: string, isWrite: boolean): Promise<HttpResponse> {
    const { clock, harness, journal, judge } = this.#world;
    const response = await clock.stoppedFor(harness.simulator.fetch(new Request(url, { method, headers, body })));
    const { status, statusText } = response;
    const text = await response.text();
    journal.count("cloud requests");
    journal.note(`${label} ${status}`);
    if (isWrite) await judge.look();
    return { status, statusText, headers: Object.fromEntries(response.headers), text };
  }
}

/** What a proxy in front of the cloud answers. */
function page(status: number, headers = {}): HttpResponse {
  const text = `<html><body><h1>${status} [proxy</h1></body></html>`;
  return { status, statusText: "", headers: { "content-type": "text/html", ...headers }, text };
}

/** Nova quotes a rejected value, user data included. This quotes the whole body. */
function echoOf({ body }: CloudRequest): string {
  return `Invalid input: ${body}`;
}

function fromReply({ status, statusText = "", headers = {}, body = "" }: CloudReply): HttpResponse {
  const entries = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]);
  return { status, statusText, headers: Object.fromEntries(entries), text: body.toString() };
}
