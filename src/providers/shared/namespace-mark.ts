/**
 * Compares a resource's namespace mark with the class's namespace. Resources that upstream or this driver's format
 * version 1 created have no such mark. They pass this test, so their other ownership marks decide.
 */
export function isInNamespace(marked: unknown, namespace: string): boolean {
  return (marked ?? namespace) === namespace;
}
