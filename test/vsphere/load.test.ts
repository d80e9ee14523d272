/** Many classes, long lists, and a vCenter that hangs in part. */
import { describe, expect, it, vi } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import type { CloudReply } from "../../src/conformance/harness.js";
import type { Rig } from "../../src/conformance/rig.js";
import { MAX_PAGES } from "../../src/kit/paging.js";
import { MIB } from "../../src/support/units.js";
import { methodOf, onRig, type VsphereHarness } from "./harness.js";
import { TAGS } from "./server.js";

const CONTINUE = "ContinueRetrievePropertiesEx";
const CANCEL = "CancelRetrievePropertiesEx";
const SOON = { timeout: 30_000 };

function sent({ proxy }: Rig, method: string) {
  return proxy.exchanges.filter(({ request }) => methodOf(request) === method);
}

function isFolderRead({ body }: { body: string }) {
  return body.includes("childEntity") && body.includes("config.uuid");
}

/** Makes a list's first page lead to pages without end. */
function pageForEver({ proxy }: Rig, onPage = () => {}) {
  const body = `<Envelope><Body><${CONTINUE}Response><returnval><token>more</token></returnval></${CONTINUE}Response></Body></Envelope>`;
  proxy.intercept(async (request, pass) => {
    if (methodOf(request) === CONTINUE) {
      onPage();
      return { status: 200, headers: {}, body };
    }
    const answer = await pass();
    if (!isFolderRead(request)) return answer;
    return { ...answer, body: String(answer.body).replace("<returnval>", "<returnval><token>more</token>") };
  });
}

describe.concurrent("the lists of several classes", () => {
  const listOf = ({ calls, harness }: Rig<VsphereHarness>, name: string, spec = {}) =>
    calls.list({ machineClass: { ...harness.classWith(spec), name } });
  const readings = ({ proxy }: Rig) => proxy.exchanges.filter(({ request }) => isFolderRead(request)).length;

  it(
    "cost what one does, and each gives its own region's IDs",
    onRig(async (rig) => {
      const { vms } = await rig.harness.server.control("plant", { names: ["old"], attributes: TAGS });
      rig.spare(vms);
      await listOf(rig, "first");
      const requests = rig.record();
      for (let count = 0; count < 9; count++) {
        const listed = await listOf(rig, `pool-${count}`, { region: `r${count}`, memory: 1024 + count });
        expect(listed).toMatchObject([{ providerId: `vsphere://r${count}/${vms[0].uuid}` }]);
      }
      expect(requests("read")).toEqual([]);
    }),
  );

  it(
    "share nothing across folders, roles or namespaces, or across a write",
    onRig(async (rig) => {
      await rig.machine("node");
      expect(await listOf(rig, "a")).toHaveLength(1);
      expect(await listOf(rig, "b", { folder: "other" })).toEqual([]);
      expect(await listOf(rig, "c", { tags: { ...TAGS, "mcm.gardener.cloud/role": "other" } })).toEqual([]);
      expect(await rig.calls.list({ machineClass: { ...rig.harness.machineClass, namespace: "other" } })).toEqual([]);
      await rig.calls.delete("node");
      expect(await listOf(rig, "d")).toEqual([]);
      expect(readings(rig)).toBe(5);
    }),
  );
});

describe.concurrent("paging", () => {
  it(
    "without end fails at the limit",
    onRig(async (rig) => {
      pageForEver(rig);
      expect((await outcomeOf(rig.calls.list())).message).toContain(`limit of ${MAX_PAGES} pages`);
      expect(sent(rig, CONTINUE)).toHaveLength(MAX_PAGES - 1);
      rig.proxy.intercept(undefined);
    }),
  );

  it(
    "ends with its last caller",
    onRig(async (rig) => {
      const caller = new AbortController();
      pageForEver(rig, () => caller.abort());
      expect(await outcomeOf(rig.calls.list({ signal: caller.signal }))).toMatchObject({ code: "Canceled" });
      await vi.waitFor(() => expect(sent(rig, CANCEL)).toHaveLength(1), SOON);
      expect(sent(rig, CONTINUE).length).toBeLessThan(MAX_PAGES - 1);
      rig.proxy.intercept(undefined);
    }),
  );

  it(
    "that fails reads no further, and has vCenter drop the rest",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const { vms } = await control("plant", { names: ["one", "two", "three", "four"] });
      rig.spare(vms);
      await control("knobs", { knobs: { forbidden: vms.map(({ id }) => id), pageSize: 2 } });
      rig.proxy.intercept((request, pass) => {
        if (isFolderRead(request)) rig.proxy.exchanges.length = 0;
        return pass();
      });
      expect(await outcomeOf(rig.calls.list())).toMatchObject({ code: "PermissionDenied" });
      await vi.waitFor(() => expect(sent(rig, CANCEL)).toMatchObject([{ cloudStatus: 200 }]), SOON);
      expect(sent(rig, CONTINUE).length).toBeLessThan(2);
      await control("knobs", { knobs: {} });
    }),
  );
});

it.for(["PlaceVm", "CloneVM_Task"])("a status and a list wait for none of 20 creates that hang in %s", (method) =>
  onRig(async (rig) => {
    const { providerID } = await rig.machine("node");
    let end = () => {};
    const hang = new Promise<void>((resolve) => {
      end = resolve;
    });
    rig.proxy.intercept((request, pass) => (methodOf(request) === method ? hang.then(pass) : pass()));
    const creates = Array.from({ length: 20 }, () => rig.calls.create(rig.calls.newName()));
    try {
      await vi.waitFor(() => expect(sent(rig, method)).toHaveLength(1 + 16), SOON);
      expect(await rig.calls.status("node", { providerID })).toMatchObject({ providerId: providerID });
      expect(await rig.calls.list()).toMatchObject([{ name: "node" }]);
    } finally {
      end();
      await Promise.all(creates);
    }
  })(),
);

it.for<[string, () => CloudReply, number]>([
  ["a rate limit", () => ({ status: 429, headers: {}, body: "slow down" }), 5],
  ["a redirect (HTTP 302)", () => ({ status: 302, headers: { location: "/ui" }, body: "" }), 1],
  ["too large", () => ({ status: 200, headers: {}, body: Buffer.alloc(65 * MIB) }), 1],
])("a list names an answer that is %s", ([cause, reply, attempts]) =>
  onRig(async (rig) => {
    await rig.calls.list();
    const requests = rig.record();
    rig.proxy.intercept(async () => reply());
    expect((await outcomeOf(rig.calls.list())).message).toContain(cause);
    expect(requests("read")).toHaveLength(attempts);
    rig.proxy.intercept(undefined);
  })(),
);
