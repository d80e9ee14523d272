import { createServer } from "node:http";
import type { DriverApi } from "../../driver/api.js";
import type { Address } from "./address.js";
import { bind } from "./bind.js";

/** Serves `/metrics` and `/healthz` for as long as the process runs, and returns the address. */
export function serveMetrics(driver: DriverApi, address: Extract<Address, { kind: "tcp" }>): Promise<string> {
  const server = createServer((request, response) => {
    const reply = (status: number, text: string, type = "text/plain"): void => {
      response.writeHead(status, { "content-type": `${type}; charset=utf-8` }).end(text);
    };
    const path = request.url?.split("?")[0];
    if (path === "/healthz") return reply(200, "ok\n");
    if (path !== "/metrics") return reply(404, "try /metrics or /healthz\n");
    driver.metrics().then(
      (text) => reply(200, text, "text/plain; version=0.0.4"),
      () => reply(500, "the metrics could not be collected\n"),
    );
  });
  return bind(server.unref(), address);
}
