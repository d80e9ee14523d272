/** What the provider sends and what the simulator answers, against STACKIT's OpenAPI document of the IaaS API v2. */
import { describe, expect, it } from "vitest";
import { AFFINITY_GROUP, IMAGE } from "../../src/simulators/stackit/catalog.js";
import { addNic, addVolume } from "../../src/simulators/stackit/servers.js";
import { MINUTE } from "../../src/support/clock.js";
import { startRig } from "../stackit/rig.js";
import { type Exchange, loadDocument } from "./stackit-document.js";

const document = loadDocument();

/** Operations of a delete that an excerpt may lack. The whole document must describe them. */
const BEYOND_EXCERPT = [
  "PATCH /volumes/{volumeId}",
  "GET /servers/{serverId}/volume-attachments",
  "PATCH /servers/{serverId}/volume-attachments/{volumeId}",
];

/** A rig that keeps each exchange with the IaaS API. */
async function recordingRig() {
  const rig = await startRig();
  const exchanges: Exchange[] = [];
  rig.simulator.intercept(async (request, pass) => {
    const sent = await request.clone().text();
    const response = await pass();
    const [url, answer] = [new URL(request.url), await response.clone().text()];
    if (url.pathname !== "/token")
      exchanges.push({ method: request.method, url, sent, status: response.status, answer });
    return response;
  });
  return { ...rig, exchanges };
}

describe("STACKIT's IaaS API", () => {
  it("describes every request and answer of a machine's life", async () => {
    const { create, status, list, remove, classWith, clock, simulator, exchanges } = await recordingRig();
    const cloud = simulator.cloud();
    const data = addVolume(cloud, "data");
    const classes = [
      classWith(),
      classWith({
        affinityGroup: AFFINITY_GROUP.id,
        agent: { provisioned: false },
        metadata: { team: "a" },
        serviceAccountMails: ["nodes@sa.stackit.cloud"],
        volumes: [data.id],
        networking: { nicIds: [addNic(cloud).id] },
        allowedAddresses: ["100.96.0.0/11", "2001:db8::/64"],
      }),
      classWith({ imageId: IMAGE.id, bootVolume: null }),
      classWith({ bootVolume: { source: { type: "volume", id: addVolume(cloud, "root").id } } }),
    ];
    const created = await Promise.all(classes.map((machineClass, index) => create(`m-${index}`, machineClass)));
    await status("m-0");
    await list();
    data.deleteOnTermination = true;
    cloud.bootVolumeFate = "forgotten";
    cloud.tokens.clear();
    await Promise.all(created.map(({ nodeName, providerId }) => remove(nodeName, providerId)));

    await expect(create("m-4", classWith({ keypairName: "nobody" }))).rejects.toThrow("keypair not found");
    await expect(create("m-5", classWith({ machineType: "x9.9" }))).rejects.toThrow("machine type is not valid");
    simulator.setCapacity("full");
    await expect(create("m-6")).rejects.toThrow("No valid host");
    clock.advance(10 * MINUTE);
    cloud.limits.vcpu = 0;
    await expect(create("m-6")).rejects.toThrow("Quota exceeded");

    const onAttachments = exchanges.filter(({ url }) => url.pathname.includes("/volume-attachments"));
    expect(onAttachments.map(({ method }) => method)).toEqual(["GET", "PATCH"]);
    const isBeyond = (one: Exchange) =>
      onAttachments.includes(one) || (one.method === "PATCH" && one.url.pathname.includes("/volumes/"));
    const judged = exchanges.filter((one) => document.isWhole || !isBeyond(one));
    expect(judged.flatMap(document.faultsOf)).toEqual([]);
    expect(new Set(judged.map(document.operationOf))).toEqual(
      new Set([
        ...(document.isWhole ? BEYOND_EXCERPT : []),
        "GET /servers",
        "POST /servers",
        "GET /servers/{serverId}",
        "DELETE /servers/{serverId}",
        "GET /servers/{serverId}/nics",
        "PATCH /networks/{networkId}/nics/{nicId}",
        "GET /volumes",
        "GET /volumes/{volumeId}",
        "DELETE /volumes/{volumeId}",
      ]),
    );
    expect(new Set(exchanges.map(({ status }) => status))).toEqual(new Set([200, 201, 204, 400, 401, 403, 404]));
  });

  it("describes the reads of check, as far as the document at hand goes", async () => {
    const { check, classWith, simulator, exchanges } = await recordingRig();
    const cloud = simulator.cloud();
    await check(classWith({ affinityGroup: AFFINITY_GROUP.id, volumes: [addVolume(cloud, "data").id] }));
    const bootVolume = { source: { type: "snapshot", id: IMAGE.id } };
    await check(classWith({ networking: { nicIds: [addNic(cloud).id] }, bootVolume }));

    // An excerpt with only servers, NICs, volumes and quotas will do. The whole document must describe every read.
    const judged = document.isWhole ? exchanges : exchanges.filter(document.operationOf);
    expect(judged.map(document.operationOf)).toEqual(
      expect.arrayContaining(["GET /quotas", "GET /volumes/{volumeId}"]),
    );
    expect(judged.flatMap(document.faultsOf)).toEqual([]);
  });

  it("does not describe an exchange that was tampered with", async () => {
    const { create, exchanges } = await recordingRig();
    await create("m-1");
    const good = exchanges.find(({ method }) => method === "POST") as Exchange;
    const sending = (change: object) => ({ ...good, sent: JSON.stringify({ ...JSON.parse(good.sent), ...change }) });
    const tampered = [
      sending({ region: "eu01" }),
      sending({ bootVolume: { delete_on_termination: true } }),
      sending({ machineType: undefined }),
      sending({ status: "ACTIVE" }),
      sending({ userData: "not base64!" }),
      { ...good, status: 202 },
      { ...good, answer: good.answer.replace('"status"', '"state"') },
      { ...good, answer: good.answer.replace('"status"', '"securityGroups":[],"status"') },
      { ...good, url: new URL(`${good.url}?dry=1`) },
      { ...good, url: new URL(`${good.url}/batch/all`) },
    ];
    expect(document.faultsOf(good)).toEqual([]);
    for (const exchange of tampered) expect(document.faultsOf(exchange), JSON.stringify(exchange)).not.toEqual([]);
  });
});
