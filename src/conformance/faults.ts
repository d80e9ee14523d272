/** Faults that several cases inject. */
import { expect } from "vitest";
import { outcomeOf } from "./calls.js";
import type { CloudReply, CloudRequest } from "./harness.js";
import { cut } from "./proxy.js";
import type { Rig } from "./rig.js";

/** What a load balancer answers in the cloud's place. */
export function errorPage(status: number, headers: Record<string, string> = {}): CloudReply {
  return { status, headers: { "content-type": "text/html", ...headers }, body: `<html><h1>${status}</h1></html>` };
}

/** Equal for two requests with the same method, URL and body. */
export function keyOf({ method, url, body }: CloudRequest): string {
  return `${method} ${url} ${body}`;
}

/**
 * Creates a Machine, kills the driver when the cloud has taken the nth write, and starts another.
 * Returns that write, or undefined if the create succeeded with fewer.
 */
export async function killAfterWrite(rig: Rig, name: string, nth: number): Promise<string | undefined> {
  let writes = 0;
  let fatal: string | undefined;
  rig.proxy.intercept(async (request, pass) => {
    if (fatal) cut();
    if (!rig.isWrite(request) || ++writes !== nth) return pass();
    // From here on nothing else gets through, so that this write is the last.
    fatal = `${request.method} ${request.url.pathname}`;
    await pass().finally(() => void rig.driver.kill());
    return cut();
  });

  let outcome = await outcomeOf(rig.calls.create(name, { repeat: false }));
  for (let count = 0; !fatal && outcome.code === "Unavailable" && count < 40; count++) {
    await rig.clock.sleep(1000);
    outcome = await outcomeOf(rig.calls.create(name, { repeat: false }));
  }
  if (fatal) await rig.restart();
  else expect(outcome).toMatchObject({ code: "OK" });
  rig.proxy.intercept(undefined);
  return fatal;
}

/** For each write of a create in turn: a new Machine, a kill after that write, and then `recover`. */
export async function afterEachKill(rig: Rig, recover: (name: string, moment: string) => Promise<void>): Promise<void> {
  for (let nth = 1; ; nth++) {
    const name = rig.calls.newName();
    const write = await killAfterWrite(rig, name, nth);
    if (!write) return void expect(nth, "a create that made no write").toBeGreaterThan(1);
    await recover(name, `killed after write ${nth}, ${write}`);
  }
}
