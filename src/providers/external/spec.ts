import * as z from "zod";

export const specSchema = z
  .looseObject({
    tags: z
      .record(z.string(), z.string())
      .nullish()
      .describe("Passed to the service, as is every other field. No `mcm-driver.*` tag applies to this provider."),
  })
  .describe("Any fields that the service understands. It gets them as they are.");
