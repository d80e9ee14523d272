/** What a harness adds for the fault campaign, beyond the conformance suite's needs. */
import type { CloudObject, Harness } from "../../src/conformance/harness.js";
import type { Simulator } from "../../src/simulators/shared/simulator.js";

export const QUOTAS = ["volumes", "ports", "servers"] as const;

export interface CampaignHarness extends Harness {
  simulator: Simulator;
  mischief: Mischief;
  resources(): Promise<CampaignObject[]>;
}

export interface CampaignObject extends CloudObject {
  /** Servers only: the addresses that the driver has chosen for it, while it runs. */
  addresses?: string[];
  /** The `id` of the server that uses it now. Two clusters share Machine names, so `machine` cannot tell. */
  usedBy?: string | undefined;
  /** Disks only: what the simulator knows, whether or not the cloud's API shows it. */
  disk?: { booted: boolean; heldBy: string | undefined; markedForRemoval?: boolean };
}

/** What people and a failing cloud do behind the driver's back. Where the cloud refuses a person, nothing happens. */
export interface Mischief {
  stop(server: CloudObject): Promise<void>;
  /** Runs a guest on a disk that no running server has, until `stay` ends. */
  boot?(disk: CloudObject, stay: () => Promise<void>): Promise<void>;
  renameDisk?(disk: CloudObject, name: string): Promise<void>;
  /** While full, no further disk fits. */
  setStorage?(state: "full" | "free"): void;
  /** Leaves room for `spare` more than there are. Without it, lifts the quota. */
  setQuota?(of: (typeof QUOTAS)[number], spare?: number): void;
  /** Whether a request with this body has the disk made, where that happens only after its answer. */
  orders?(body: string, disk: CloudObject): boolean;
  /** If the answer lists resources: its text without one of them, and that one's `id`. */
  omitOne(url: URL, text: string): { text: string; id: string } | undefined;
}
