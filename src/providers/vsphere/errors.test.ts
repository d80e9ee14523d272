import { expect, it } from "vitest";
import { type Fields, typed } from "./api/xml.js";
import { placementError, VimError } from "./errors.js";

const faultOf = (type: string, fields: Fields = {}, message = "") =>
  new VimError("start", typed(type, fields), message);

it.each([
  ["InsufficientFailoverResourcesFault", "ResourceExhausted"],
  ["InsufficientHostCpuCapacityFault", "ResourceExhausted"],
  ["NumVirtualCpusExceedsLimit", "ResourceExhausted"],
  ["NoCompatibleHost", "ResourceExhausted"],
  ["NoActiveHostInCluster", "ResourceExhausted"],
  ["NotEnoughCpus", "InvalidArgument"],
  ["MemorySizeNotSupported", "InvalidArgument"],
  ["InvalidLogin", "Unauthenticated"],
  ["NoPermission", "PermissionDenied"],
  ["TaskInProgress", "Unavailable"],
  ["ConcurrentAccess", "Unavailable"],
  ["SomethingNew", "Internal"],
])("gives %s the code %s", (type, code) => {
  expect(faultOf(type)).toMatchObject({ code, shortages: code === "ResourceExhausted" ? [{ resource: "hosts" }] : [] });
});

it("goes by the cause inside a wrapper, and passes its words on", () => {
  const cause = (type: string) => ({ fault: typed(type, {}), localizedMessage: "kein Platz" });
  const drs = faultOf("GenericDrsFault", { hostFaults: cause("InsufficientMemoryResourcesFault") }, "DRS failed");
  expect(drs).toMatchObject({
    code: "ResourceExhausted",
    message: "could not start: GenericDrsFault, InsufficientMemoryResourcesFault: DRS failed; kein Platz",
  });
  expect(faultOf("NoCompatibleHost", { error: cause("NotEnoughCpus") }).code).toBe("InvalidArgument");
  expect(faultOf("FileFault", { faultCause: cause("NoDiskSpace") })).toMatchObject({
    shortages: [{ resource: "storage" }],
  });
});

it("names a missing privilege, hides encoded data, and avoids the word that Gardener takes as final", () => {
  expect(faultOf("NoPermission", { privilegeId: "Network.Assign" }).message).toContain("Network.Assign is missing");
  const missingPrivileges = [{ privilegeIds: ["A.One", "A.Two"] }, { privilegeIds: ["B.One"] }];
  const faultCause = { fault: typed("NoPermission", { privilegeId: "A.One", missingPrivileges }) };
  expect(faultOf("SystemError", { faultCause }).message.match(/\w\.\w+(?= is missing)/g)).toEqual([
    "A.One",
    "A.Two",
    "B.One",
  ]);
  expect(faultOf("InvalidArgument", {}, `bad: ${btoa("token".repeat(20))}`).message).toMatch(/bad: \(redacted\)$/);
  expect(faultOf("ManagedObjectNotFound").message).not.toMatch(/notFound/i);
});

it.each([
  [undefined, "ResourceExhausted"],
  ["InsufficientHostMemoryCapacityFault", "ResourceExhausted"],
  ["HostInMaintenanceMode", "ResourceExhausted"],
  ["CannotAccessNetwork", "FailedPrecondition"],
  ["DrsDisabledOnVm", "FailedPrecondition"],
])("takes DRS's recommending nothing because of %s for %s", (type, code) => {
  const faultsByVm = type && { fault: { fault: typed(type, {}), localizedMessage: "darum" } };
  const result = typed("PlacementResult", { drsFault: { reason: "", faultsByVm } });
  expect(placementError("place", "NoCompatibleHost", result)).toMatchObject({
    code,
    message: expect.stringContaining(type ?? "recommends nothing"),
  });
});
