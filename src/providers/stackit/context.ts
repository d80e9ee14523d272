import type * as kit from "../../kit/index.js";
import type { Connection } from "./api/connection.js";
import type { Basics } from "./spec.js";

export type ClassContext = kit.ClassContext<Connection, Basics>;
export type ListContext = kit.ListContext<ClassContext>;
export type MachineContext = kit.MachineContext<Connection, Basics>;
