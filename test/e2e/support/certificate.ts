import { join } from "node:path";
import { run } from "./processes.js";

/** Writes a self-signed certificate for 127.0.0.1, which is therefore its own CA, and returns the two paths. */
export async function selfSigned(folder: string, name: string): Promise<{ cert: string; key: string }> {
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  await run("openssl", [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"],
    ...["-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key],
  ]);
  return { cert, key };
}
