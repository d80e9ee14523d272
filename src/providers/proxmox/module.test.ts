import { describe, expect, it } from "vitest";
import { formatFault } from "../../kit/index.js";
import { proxmox } from "./entry.js";
import { machineTag } from "./ownership.js";
import { readCredentials } from "./secret.js";
import { basicsSchema } from "./spec.js";
import { candidateVmids } from "./vmids.js";

const proxmoxModule = await proxmox.load();

const TAGS = { "kubernetes.io-cluster-c": "1", "kubernetes.io-role-node": "1" };
const SPEC = { region: "r1", template: { id: 9000 }, cores: 2, memoryMiB: 4096, isoStorage: "iso", tags: TAGS };
const SECRET = {
  url: "https://pve1:8006",
  tokenID: "mcm@pve!driver",
  tokenSecret: "s3cret",
  userData: "#cloud-config",
};

const bytes = (secret: object) =>
  Object.fromEntries(Object.entries(secret).map(([key, text]) => [key, Buffer.from(text)]));

function faults(spec: object, secret: object = {}) {
  const input = {
    machineClass: { name: "", namespace: "" },
    spec: { ...SPEC, ...spec },
    secret: bytes({ ...SECRET, ...secret }),
  };
  return proxmoxModule.validate(input).map(formatFault);
}

describe("validation", () => {
  it("passes the smallest class", () => expect(faults({})).toEqual([]));

  it.each([
    [{ region: "eu/1" }, "region: must be"],
    [{ template: {} }, "template: must have exactly one of"],
    [{ template: { id: 9000, name: "x" } }, "template: must have exactly one of"],
    [{ cores: 1.5 }, "cores: must be a whole number"],
    [{ memoryMiB: undefined }, "memoryMiB: is required"],
    [{ memoryMib: 1 }, 'memoryMib: is not a known field (did you mean "memoryMiB"?)'],
    [{ clone: { full: false, storage: "ceph" } }, "clone.storage: needs full: true"],
    [{ networks: [{ bridge: "vmbr0,trunks=1" }] }, "networks[0].bridge: must be"],
    [{ networks: [{ bridge: "vmbr0", vlan: 4095 }] }, "networks[0].vlan: must be from 1 to 4094"],
    [{ cpuType: "host,flags=+x" }, "cpuType: must be"],
    [{ isoStorage: "../x" }, "isoStorage: must be"],
    [{ vmidRange: { start: 300, end: 200 } }, "vmidRange.end: must not be below start"],
    [{ providerIDFormat: "capmox" }, 'providerIDFormat: must be "vmid" or "uuid"'],
    [
      { tags: { "kubernetes.io-role-node": "1" } },
      "tags: must have exactly one key that starts with kubernetes.io-cluster-",
    ],
    [
      { tags: { ...TAGS, "kubernetes.io-role-x": "1" } },
      "tags: must have exactly one key that starts with kubernetes.io-role-",
    ],
    [
      { tags: { "kubernetes.io-cluster-a;b": "1", "kubernetes.io-role-node": "1" } },
      "tags.kubernetes.io-cluster-a;b: the key must be",
    ],
    [{ tags: { ...TAGS, note: "x".repeat(6000) } }, "tags: must be at most 6000 bytes"],
  ])("names the field of bad spec %#", (spec, message) => {
    expect(faults(spec)).toEqual([expect.stringContaining(`providerSpec.${message}`)]);
  });

  it.each([
    [{ url: "pve1:8006" }, "url: must be URLs"],
    [{ url: "https://root:s3cret@pve1" }, "url: must be URLs"],
    [{ url: "" }, "url: is required when the Secret has a login"],
    [{ tokenID: "driver" }, "tokenID: must be user@realm!token"],
    [{ tokenSecret: "" }, "tokenSecret: is required"],
    [{ tokenSecret: "s3cret\r\nX-Other: 1" }, "tokenSecret: must be the token's value alone"],
    [{ tokenID: "", tokenSecret: "" }, "tokenID: is required"],
    [{ username: "mcm@pve", password: "s3cret" }, "tokenID: cannot be combined"],
    [{ caCert: "/etc/pve/pve-root-ca.pem" }, "caCert: must be a PEM certificate"],
    [{ insecure: "yes" }, "insecure: must be true or false"],
    [{ userData: "" }, "userData: is required"],
  ])("names the key, and no value, of %j", (secret, message) => {
    expect(faults({}, secret)).toEqual([expect.stringContaining(`secret.${message}`)]);
    expect(faults({}, secret).join()).not.toContain("s3cret");
  });
});

describe("credentials", () => {
  const env = { PVE_API: "https://env:8006", PVE_USER: "env@pve", PVE_PASSWORD: "pw", PVE_INSECURE: "1" };

  it.each(["https://pve1:8006/", "https://PVE1:8006/api2/json\r\n", "https://pve1:8006/#v1:0:18:4"])(
    "read %j as the API's address, and ignore the variables",
    (url) => {
      expect(readCredentials(bytes({ ...SECRET, url }), env)).toMatchObject({
        urls: ["https://pve1:8006/api2/json"],
        tls: { insecure: false },
      });
    },
  );

  it("name the variable that is missing", () => {
    expect(() => readCredentials({}, {})).toThrow("secret.url: is required, since PVE_API is not set");
    expect(() => readCredentials({}, { ...env, PVE_PASSWORD: undefined })).toThrow("PVE_PASSWORD: is required");
  });
});

it("the VMIDs and the tag of a Machine never change, since running VMs are found by them", () => {
  const basics = basicsSchema.parse(SPEC);
  expect(candidateVmids(basics, "m-1").slice(0, 3)).toMatchInlineSnapshot(`
    [
      396059,
      518836,
      641613,
    ]
  `);
  expect(machineTag(basics, { namespace: "ns", name: "pool" }, "m-1")).toMatchInlineSnapshot(
    `"mcm-be69b5-41aa7d0613db"`,
  );
});

it("a Machine's VMIDs are distinct and in range, whatever the range's size", () => {
  for (const size of [1, 2, 6, 32, 33, 100, 1024, 999_000_000]) {
    const vmids = candidateVmids(
      basicsSchema.parse({ ...SPEC, vmidRange: { start: 20_000, end: 19_999 + size } }),
      `m-${size}`,
    );
    expect(new Set(vmids.filter((vmid) => vmid >= 20_000 && vmid < 20_000 + size)).size).toBe(Math.min(size, 32));
  }
});

it("a volume's ID is the CSI plugin's handle, and other volumes have none", () => {
  const volumeHandle = "r1//nfs/9999/vm-9999-pvc-x.raw";
  expect(proxmox.volumeID({ csi: { driver: "csi.proxmox.sinextra.dev", volumeHandle } }, false)).toBe(volumeHandle);
  expect(proxmox.volumeID({ csi: { driver: "cinder.csi.openstack.org", volumeHandle } }, true)).toBeUndefined();
  expect(proxmox.volumeID({ hostPath: {} }, true)).toBeUndefined();
});

it("takes other addresses for another cloud, and no other login", () => {
  const cloudOf = (secret: object) =>
    proxmoxModule.cloudOf({ spec: SPEC, secret: bytes({ ...SECRET, ...secret }) }, {});
  expect(cloudOf({ url: "https://pve1:8006/api2/json", tokenSecret: "other" })).toBe(cloudOf({}));
  expect(cloudOf({ url: "https://other:8006" })).not.toBe(cloudOf({}));
});
