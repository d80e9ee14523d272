/** Makes the contract suite's schema folder from the vendors' files. docs/development.md shows how to use it. */
import { convertSchemas } from "./schemas/convert.js";
import { downloadUrl, SCHEMA_SOURCES } from "./schemas/sources.js";

const [first, second, ...rest] = process.argv.slice(2);
try {
  if (first === "--urls" && !second) {
    console.log(SCHEMA_SOURCES.map(downloadUrl).join("\n"));
  } else if (first && second && rest.length === 0) {
    for (const path of await convertSchemas(SCHEMA_SOURCES, first, second)) console.log(`wrote ${path}`);
  } else {
    console.error("usage: npm run schemas -- DOWNLOAD_FOLDER SCHEMA_FOLDER\n       npm run schemas -- --urls");
    process.exitCode = 2;
  }
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}
