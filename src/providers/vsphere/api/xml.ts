/** vSphere's SOAP encoding. Every value stays a string, and children keep their order. */
import { XMLParser } from "fast-xml-parser";
import * as z from "zod";

/** A managed object reference. */
export class Ref {
  readonly type: string;
  readonly id: string;

  constructor(type: string, id: string) {
    this.type = type;
    this.id = id;
  }
}

export type Value = string | number | boolean | Ref | Element | Fields | readonly Value[] | undefined;

/**
 * Fields are written in the order of their keys. That must be the order in vCenter's schema, as vCenter rejects any
 * other. An array becomes one element for each entry.
 */
export interface Fields {
  readonly [name: string]: Value;
}

interface Content {
  /** `xsi:type`. */
  type?: string | undefined;
  /** The plain `type` attribute, which only a reference has. */
  refType?: string | undefined;
  text?: string | undefined;
  children?: readonly (readonly [string, Element])[] | undefined;
}

/** An element that was read, or one to be written. What was read can be sent back as it is. */
export class Element {
  readonly #content: Content;

  constructor(content: Content) {
    this.#content = content;
  }

  get type(): string {
    return this.#content.type ?? "";
  }

  get text(): string {
    return this.#content.text ?? "";
  }

  get ref(): Ref | undefined {
    const { refType } = this.#content;
    return refType === undefined ? undefined : new Ref(refType, this.text);
  }

  /** The children of that name, or all of them. */
  all(name?: string): Element[] {
    return (this.#content.children ?? []).flatMap(([key, child]) => (name === undefined || key === name ? child : []));
  }

  /** The first element at a path such as `backing.fileName`. */
  at(path: string): Element | undefined {
    return path.split(".").reduce<Element | undefined>((parent, name) => parent?.all(name)[0], this);
  }

  /** A copy in which those of these children that exist are replaced in place. */
  with(replacements: Fields): Element {
    const children = this.#content.children?.flatMap((child) =>
      Object.hasOwn(replacements, child[0]) ? childrenOf({ [child[0]]: replacements[child[0]] }) : [child],
    );
    return new Element({ ...this.#content, children });
  }

  toXml(name: string, extraAttributes = ""): string {
    const { type, refType, children = [] } = this.#content;
    const attributes = `${attribute("type", refType)}${attribute("xsi:type", type)}${extraAttributes}`;
    const inner = children.map(([key, child]) => child.toXml(key)).join("");
    return `<${name}${attributes}>${escapeXml(this.text)}${inner}</${name}>`;
  }
}

/** Builds an element with an `xsi:type`, for a value whose concrete type vCenter cannot infer. */
export function typed(type: string, content: Fields | string): Element {
  return new Element(typeof content === "string" ? { type, text: content } : { type, children: childrenOf(content) });
}

export function writeRequest(method: string, fields: Fields): string {
  const call = new Element({ children: childrenOf(fields) }).toXml(method, ' xmlns="urn:vim25"');
  return (
    '<?xml version="1.0" encoding="UTF-8"?><soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"' +
    ' xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">' +
    `<soapenv:Body>${call}</soapenv:Body></soapenv:Envelope>`
  );
}

/** Whether XML 1.0 can carry this text at all. It has no escape for most control characters. */
function isXmlText(text: string): boolean {
  return /^[\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u.test(text);
}

const parser = new XMLParser({
  preserveOrder: true,
  ignoreAttributes: false,
  attributeNamePrefix: "",
  ignoreDeclaration: true,
  parseTagValue: false,
  trimValues: false,
  // The parser decodes `&#34;` only when it is given a table of further entities.
  htmlEntities: {} as unknown as boolean,
});

/** The SOAP body of a whole envelope. Anything else, such as a proxy's page or half an answer, gives undefined. */
export function readBody(xml: string): Element | undefined {
  // Reject a truncated response here. The parser silently closes open tags, which would turn it into a shorter list.
  if (!/<\/(\w+:)?Envelope>\s*$/.test(xml.slice(-200))) return undefined;
  try {
    return toElement(parser.parse(xml), {}).at("Envelope.Body");
  } catch {
    return undefined;
  }
}

type ParsedNode = Record<string, unknown>;

function toElement(nodes: ParsedNode[], attributes: Record<string, string>): Element {
  const children: [string, Element][] = [];
  let text = "";
  for (const { ":@": own = {}, ...node } of nodes) {
    const [name = "", content] = Object.entries(node)[0] ?? [];
    if (name === "#text") text += content;
    else children.push([name.replace(/^.*:/, ""), toElement(content as ParsedNode[], own as Record<string, string>)]);
  }
  // The prefix of the schema-instance namespace is the server's choice.
  const type = Object.entries(attributes).find(([name]) => name.endsWith(":type"))?.[1];
  return new Element({ type, refType: attributes.type, children, text: children.length > 0 ? "" : text });
}

function childrenOf(fields: Fields): [string, Element][] {
  return Object.entries(fields).flatMap(([name, value]) =>
    elementsOf(value).map((one): [string, Element] => [name, one]),
  );
}

function elementsOf(value: Value): Element[] {
  if (value === undefined) return [];
  if (value instanceof Element) return [value];
  if (value instanceof Ref) return [new Element({ refType: value.type, text: value.id })];
  if (Array.isArray(value)) return value.flatMap(elementsOf);
  return [new Element(typeof value === "object" ? { children: childrenOf(value as Fields) } : { text: String(value) })];
}

function attribute(name: string, value: string | undefined): string {
  return value === undefined ? "" : ` ${name}="${escapeXml(value)}"`;
}

/** A carriage return is escaped since a parser would turn it into a line feed. */
function escapeXml(text: string): string {
  return text.replace(/[&<>"\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const xmlText = z.string().refine(isXmlText, "must not hold control characters");
