import { expect, it } from "vitest";
import { proxyFor } from "./proxy.js";

const PROXY = "http://proxy.test:3128";

it.each([
  ["https://cloud.test", { HTTPS_PROXY: PROXY }, PROXY],
  ["https://cloud.test", { https_proxy: PROXY }, PROXY],
  ["https://cloud.test", { HTTPS_PROXY: PROXY, https_proxy: "http://other.test" }, PROXY],
  ["https://cloud.test", { HTTPS_PROXY: "proxy.test:3128" }, PROXY],
  ["https://cloud.test", { HTTP_PROXY: PROXY }, undefined],
  ["http://cloud.test", { HTTP_PROXY: PROXY }, PROXY],
  ["http://cloud.test", { HTTPS_PROXY: PROXY }, undefined],
  ["https://cloud.test", { HTTPS_PROXY: PROXY, no_proxy: "cloud.test" }, undefined],
  ["https://localhost", { HTTPS_PROXY: PROXY }, undefined],
  ["https://127.0.0.2", { HTTPS_PROXY: PROXY }, undefined],
  ["https://[::1]", { HTTPS_PROXY: PROXY }, undefined],
])("routes %s with %j through %s", (url, env, proxy) => {
  expect(proxyFor(new URL(url), env)).toBe(proxy);
});

it.each([
  ["*", "cloud.test", true],
  ["cloud.test", "nova.cloud.test", true],
  ["cloud.test", "mycloud.test", false],
  [".cloud.test", "nova.cloud.test", true],
  [".cloud.test", "cloud.test", false],
  ["*.cloud.test", "nova.cloud.test", true],
  ["a.test , CLOUD.test ,", "cloud.test", true],
  [",,", "cloud.test", false],
  ["cloud.test:443", "cloud.test", true],
  ["cloud.test:5000", "cloud.test", false],
  ["192.0.2.0/25", "192.0.2.7", true],
  ["192.0.2.0/25", "192.0.2.200", false],
  ["192.0.2.0/99", "192.0.2.7", false],
  ["192.0.2.7:5000", "192.0.2.7:5000", true],
  ["2001:db8::/32", "[2001:db8::5]", true],
  ["2001:db8:0::5", "[2001:db8::5]", true],
  ["[2001:db8::5]:5000", "[2001:db8::5]", false],
])("NO_PROXY=%j covers %s: %s", (NO_PROXY, host, covered) => {
  expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(covered ? undefined : PROXY);
});
