import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";

/** Makes the driver's jitter and the simulators' UUIDs repeat from run to run. Returns the way back. */
export function seedRandomness(seed: number): () => void {
  const { random } = Math;
  const { randomUUID } = crypto;
  let jitters = 0;
  let uuids = 0;
  const digest = (text: string) => crypto.hash("sha256", `${seed} ${text}`);
  Math.random = () => Number.parseInt(digest(`jitter ${jitters++}`).slice(0, 8), 16) / 2 ** 32;
  crypto.randomUUID = () =>
    digest(`uuid ${uuids++}`).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5") as crypto.UUID;
  syncBuiltinESMExports();
  return () => {
    Math.random = random;
    crypto.randomUUID = randomUUID;
    syncBuiltinESMExports();
  };
}
