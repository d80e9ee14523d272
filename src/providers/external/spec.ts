import * as z from "zod";

export const specSchema = z
  .looseObject({
    tags: z
      .record(z.string(), z.string())
      .nullish()
      .describe(
        "The driver passes these to your service, like every other field. No `mcm-driver.*` tag applies to this " +
          "provider.",
      ),
  })
  .describe("Any fields that your service understands. The driver passes them on unchanged.");
