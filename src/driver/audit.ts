/** Finds out what MCM's orphan collector would see for a class, and what each of its deletes would remove. */
import pLimit from "p-limit";
import type { AuditedPart } from "../kit/audit.js";
import { type Code, DriverError } from "../kit/errors.js";
import type { Part } from "../kit/parts.js";
import type { ClassCall, ListedMachine } from "../kit/provider.js";
import { fingerprint } from "../support/fingerprint.js";
import type { Environment } from "../support/http/proxy.js";
import { secretsOf } from "./failure.js";
import { cloudKey, type LoadedProvider } from "./providers.js";
import { safeMessage } from "./wording.js";

const PREVIEWS_AT_A_TIME = 16;

export interface Preview {
  parts: AuditedPart[];
  /** Set if the preview failed. `parts` then has only what the list shows under the entry's name. */
  failure?: { code: Code; message: string };
}

/** A cache for all classes of one audit, so that classes with the same list preview each delete only once. */
export type Previews = Map<string, Promise<Preview>>;

export interface ClassAudit {
  /** Identifies the cloud installation. A resource's kind and ID are unique only within it. */
  cloud: string;
  entries: (ListedMachine & Preview)[];
  /** The cloud resources that have no server, and that the list does not offer to the orphan collector. */
  unlisted: AuditedPart[];
  warnings: string[];
}

export async function auditClass(
  provider: LoadedProvider,
  call: ClassCall,
  env: Environment,
  previews: Previews,
): Promise<ClassAudit> {
  const safe = (message: string): string => safeMessage(message, secretsOf(provider, call.secret));
  const { namespace } = call.machineClass;
  const { listing, audit } = await provider.calls.audit(call);
  const cloud = cloudKey(provider, call, env);
  const known = new Map<string, AuditedPart>();
  for (const part of [...listing.parts, ...audit.parts]) known.set(keyOf(part), { ...known.get(keyOf(part)), ...part });
  /**
   * Adds the known details to a resource. `stays` is not taken from them, because the list judges a resource without
   * considering that its server will be deleted.
   */
  const detailed = (part: Part): AuditedPart => ({
    ...part,
    ...known.get(keyOf(part)),
    stays: part.stays && safe(part.stays),
  });

  async function preview({ name, providerID }: ListedMachine): Promise<Preview> {
    // The orphan collector sends no UID, so the preview sends none either.
    const machine = { name, namespace, providerID, uid: "", labels: {}, annotations: {} };
    const ignore = (): void => {};
    try {
      const report = await provider.calls.previewDeletion({
        ...call,
        machine,
        progress: ignore,
        made: ignore,
        reused: ignore,
        fellBack: ignore,
      });
      return { parts: report.parts.map(detailed) };
    } catch (caught) {
      call.signal.throwIfAborted();
      const { code, message } = DriverError.from(caught);
      const isOnlyOne = listing.machines.filter((one) => one.name === name).length === 1;
      const named = listing.parts.filter((part) => isOnlyOne && part.name === name && !part.stays).map(detailed);
      const parts = named.length > 0 ? named : [{ kind: "machine", id: providerID, name, uses: [] }];
      return { parts, failure: { code, message: safe(message) } };
    }
  }

  const sameList = fingerprint([cloud, namespace, listing.parts.map(keyOf).sort()]);
  const entries = await pLimit(PREVIEWS_AT_A_TIME).map(listing.machines, async (entry) => {
    const key = JSON.stringify([sameList, entry]);
    const shared = previews.get(key) ?? preview(entry);
    previews.set(key, shared);
    return { ...entry, ...(await shared) };
  });
  const unlisted = [...known.values()].filter(({ stays }) => stays).map(detailed);
  return { cloud, entries, unlisted, warnings: (audit.warnings ?? []).map(safe) };
}

export function keyOf({ kind, id }: Pick<Part, "kind" | "id">): string {
  return `${kind} ${id}`;
}
