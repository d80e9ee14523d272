/** All that a provider takes from the kit. Only its entry, which must stay light, imports single files. */
export type { Access } from "./access.js";
export { AnswerError } from "./answers.js";
export type { Audit, AuditedPart } from "./audit.js";
export { type ClassContext, defineProvider, type MachineContext } from "./define.js";
export { type Code, DriverError, type Verdict } from "./errors.js";
export {
  type Fault,
  type FieldPath,
  formatFault,
  InvalidInput,
  invalidField,
  nameLengthFaults,
  refuseFaults,
} from "./faults.js";
export { type Findings, type Quota, timesIn } from "./findings.js";
export { Login } from "./login.js";
export { Lookups } from "./lookups.js";
export { namedLikeMachine, poolOf } from "./machine-names.js";
export { isInNamespace, leftAlone, outsidePlace } from "./ownership.js";
export { MAX_PAGES, type Page, readPages } from "./paging.js";
export { outOf, type Part, type Resource, type Shortage, shareOf, spaceShortage, usageIn } from "./parts.js";
export {
  type Address,
  type ClassInput,
  type DeletionReport,
  type Finding,
  type Listing,
  type Machine,
  type MachineCall,
  type MachineInfo,
  type MachineStatus,
  machineKey,
  type Runtime,
  type Stock,
  type VariableUse,
} from "./provider.js";
export { warnOfRemains } from "./remains.js";
export {
  acrossFields,
  faultsOf,
  httpURL,
  listUpTo,
  parseCredentials,
  parseOrRefuse,
  secretText,
  wholeNumber,
} from "./schema.js";
export type { ListContext } from "./shared-lists.js";
export { SharedPolls } from "./shared-polls.js";
export { asOnePart, UnstartedClones } from "./unstarted-clones.js";
export { waitFor } from "./wait.js";
export { writeOnce } from "./write-once.js";
