/** What `audit` tells beyond the list: volumes and NICs without labels, what STACKIT would refuse, and the commands. */
import { type Audit, type AuditedPart, type Listing, usageIn } from "../../kit/index.js";
import { valueAt } from "../../support/json.js";
import { namedLikeMachine } from "../shared/machine-names.js";
import type { Nic, Volume } from "./api/answers.js";
import type { ListContext } from "./context.js";
import { ignoreRefusal } from "./errors.js";
import { belongsToCluster, clusterNames, isDoomed, NAMESPACE_LABEL } from "./ownership.js";
import { scopeOf, volumePart } from "./parts.js";

const UNLABELLED = "it has no labels of ours, and only its name suggests that it was made for a Machine";
const DELETABLE = /^(AVAILABLE|ERROR.*)$/;

export async function audit(context: ListContext, listing: Listing): Promise<Audit> {
  const { connection, basics, machineClass, share } = context;
  const { networkId, nicIds = [] } = basics.networking;
  const [volumes, nics] = await Promise.all([
    share("all volumes", (shared) => connection.allVolumes(shared).catch(ignoreRefusal)),
    networkId
      ? share({ nicsIn: networkId }, (shared) => connection.nicsIn(networkId, shared).catch(ignoreRefusal))
      : [],
  ]);
  const stackit = (...words: string[]): string[] => [
    "stackit",
    ...words,
    `--project-id=${connection.projectID}`,
    `--region=${basics.region}`,
  ];
  const namedByClass = [...nicIds, basics.bootVolume?.source?.id, valueAt(context.spec, "volumes")].flat();
  // A project can hold several clusters, and only a network tells them apart.
  const isOfPool = namedLikeMachine(context, listing);
  const isOfCluster = namedLikeMachine(context, listing, clusterNames(context));

  function whyUnlisted(volume: Volume): string | undefined {
    if (volume.serverId || volume.status === "DELETING" || namedByClass.includes(volume.id)) return undefined;
    if (isDoomed(volume, context)) return undefined;
    if (volume.labels[NAMESPACE_LABEL] === machineClass.namespace) return "it has been renamed, relabelled or copied";
    return isOfPool(volume.name) && belongsToCluster(volume, context) ? UNLABELLED : undefined;
  }

  function auditedVolume(volume: Volume): AuditedPart {
    const { id, name, status, createdAt, serverId } = volume;
    return {
      ...volumePart(context, volume),
      name,
      createdAt: Date.parse(createdAt ?? "") || undefined,
      stays: whyUnlisted(volume),
      undeletable: status === "ERROR_DELETING" ? "STACKIT has failed to delete it" : undefined,
      inspect: [stackit("volume", "describe", id)],
      remove: !serverId && DELETABLE.test(status) ? stackit("volume", "delete", id) : undefined,
    };
  }

  function auditedNic({ id, name, status, networkId, ipv4, ipv6 }: Nic): AuditedPart {
    const addresses = [ipv4, ipv6].filter(Boolean).length;
    return {
      kind: "nic",
      id,
      name: name ?? undefined,
      state: status ?? undefined,
      uses: usageIn(scopeOf(context, "addresses"), { addresses }),
      stays: UNLABELLED,
      inspect: [stackit("network-interface", "describe", id, `--network-id=${networkId}`)],
      remove: stackit("network-interface", "delete", id, `--network-id=${networkId}`),
    };
  }

  const isLeaked = ({ id, name, device }: Nic): boolean =>
    !device && !namedByClass.includes(id) && isOfCluster(name ?? "");
  return {
    // Those that are in use give the size of a server's boot volume.
    parts: [...(volumes ?? []).map(auditedVolume), ...(nics ?? []).filter(isLeaked).map(auditedNic)],
    warnings: [
      ...(volumes ? [] : ["the key may not list volumes, so none that has lost its server is shown"]),
      ...(nics
        ? []
        : [`the key may not list the NICs of network ${networkId}, so none that has lost its server is shown`]),
    ],
  };
}
