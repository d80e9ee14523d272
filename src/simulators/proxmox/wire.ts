/** How Proxmox's HTTP server reads parameters, and words its answers. */
import * as z from "zod";
import type { Cluster } from "./model.js";

/** An API error, or a task's. There is no 404: nearly everything is a 500. */
export class Failure extends Error {
  readonly status: number;
  readonly errors: Record<string, string> | undefined;

  constructor(message: string, status = 500, errors?: Record<string, string>) {
    super(message);
    this.status = status;
    this.errors = errors;
  }
}

export function badParameter(name: string, why: string): Failure {
  return new Failure("Parameter verification failed.", 400, { [name]: why });
}

/** One request, as its handler sees it. */
export interface Call {
  cluster: Cluster;
  /** From the path, the query and the body, all as text. */
  parameters: Record<string, string>;
  /** The node in the path, or else the entry node. */
  node: string;
  /** The node that took the request. */
  entry: string;
  vmid: number;
  user: string;
  /** An upload's file. */
  file?: Buffer | undefined;
  may(path: string, privilege: string): boolean;
  /** Throws a 403 unless the user has the privilege. */
  require(path: string, privilege: string): void;
}

export const integer = z.string().regex(/^\d+$/, "type check ('integer') failed").transform(Number);
export const boolean = z.enum(["0", "1"], "type check ('boolean') failed").transform((text) => text === "1");
export const vmidParameter = integer.refine(
  (id) => id >= 100 && id <= 999_999_999,
  "invalid format - value does not look like a valid VM ID",
);

/** Parses the call's parameters with `shape`. As in Proxmox, an unknown parameter is an error. */
export function read<S extends z.ZodRawShape>(
  { parameters }: Pick<Call, "parameters">,
  shape: S,
): z.output<z.ZodObject<S>> {
  const result = z.strictObject(shape).safeParse(parameters);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  if (issue?.code === "unrecognized_keys") throw unknownParameter(issue.keys[0] ?? "");
  const name = String(issue?.path[0]);
  throw badParameter(name, name in parameters ? (issue?.message ?? "") : "property is missing and it is not optional");
}

export function unknownParameter(name: string): Failure {
  return badParameter(name, "property is not defined in schema and the schema does not allow additional properties");
}

/**
 * A successful response. Setting the `Connection` header makes Node's server close an idle connection after 5 s without
 * announcing that, as Proxmox's pveproxy does.
 */
export function answer(data: unknown): Response {
  return Response.json({ data: data ?? null }, { headers: { connection: "keep-alive" } });
}

export function refuse({ version }: Cluster, { message, status, errors }: Failure): Response {
  const init = { status, statusText: message.split("\n")[0] };
  if (status === 401 || status > 590) return new Response(null, init);
  if (status === 501) return new Response(message, init);
  const hasMessage = Number.parseFloat(version) >= 8.4;
  return Response.json({ data: null, ...(hasMessage && { message: `${message}\n` }), errors }, init);
}

const MAX_BODY_BYTES = 512 * 1024;

export async function readInput(request: Request): Promise<Pick<Call, "parameters" | "file">> {
  const body = Buffer.from(await request.arrayBuffer());
  const type = request.headers.get("content-type") ?? "";
  if (request.headers.has("transfer-encoding")) throw new Failure("chunked transfer encoding not supported", 501);
  if (["GET", "DELETE"].includes(request.method)) {
    if (body.length > 0) throw new Failure(`Unexpected content for method '${request.method}'`, 501);
    return { parameters: Object.fromEntries(new URL(request.url).searchParams) };
  }
  const [, boundary] = /^multipart\/form-data;\s*boundary=(\S+)/.exec(type) ?? [];
  if (boundary) return readUpload(body, boundary);
  if (body.length > MAX_BODY_BYTES) throw new Failure("for data too large", 501);
  if (!type.startsWith("application/json")) return { parameters: Object.fromEntries(new URLSearchParams(`${body}`)) };
  const entries = Object.entries(JSON.parse(`${body}`) as Record<string, unknown>);
  return {
    parameters: Object.fromEntries(
      entries.map(([key, value]) => [key, `${typeof value === "boolean" ? +value : value}`]),
    ),
  };
}

/** Proxmox's parser expects its few fields in a fixed order, and takes everything after them for the file. */
function readUpload(body: Buffer, boundary: string): Pick<Call, "parameters" | "file"> {
  const parameters: Record<string, string> = {};
  const lead = `--${boundary}\r\nContent-Disposition: form-data; name="`;
  let rest = body.toString("latin1");
  for (const name of ["content", "checksum-algorithm", "checksum"]) {
    const head = `${lead}${name}"\r\n\r\n`;
    if (!rest.startsWith(head)) continue;
    const end = rest.indexOf(`\r\n--${boundary}`);
    parameters[name] = rest.slice(head.length, end);
    rest = rest.slice(end + 2);
  }
  const [, field, filename] = /^([^"]*)"; filename="([^"]*)"\r\n/.exec(rest.slice(lead.length)) ?? [];
  if (!rest.startsWith(lead) || filename === undefined) throw new Failure("wrong Content-Disposition in multipart");
  if (field !== "filename") throw new Failure(`wrong field name '${field}' for file upload, expected 'filename'`);
  const file = Buffer.from(rest.slice(rest.indexOf("\r\n\r\n") + 4, rest.lastIndexOf(`\r\n--${boundary}--`)), "latin1");
  return { parameters: { ...parameters, filename }, file };
}
