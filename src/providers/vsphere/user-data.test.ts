import { gunzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { parse } from "yaml";
import type { Spec } from "./spec.js";
import type { Template } from "./template.js";
import { deliveryFor } from "./user-data.js";

const IGNITION_KEY = "guestinfo.ignition.config.data";

function deliver(
  userData: string,
  { guestId = "ubuntu64Guest", ids = [] as string[], sshKeys = [] as string[], env = {} },
) {
  const properties = ids.map((id, key) => ({ key: `${key}`, id, userConfigurable: true, defaultValue: "" }));
  const template = { guestId, vAppProperties: ids.length > 0 ? properties : undefined } as Template;
  const delivery = deliveryFor(template, {} as Spec, {
    hostname: "node",
    userData: Buffer.from(userData),
    sshKeys,
    env,
  });
  const edits = delivery.vAppConfig?.all("property") ?? [];
  const vApp = Object.fromEntries(edits.map((one) => [one.at("info.id")?.text, one.at("info.value")?.text]));
  return { ...delivery, vApp, guestinfo: (key: string) => atob(delivery.extraConfig[key] ?? "") };
}

it("wraps a script in a cloud-config that runs it and carries the SSH keys", () => {
  const script = "#!/bin/sh\necho 'a: b'\n";
  const env = { VMWARE_MACHINE_PASSWORD: "open" };
  const { vApp } = deliver(script, { ids: ["hostname", "user-data", "password"], sshKeys: ['ssh-rsa A "me"'], env });
  expect(vApp).toMatchObject({ hostname: "node", password: "open" });
  expect(atob(vApp["user-data"])).toMatch(/^#cloud-config\n/);
  expect(parse(atob(vApp["user-data"]))).toEqual({
    write_files: [
      {
        path: "/root/cloud-init-script",
        owner: "root:root",
        permissions: "0555",
        encoding: "b64",
        content: btoa(script),
      },
    ],
    runcmd: ["/root/cloud-init-script", "rm /root/cloud-init-script"],
    ssh_authorized_keys: ['ssh-rsa A "me"'],
  });
});

it.each([
  ["coreos64Guest", "/var/lib/coreos-install/user_data"],
  ["other4xLinux64Guest", "/var/lib/flatcar-install/user_data"],
])("gives %s the same Ignition config by either route", (guestId, path) => {
  const config = deliver("data", { guestId, ids: [IGNITION_KEY], sshKeys: ["key"] }).vApp[IGNITION_KEY];
  expect(JSON.parse(config)).toMatchObject({
    ignition: { version: "2.1.0" },
    passwd: { users: [{ name: "core", passwordHash: "*", sshAuthorizedKeys: ["key"] }] },
    storage: {
      files: [
        { path: "/etc/hostname", contents: { source: "data:,node" }, mode: 420 },
        { path, contents: { source: `data:text/plain;charset=utf-8;base64,${btoa("data")}` } },
      ],
    },
  });
  expect(deliver("data", { guestId, sshKeys: ["key"] }).guestinfo(IGNITION_KEY)).toBe(config);
});

it("uses guestinfo where the template lacks a property, and then removes the vApp section", () => {
  const { guestinfo, vAppConfigRemoved, vApp } = deliver("#cloud-config", { ids: ["hostname"] });
  expect([guestinfo("guestinfo.userdata"), vAppConfigRemoved, vApp]).toEqual(["#cloud-config", true, {}]);
  expect(parse(guestinfo("guestinfo.metadata"))).toEqual({ "instance-id": "node", "local-hostname": "node" });
  expect(deliver("#cloud-config", {}).vAppConfigRemoved).toBeUndefined();
});

it("passes an Ignition config on as it is", () => {
  const config = '{"ignition": {"version": "3.4.0"}}\n';
  expect(deliver(config, { guestId: "other4xLinux64Guest" }).guestinfo(IGNITION_KEY)).toBe(config);
});

it("compresses guestinfo that would not fit otherwise", () => {
  const { extraConfig, guestinfo } = deliver("#".repeat(100_000), {});
  expect(extraConfig["guestinfo.userdata.encoding"]).toBe("gzip+base64");
  expect(gunzipSync(Buffer.from(guestinfo("guestinfo.userdata"), "latin1")).toString()).toBe("#".repeat(100_000));
});

it.each(["#cloud-config\nssh_authorized_keys: []", '{"ignition":{"version":"3.4.0"}}'])(
  "cannot add keys to %j",
  (data) => {
    expect(() => deliver(data, { sshKeys: ["key"] })).toThrow(/^providerSpec.sshKeys: cannot be added/);
  },
);
