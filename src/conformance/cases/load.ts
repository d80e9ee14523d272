import { setTimeout as delay } from "node:timers/promises";
import { expect, vi } from "vitest";
import { MINUTE } from "../../support/clock.js";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import { errorPage } from "../faults.js";
import { gate } from "../gate.js";
import type { Rig } from "../rig.js";

const WAVE = 8;

function times<T>(count: number, work: () => Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, work));
}

export const loadCases: Case[] = [
  {
    title: "concurrent calls on a new driver log in once",
    needs: ["logins"],
    async run(rig: Rig): Promise<void> {
      const requests = rig.record();
      await Promise.all([times(5, () => rig.calls.list()), times(5, () => rig.calls.delete(rig.calls.newName()))]);
      expect(requests("login")).toHaveLength(1);
    },
  },
  {
    title: "an expired login is renewed once, and no call notices",
    needs: ["logins", "expireLogins"],
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      const { name, providerID } = await rig.machine();
      await rig.member("expireLogins")();
      const requests = rig.record();
      for (const listed of await times(10, () => rig.calls.list())) {
        expect(listed).toEqual([{ name, providerId: providerID, leftover: false }]);
      }
      expect(requests("login")).toHaveLength(1);
    },
  },
  {
    title: "a rejected login is tried once a minute, however many calls come",
    needs: ["logins", "wrongCredentials"],
    async run(rig: Rig): Promise<void> {
      const machineClass = rig.member("wrongCredentials");
      const requests = rig.record();
      for (const logins of [1, 2]) {
        for (let call = 0; call < 20; call++) {
          expect(await outcomeOf(rig.calls.list({ machineClass }))).toMatchObject({ code: "Unauthenticated" });
        }
        expect(requests("login")).toHaveLength(logins);
        rig.clock.advance(MINUTE);
      }
    },
  },
  {
    title: "concurrent creates share their look-ups and polls",
    needs: ["sharedPolls"],
    async run(rig: Rig): Promise<void> {
      const alone = rig.record();
      await rig.machine();
      const readsAlone = alone("read").length;

      await rig.restart();
      const together = rig.record();
      const names = Array.from({ length: WAVE }, () => rig.calls.newName());
      const created = await Promise.all(names.map((name) => rig.calls.create(name)));
      expect(together("read").length / WAVE, "reads for each machine").toBeLessThan(0.7 * readsAlone);

      const servers = (await rig.resources()).filter((one) => rig.isServer(one) && one.finished);
      expect(servers).toHaveLength(WAVE + 1);
      for (const { nodeName: machine, providerId: providerID } of created) {
        expect(servers).toContainEqual(expect.objectContaining({ machine, providerID }));
      }
    },
  },
  {
    title: "ten classes that are listed in turn share one reading",
    needs: ["sharedLists"],
    async run(rig: Rig): Promise<void> {
      await rig.machine();
      const alone = rig.record();
      await rig.calls.list();
      const readsAlone = alone("read").length;

      rig.clock.advance(MINUTE);
      const inTurn = rig.record();
      for (let index = 0; index < 10; index++) {
        await rig.calls.list({ machineClass: { ...rig.harness.machineClass, name: `pool-${index}` } });
      }
      expect(inTurn("read").length).toBeLessThanOrEqual(readsAlone);
    },
  },
  {
    title: "a list stops reading when its caller cancels",
    async run(rig: Rig): Promise<void> {
      await rig.calls.list();
      const caller = new AbortController();
      const answers = gate();
      rig.proxy.intercept(async () => {
        caller.abort();
        await answers.promise;
        return errorPage(503);
      });
      const requests = rig.record();
      await expect(rig.calls.list({ signal: caller.signal, repeat: false })).rejects.toBeDefined();
      await vi.waitFor(
        () => expect(rig.driver.logs.join()).toMatch(/"operation":"list_machine".*"code":"Canceled"/),
        MINUTE,
      );
      await delay(200);
      const sent = requests().length;
      answers.open();
      await delay(200);
      await rig.letCloudFinish();
      expect(requests()).toHaveLength(sent);
    },
  },
  {
    title: "connections are used again",
    async run(rig: Rig): Promise<void> {
      for (let count = 0; count < 3; count++) await rig.calls.list();
      const warm = rig.proxy.connections;
      for (let count = 0; count < 6; count++) await rig.calls.list();
      expect(rig.proxy.connections - warm).toBeLessThan(3);
    },
  },
  {
    title: "the requests in flight to each service are bounded, however many calls come",
    async run(rig: Rig): Promise<void> {
      await rig.calls.list();
      const inFlight = new Map<string, number>();
      let peak = 0;
      rig.proxy.intercept(async ({ url }) => {
        const service = `${url.origin}/${url.pathname.split("/")[1]}`;
        const count = (step: number): Map<string, number> => inFlight.set(service, (inFlight.get(service) ?? 0) + step);
        peak = Math.max(peak, ...count(1).values());
        await delay(100);
        count(-1);
        return errorPage(400);
      });
      await times(50, () => rig.calls.delete(rig.calls.newName(), { repeat: false }).catch(() => undefined));
      expect(peak).toBeGreaterThan(0);
      expect(peak).toBeLessThanOrEqual(16);
    },
  },
];
