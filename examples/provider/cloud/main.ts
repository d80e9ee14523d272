/** Runs a ToyCloud until Ctrl-C. The argument is the port, and 0 picks a free one. */
import { ToyCloud } from "./cloud.js";

const { url } = await new ToyCloud(Date.now).listen(Number(process.argv[2] ?? 8642));
console.log(`ToyCloud listens at ${url}`);
