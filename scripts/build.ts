import { join } from "node:path";
import { bundle } from "./bundle.js";

await bundle(join(import.meta.dirname, "../dist"));
