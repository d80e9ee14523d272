/** Recognises the format of user data, and finds the mistakes that are typical of it. An unknown format is accepted. */
import { parseJson, valueAt } from "../../support/json.js";
import { isBase64 } from "../manifests/secrets.js";
import { cloudConfigFault, jsonFault } from "./syntax.js";

export interface Reading {
  /** What is wrong, as the rest of a sentence about the user data, such as "is UTF-16". */
  fault?: string;
  /** True if it needs no bootstrap token: it has its own credentials, or what it runs cannot be seen here. */
  mayLackToken?: boolean;
}

/** cloud-init skips white space before a header, ignores its case, and goes by how the line starts. */
const CLOUD_CONFIG = /^#cloud-config(?!-archive|-jsonp)/i;
const JINJA = /^## template: jinja/i;
const INCLUDE = /^#include/i;
const OTHER_HEADER = /^#(!|cloud-|part-handler)/i;
/** cloud-init looks for the MIME header only in the first 4,096 characters. */
const MIME = /^.{0,4096}mime-version:/is;
/** Keys of the modules that a node's cloud-config is likely to use. */
const CLOUD_CONFIG_KEY =
  /^(runcmd|bootcmd|write_files|users|packages|package_update|package_upgrade|ssh_authorized_keys|hostname|apt|mounts|ntp|ca_certs):/m;
/** "#!/", "#cloud", "## tem", "{", "Content-" and gzip, in base64. */
const ENCODED_START = /^(IyEv|I2Nsb3Vk|IyMgdGVt|e[wy]|Q29udGVudC|H4sI)/;
const NO_HEADER = 'looks like a cloud-config, but cloud-init ignores it unless it starts with "#cloud-config"';

export function readFormat(whole: string): Reading {
  const text = whole.replaceAll("\r\n", "\n");
  // This is how a UTF-16 byte order mark (BOM) and the next letter look when they are read as UTF-8.
  if (/^\ufffd{2}.?\0/s.test(text)) return { fault: "is UTF-16; save it as UTF-8", mayLackToken: true };
  if (isTalos(text)) return { mayLackToken: true };
  // Unlike cloud-init, JavaScript takes a BOM for white space.
  const start = text.trimStart();
  if (text.slice(0, text.length - start.length).includes("\ufeff")) {
    const fault = "starts with a byte order mark (BOM), so neither cloud-init nor Ignition reads it; save it without";
    return { ...readFormat(start), fault };
  }
  if (start.startsWith("{")) return readJson(text);
  if (INCLUDE.test(start)) return { mayLackToken: true };
  return { fault: textFault(text, start) };
}

/** Whether the text is a Talos machine config, or a Talos document that only says where the machine gets one. */
function isTalos(text: string): boolean {
  const isScript = /^\s*#(!|cloud-)/i.test(text);
  const hasMachine = /^version: *["']?v1alpha1/m.test(text) && /^machine:/m.test(text);
  return !isScript && (hasMachine || /^apiVersion: *["']?v1alpha1/m.test(text));
}

function readJson(text: string): Reading {
  const { merge, replace } = Object(valueAt(parseJson(text), "ignition", "config"));
  return { fault: jsonFault(text), mayLackToken: Boolean(merge?.[0]?.source || replace?.source) };
}

function textFault(text: string, start: string): string | undefined {
  // A Jinja template is not YAML until it is rendered, and its "#cloud-config" header may come after any statement.
  if (JINJA.test(start)) {
    const lacksHeader = CLOUD_CONFIG_KEY.test(text) && !/#(!|cloud-)/i.test(text);
    return lacksHeader ? `${NO_HEADER} after the template's line` : undefined;
  }
  if (CLOUD_CONFIG.test(start)) {
    const isTemplate = JINJA.test(start.slice(start.indexOf("\n") + 1));
    return isTemplate ? 'is not rendered, since "## template: jinja" is not its first line' : cloudConfigFault(text);
  }
  if (OTHER_HEADER.test(start) || MIME.test(text)) return undefined;
  if (/^variant:/m.test(text)) return "is Butane, which Ignition cannot read; transpile it with butane";
  if (CLOUD_CONFIG_KEY.test(text) || /^ *# *cloud-config *$/im.test(text)) return NO_HEADER;
  if (!ENCODED_START.test(start) || !isBase64(start)) return undefined;
  return "is base64, which the guest gets undecoded; base64 belongs under data, and plain text under stringData";
}
