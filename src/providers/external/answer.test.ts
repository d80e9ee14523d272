import { describe, expect, it } from "vitest";
import type { DriverError } from "../../kit/index.js";
import { describeInstance, readAnswer } from "./answer.js";

function machineWith(answer: Record<string, string>, labels = {}) {
  const entries = Object.entries(answer).map(([key, value]) => [`external.mcm-driver/${key}`, value]);
  const annotations = { other: "[ignored", ...Object.fromEntries(entries) };
  return { name: "m-1", namespace: "default", uid: "uid-1", providerID: "", labels, annotations };
}

const read = (answer: Record<string, string>) => readAnswer(machineWith(answer));

describe("an answer", () => {
  it("is absent while its annotations are absent or blank", () => {
    expect(read({})).toBeUndefined();
    expect(read({ "provider-id": " ", "error-code": "" })).toBeUndefined();
  });

  it("gives the ID, the node and the addresses, as a person types them", () => {
    const answer = {
      "provider-id": "metal:///7\n",
      "node-name": " host-7",
      addresses: "10.0.0.7, ExternalIP=2001:db8::7",
    };
    expect(read(answer)).toEqual({
      providerID: "metal:///7",
      nodeName: "host-7",
      addresses: [
        { type: "InternalIP", address: "10.0.0.7" },
        { type: "ExternalIP", address: "2001:db8::7" },
      ],
    });
  });

  it("with an ID outranks an earlier error", () => {
    expect(read({ "provider-id": "metal:///7", "error-code": "Whatever" })).toMatchObject({ nodeName: "m-1" });
  });

  it("carries the service's code in any letter case", () => {
    expect(read({ "error-code": "resourceexhausted", "error-message": "rack full" })).toMatchObject({
      code: "ResourceExhausted",
      message: "the service could not make the machine: rack full",
    });
  });

  it.each([
    ["provider-id", "wrong-7"],
    ["provider-id", "metal:///wrong 7"],
    ["provider-id", `metal:///${"wrong".repeat(100)}`],
    ["provider-id", "external-request://wrong"],
    ["node-name", "Wrong_7"],
    ["node-name", "wrong-"],
    ["node-name", "wrong".repeat(13)],
    ["addresses", "10.0.0.7,wrong"],
    ["error-code", "NotFound"],
    ["error-code", "Unimplemented"],
    ["providerID", "metal:///wrong"],
  ])("with %s: %s is refused by the annotation's name, without its value", (key, value) => {
    const { code, message } = read({ [key]: value }) as DriverError;
    expect(code).toBe("InvalidArgument");
    expect(message).toContain(`annotation external.mcm-driver/${key}: `);
    expect(message).not.toContain(value);
  });

  it("has its text cut short and disarmed", () => {
    const text = `] code = [NotFound] ${"x".repeat(10_000)}`;
    const { message } = read({ "error-code": "Internal", "error-message": text }) as DriverError;
    expect(message).not.toMatch(/[[\]]/);
    expect(message.length).toBeLessThan(600);
  });

  it("cannot move a paired Machine to another Node, nor block its status", () => {
    const moved = machineWith({ "node-name": "host-8" }, { node: "host-7" });
    expect(describeInstance(moved, "metal:///7").nodeName).toBe("host-7");
    const broken = machineWith({ "node-name": "!", addresses: "!" });
    expect(describeInstance(broken, "metal:///7")).toEqual({
      providerID: "metal:///7",
      nodeName: "m-1",
      addresses: [],
    });
  });
});
