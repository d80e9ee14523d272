/**
 * `mcm-driver/kit`: all that a provider is built from. The built-in providers import the kit only through this file.
 * It is a released interface, recorded in docs/api/kit.api.md. docs/adding-a-provider.md is the guide.
 *
 * @packageDocumentation
 */
export type { Clock } from "../support/clock.js";
export { type HttpClient, type HttpRequest, path } from "../support/http/client.js";
export type { HttpResponse } from "../support/http/types.js";
export type { Access } from "./access.js";
export { AnswerError } from "./answers.js";
export type { Audit, AuditedPart } from "./audit.js";
export { type ClassContext, defineProvider, type MachineContext, type ProviderDefinition } from "./definition.js";
export { type Code, DriverError, type Verdict } from "./errors.js";
export { type Fault, type FieldPath, formatFault, InvalidInput, invalidField, refuseFaults } from "./faults.js";
export type { Findings, Quota } from "./findings.js";
export { Login } from "./login.js";
export { leftAlone, outsidePlace } from "./ownership.js";
export { type Page, readPages } from "./paging.js";
export { outOf, type Part, type Resource, type Shortage, shareOf, type Usage, usageIn } from "./parts.js";
export type {
  Address,
  ClassInput,
  DeletionReport,
  Finding,
  Listing,
  Machine,
  MachineCall,
  MachineInfo,
  MachineStatus,
  Runtime,
  Stock,
  VariableUse,
} from "./provider.js";
export { warnOfRemains } from "./remains.js";
export { faultsOf, httpURL, parseCredentials, parseOrRefuse, secretText } from "./schema.js";
export type { ListContext } from "./shared-lists.js";
export { waitFor } from "./wait.js";
export { writeOnce } from "./write-once.js";
