import { describe, expect, it } from "vitest";
import { Progress } from "../../src/cli/output/progress.js";
import { formatTable } from "../../src/cli/output/table.js";
import { createProgram } from "../../src/cli/program.js";
import { run } from "./command.js";

describe("--help", () => {
  const names = createProgram().commands.map((command) => command.name());

  it.each(["", ...names])("of %j has examples that the command accepts", async (name) => {
    const program = createProgram();
    let help = "";
    const command = program.commands.find((one) => one.name() === name) ?? program;
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const examples = help.split("Examples:\n")[1]?.match(/(?<=^ {2}mcm-driver ).*/gm) ?? [];
    expect(examples.length).toBeGreaterThan(0);

    for (const example of examples) {
      const parser = createProgram();
      const reached: string[] = [];
      for (const one of parser.commands) one.action(() => void reached.push(one.name()));
      await parser.parseAsync(example.split(" "), { from: "user" });
      expect(reached).toEqual([name || example.split(" ")[0]]);
    }
  });

  it("goes to standard output with status 0, while an unknown command has status 2", async () => {
    expect(await run("--help")).toEqual({ status: 0, stdout: expect.stringContaining("Examples:"), stderr: "" });
    expect(await run("craete")).toEqual({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining("Did you mean create?"),
    });
  });
});

describe("colour", () => {
  it("stays out of a pipe unless it is forced", async () => {
    expect((await run("list -f absent")).stderr).toMatch(/^error: /);
    expect((await run("list -f absent", { env: { FORCE_COLOR: "1" } })).stderr).toContain("\x1b[31merror:");
  });
});

describe("progress", () => {
  function screen(isTTY: boolean) {
    const written: string[] = [];
    return { written, progress: new Progress({ isTTY, columns: 60, write: (text) => written.push(text) }) };
  }

  it("shows the latest step on one line of a terminal, and erases it", () => {
    const { written, progress } = screen(true);
    progress.update("worker-1", "x".repeat(100));
    expect(written[0]?.replace("\r\x1b[K", "")).toHaveLength(59);
    progress.update("worker-2", "waiting for the volume");
    expect(written.at(-1)).toContain("worker-2 (and 1 more): waiting for the volume");
    progress.finish("worker-1");
    progress.finish("worker-2");
    expect(written.at(-1)).toBe("\r\x1b[K");
  });

  it("writes nothing to a pipe", () => {
    const { written, progress } = screen(false);
    progress.update("worker-1", "waiting");
    progress.finish("worker-1");
    expect(written).toEqual([]);
  });
});

describe("a table", () => {
  it("shows a cloud's control characters as text", () => {
    expect(formatTable(["NAME", "N"], [["a\nb\x1b", 1]]).split("\n")[1]).toBe("a\\x0ab\\x1b   1");
  });
});
