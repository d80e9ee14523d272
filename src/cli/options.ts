/** Options that several commands share. */
import { type Command, Option } from "commander";

export interface ClassOptions {
  filename: string[];
  class?: string;
  userData?: string;
  osCloud?: string;
  output: "text" | "json";
  logLevel: string;
}

export interface TlsFiles {
  tlsCert?: string;
  tlsKey?: string;
  tlsCa?: string;
}

export interface CallOptions extends ClassOptions, TlsFiles {
  endpoint?: string;
  providerId?: string;
  yes?: boolean;
  dryRun?: boolean;
}

export interface PeriodOptions {
  resourceExhaustedRetry?: string;
}

const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"];

/** Makes an option repeatable. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addClassOptions(command: Command): Command {
  return command
    .requiredOption(
      "-f, --filename <file>",
      "MachineClass and Secret manifests, as YAML or JSON; repeatable; - is standard input",
      collect,
    )
    .option("--class <name>", "the MachineClass to use if the files hold several, as NAME or NAMESPACE/NAME")
    .option("--os-cloud <name>", "take OpenStack credentials from this entry of clouds.yaml, instead of a Secret")
    .addOption(outputOption())
    .addOption(logLevelOption("silent"));
}

/** For a command that makes one of the driver's calls. */
export function addCallOptions(command: Command): Command {
  addClassOptions(command).option(
    "--endpoint <address>",
    "call the driver at unix:PATH or HOST:PORT, instead of running one in this process",
  );
  return addTlsOptions(command, "driver");
}

export function addTlsOptions(command: Command, peer: string): Command {
  return command
    .option("--tls-cert <file>", "mutual TLS: this side's certificate, as PEM")
    .option("--tls-key <file>", "mutual TLS: this side's private key, as PEM")
    .option("--tls-ca <file>", `mutual TLS: the CA that must have signed the ${peer}'s certificate`);
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "the output format; json prints one object per line")
    .choices(["text", "json"])
    .default("text");
}

export function periodOption(): Option {
  return new Option(
    "--resource-exhausted-retry <duration>",
    "the retry period: how long a Machine waits after its create failed for lack of capacity " +
      "(default: MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY, else 10m)",
  );
}

export function yesOption(): Option {
  return new Option("--yes", "go ahead even if the MachineClass is from a live cluster (it has MCM's finalizer)");
}

export function userDataOption(): Option {
  return new Option("--user-data <file>", "take the user data from this file, instead of a Secret");
}

export function logLevelOption(level: string): Option {
  return new Option("--log-level <level>", "the lowest level that is logged, as JSON on standard error")
    .choices(LOG_LEVELS)
    .default(level)
    .env("MCM_DRIVER_LOG_LEVEL");
}
