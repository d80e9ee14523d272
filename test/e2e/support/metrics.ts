/** The sum of the series of that name on a controller's /metrics whose lines hold every one of `labels`. */
export async function metric({ url }: { url: string }, name: string, ...labels: string[]): Promise<number> {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split("\n");
  return lines
    .filter((line) => line.startsWith(`${name}{`) && labels.every((label) => line.includes(label)))
    .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}
