#!/usr/bin/env node
import { CommanderError } from "commander";
import { printError } from "./output/print.js";
import { createProgram } from "./program.js";
import { messageOf, UsageError } from "./usage.js";

// A reader that closes the pipe early, such as `head`, must not cut off the calls that are still running.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

try {
  await createProgram().parseAsync();
} catch (caught) {
  if (caught instanceof CommanderError) {
    process.exitCode = caught.exitCode === 0 ? 0 : 2;
  } else {
    printError(messageOf(caught));
    process.exitCode = caught instanceof UsageError ? 2 : 1;
  }
}
