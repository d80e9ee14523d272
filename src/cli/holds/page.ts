/** Gets a metrics page, and reads the driver's samples from it. */
import { SECOND } from "../../support/clock.js";
import { MAX_BODY_BYTES } from "../../support/http/body.js";
import { createTransport } from "../../support/http/transport.js";
import { readText } from "../files.js";
import { formatAddress, parseAddress } from "../network/address.js";
import { UsageError } from "../usage.js";

const TIMEOUT_MS = 30 * SECOND;
const SAMPLE = /^(\w+)(?:\{(.*)\})? +(\S+)(?: +-?\d+)?$/;
const LABEL = /\b(\w+)="((?:[^"\\]|\\.)*)"/g;

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

export async function readSamples(address: string | undefined): Promise<Sample[]> {
  if (address === undefined && process.stdin.isTTY) {
    throw new UsageError("give --metrics HOST:PORT, or pipe a metrics page into standard input");
  }
  const source = address === undefined ? "standard input" : "the page";
  // The controller adds a few kB for each Machine, so a page can be larger than a file may be.
  const page = address === undefined ? await readText("-", MAX_BODY_BYTES) : await fetchPage(urlOf(address));
  const samples = page.split("\n").flatMap((line, index) => {
    if (!line.startsWith("mcm_driver_")) return [];
    const [, name, labels = "", value] = SAMPLE.exec(line.trimEnd()) ?? [];
    if (!name || Number.isNaN(Number(value))) {
      throw new UsageError(`line ${index + 1} of ${source} is not a sample in Prometheus's text format`);
    }
    const pairs = [...labels.matchAll(LABEL)].map(([, key, text = ""]) => [key, unescaped(text)]);
    return [{ name, labels: Object.fromEntries(pairs), value: Number(value) }];
  });
  // Without any of the driver's series, an empty table would wrongly suggest that no Machine waits.
  if (samples.length > 0) return samples;
  throw new UsageError(
    `${source} has no mcm_driver_ series: it must be /metrics of this driver's sidecar, on port 10259`,
  );
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/g, (_, character: string) => (character === "n" ? "\n" : character));
}

function urlOf(address: string): URL {
  const text = /^https?:\/\//i.test(address) ? address : `http://${hostAndPort(address)}`;
  if (!URL.canParse(text)) throw new UsageError("--metrics must be HOST:PORT or a URL");
  const url = new URL(text);
  if (url.pathname === "/") url.pathname = "/metrics";
  return url;
}

function hostAndPort(text: string): string {
  const address = parseAddress("--metrics", text, ["tcp"]);
  return formatAddress({ ...address, host: address.host || "localhost" });
}

async function fetchPage(url: URL): Promise<string> {
  const transport = createTransport({}, process.env);
  const { status, statusText, text } = await transport
    .exchange({ method: "GET", url, headers: {}, timeoutMs: TIMEOUT_MS })
    .finally(() => transport.close());
  if (status !== 200) throw new Error(`GET ${url.origin}${url.pathname}: ${status} ${statusText}`);
  return text;
}
