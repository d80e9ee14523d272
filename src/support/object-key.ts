/** Identifies a Kubernetes object, such as a Machine or a MachineClass, in this process's maps. */
export function objectKey({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}
