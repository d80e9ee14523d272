import { once } from "node:events";
import { promisify } from "node:util";
import { credentials, makeGenericClientConstructor, ServerCredentials, status } from "@grpc/grpc-js";
import { expect, it, onTestFinished } from "vitest";
import { startStubDriver, stubClass } from "../../../test/support/stub-provider.js";
import { gate } from "../../conformance/gate.js";
import { requestFor } from "../../conformance/requests.js";
import { CODES, DriverError } from "../../kit/errors.js";
import { HealthService, HealthCheckResponse_ServingStatus as Serving } from "../generated/grpc/health/v1/health.js";
import { connectDriver } from "./client.js";
import { createGrpcServer } from "./server.js";

const request = requestFor(stubClass, "m");

async function serve() {
  const { driver, provider } = startStubDriver();
  const server = createGrpcServer(driver);
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", ServerCredentials.createInsecure());
  const address = `127.0.0.1:${port}`;
  const client = connectDriver(address);
  onTestFinished(async () => {
    await client.close();
    server.forceShutdown();
  });
  return { client, provider, address };
}

it("carries every call and the metrics", async () => {
  const { client, provider } = await serve();
  provider.listMachines.mockResolvedValue({
    machines: [{ providerID: "stub:///1", name: "m", leftover: true }],
    parts: [],
  });
  const machine = { providerId: "stub:///1", nodeName: "node-1", addresses: [{ address: "192.0.2.1" }] };
  expect(await client.createMachine(request)).toMatchObject(machine);
  expect(await client.getMachineStatus(request)).toMatchObject(machine);
  expect(await client.initializeMachine(request)).toMatchObject({ nodeName: "m" });
  expect((await client.listMachines(request)).machines).toEqual([
    { providerId: "stub:///1", name: "m", leftover: true },
  ]);
  expect(await client.getVolumeIDs({ pvSpecs: [Buffer.from('{"stubVolume":"v"}')] })).toEqual({ volumeIds: ["v"] });
  const report = { parts: [{ kind: "disk", id: "1", stays: "it is busy" }], warnings: ["take care"] };
  provider.previewDeletion.mockResolvedValue(report);
  provider.deleteMachine.mockResolvedValue({ ...report });
  expect(await client.previewDeleteMachine(request)).toEqual({ report });
  expect(provider.deleteMachine).not.toHaveBeenCalled();
  expect(await client.deleteMachine(request)).toEqual({ report });
  expect(await client.metrics()).toContain('_count{provider="stub",operation="delete_machine"} 1');
});

it("carries every code, and any text", async () => {
  const { client, provider } = await serve();
  const message = "100% [é] 😀";
  for (const code of CODES.slice(1)) {
    provider.deleteMachine.mockRejectedValueOnce(new DriverError(code, message));
    await expect(client.deleteMachine(request)).rejects.toMatchObject({ code, message });
  }
});

it.each([
  ["a huge message", "😀".repeat(100_000)],
  ["half a surrogate pair", "\ud800"],
])("keeps the code of %s", async (_, message) => {
  const { client, provider } = await serve();
  provider.deleteMachine.mockRejectedValue(new DriverError("PermissionDenied", message));
  await expect(client.deleteMachine(request)).rejects.toMatchObject({ code: "PermissionDenied" });
});

it("refuses a request past gRPC's own limit by name, not as ResourceExhausted", async () => {
  const { client } = await serve();
  const huge = requestFor({ ...stubClass, secret: { userData: "x".repeat(17 * 2 ** 20) } }, "m");
  await expect(client.createMachine(huge)).rejects.toMatchObject({
    code: "InvalidArgument",
    message: expect.stringMatching(/^secret: /),
  });
});

it("passes a caller's cancellation on to the provider", async () => {
  const { client, provider } = await serve();
  const caller = new AbortController();
  const noticed = gate<string>();
  provider.createMachine.mockImplementation(async ({ signal }) => {
    caller.abort();
    await once(signal, "abort");
    noticed.open(signal.reason.name);
    throw signal.reason;
  });
  await expect(client.createMachine(request, caller.signal)).rejects.toMatchObject({ code: "Canceled" });
  expect(await noticed.promise).toBe("AbortError");
});

it("answers gRPC health checks", async () => {
  const Health = makeGenericClientConstructor(HealthService, "Health");
  const health = new Health((await serve()).address, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  onTestFinished(() => health.close());
  const check = (service: string) => promisify(health.check).call(health, { service });
  expect(await check("")).toEqual({ status: Serving.SERVING });
  expect(await check("mcm.driver.v1.DriverService")).toEqual({ status: Serving.SERVING });
  await expect(check("other")).rejects.toMatchObject({ code: status.NOT_FOUND });
  const watch = health.watch({ service: "" }).on("error", () => {});
  expect(await once(watch, "data")).toEqual([{ status: Serving.SERVING }]);
  watch.cancel();
});
