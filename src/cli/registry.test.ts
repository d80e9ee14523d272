import { expect, it } from "vitest";
import { entryOf } from "../kit/shape.js";
import { providers } from "./registry.js";

it.each(providers.map(({ name }) => name))("has in %s a module that --provider-module would accept", async (name) => {
  const module = await import(`../providers/${name.toLowerCase()}/module.ts`);
  expect(entryOf(module.default, "default").name).toBe(name);
});
