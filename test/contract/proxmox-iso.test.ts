/** Reads the ISO that a create uploads with Debian's tools: blkid (util-linux), isoinfo and isovfy (genisoimage). */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { requestFor } from "../../src/conformance/requests.js";
import { startRig } from "../proxmox/rig.js";

const everyByte = (length: number) =>
  Buffer.from(Array.from({ length }, (_, index) => (index * 7 + (index >> 8)) % 256));

it.each([
  ["cloud-config with a BOM, CRLF and umlauts", Buffer.from("\uFEFF#cloud-config\r\n# grüße\r\n\r\n")],
  ["Ignition", Buffer.from('{"ignition":{"version":"3.4.0"}}')],
  ["one byte", Buffer.from("x")],
  ["exactly one sector", everyByte(2048)],
  ["a megabyte of binary data", everyByte(2 ** 20 + 1)],
])("the label and the files read back: %s", async (_, userData) => {
  const { driver, sample, cluster, vm } = await startRig();
  const request = requestFor(sample, "1e3");
  Object.assign(request.secret?.data ?? {}, { userData });
  await driver.createMachine(request);

  const folder = mkdtempSync(join(tmpdir(), "mcm-driver-iso-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "seed.iso");
  writeFileSync(file, cluster().volumes.find(({ data }) => data)?.data ?? "");
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, [...args, file], { env, maxBuffer: 2 ** 22 });

  expect(`${run("blkid", "-p", "-o", "export")}`.split("\n")).toEqual(
    expect.arrayContaining(["TYPE=iso9660", "LABEL=cidata", "VERSION=Joliet\\ Extension"]),
  );
  expect(`${run("isovfy")}`).toContain("No errors found");
  expect(`${run("isoinfo", "-J", "-f", "-i")}`).toBe("/meta-data\n/network-config\n/user-data\n/vendor-data\n");
  expect(run("isoinfo", "-J", "-x", "/user-data", "-i").equals(userData)).toBe(true);
  expect(run("isoinfo", "-x", "/USER_DATA.;1", "-i").equals(userData)).toBe(true);
  expect(parse(`${run("isoinfo", "-J", "-x", "/meta-data", "-i")}`)).toEqual({
    "instance-id": vm("1e3").config.smbios1.slice(5, 41),
    "local-hostname": "1e3",
    hostname: "1e3",
    "provider-id": `proxmox://r1/${vm("1e3").vmid}`,
    region: "r1",
    zone: vm("1e3").node,
    "instance-type": "2VCPU-4GB",
  });
  expect(`${run("isoinfo", "-J", "-x", "/vendor-data", "-i")}`).toBe("");
  const mac_address = vm("1e3").config.net0.slice(7, 24).toLowerCase();
  expect(parse(`${run("isoinfo", "-J", "-x", "/network-config", "-i")}`)).toEqual({
    version: 1,
    config: [{ type: "physical", name: "eth0", mac_address, subnets: [{ type: "dhcp4" }] }],
  });
});
