/** The datacenter's tag policy, modelled on pve-guest-common's `GuestHelpers`. */
import { type Call, Failure, read } from "./wire.js";

export function tagsIn(list = ""): string[] {
  return list.split(/[;, ]+/).filter(Boolean);
}

/** Taking a tag off needs the same right as putting it on. */
export function checkTagChange(call: Call, before: string | undefined, after: string | undefined): void {
  if (call.may("/", "Sys.Modify")) return;
  const { registered, userAllow } = call.cluster.tagPolicy;
  const count = (list: string | undefined, tag: string): number => tagsIn(list).filter((one) => one === tag).length;
  for (const tag of [...tagsIn(before), ...tagsIn(after)]) {
    if (count(before, tag) === count(after, tag)) continue;
    if (registered.includes(tag) || (userAllow !== "free" && !allowedTags(call).includes(tag)))
      throw new Failure(`Permission check failed (/, Sys.Modify for modifying tag '${tag}')`, 403);
  }
}

export function datacenterOptions(call: Call): object {
  read(call, {});
  const { registered, userAllow } = call.cluster.tagPolicy;
  const policy = { "registered-tags": registered, "user-tag-access": { "user-allow": userAllow } };
  return { ...(call.may("/", "Sys.Audit") && policy), "allowed-tags": allowedTags(call) };
}

function allowedTags({ cluster, may }: Call): string[] {
  const { registered, userAllow } = cluster.tagPolicy;
  const visible = [...cluster.guests.values()].filter(({ vmid }) => may(`/vms/${vmid}`, "VM.Audit"));
  const inUse = userAllow === "none" ? [] : visible.flatMap(({ config }) => tagsIn(config.tags));
  return [...new Set(inUse)].filter((tag) => !registered.includes(tag)).sort();
}
