/** What has no namespace mark, as all of upstream's and format version 1's, is judged by its other marks. */
export function isInNamespace(marked: unknown, namespace: string): boolean {
  return (marked ?? namespace) === namespace;
}
