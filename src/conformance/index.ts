/**
 * `mcm-driver/conformance`: the rules that every provider follows, as a Vitest suite.
 * It is a released interface, recorded in docs/api/conformance.api.md. docs/adding-a-provider.md is the guide.
 *
 * @packageDocumentation
 */
export type {
  Backend,
  Capability,
  CloudObject,
  CloudReply,
  CloudRequest,
  Harness,
  HarnessOptions,
  Interceptor,
  ShortageCause,
  TestClass,
} from "./harness.js";
export { describeConformance } from "./suite.js";
