/** The forms of the Proxmox tags that the driver sets, and reads again. */

export const CLUSTER_PREFIX = "kubernetes.io-cluster-";
export const ROLE_PREFIX = "kubernetes.io-role-";
export const ADDRESS_PREFIX = "mcm-ip-";
/** Matches the tag with the digests of a class and of a Machine. */
export const MACHINE_TAG = /^mcm-([0-9a-f]{6})-([0-9a-f]{12})$/;

export function isDriversTag(text: string): boolean {
  const tag = text.toLowerCase();
  return (
    MACHINE_TAG.test(tag) || [CLUSTER_PREFIX, ROLE_PREFIX, ADDRESS_PREFIX].some((prefix) => tag.startsWith(prefix))
  );
}
