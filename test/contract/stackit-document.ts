import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { readSchema } from "./schema-folder.js";

// biome-ignore lint/suspicious/noExplicitAny: any part of an OpenAPI document
type Fragment = Record<string, any>;

export interface Exchange {
  method: string;
  url: URL;
  sent: string;
  status: number;
  answer: string;
}

const PROJECT = "/v2/projects/{projectId}/regions/{region}";

/** services/iaas/v2/iaas.json of github.com/stackitcloud/stackit-api-specifications, or an excerpt of it. */
export function loadDocument() {
  const document: Fragment = readSchema("stackit/iaas-v2.openapi.json");
  const ajv = new Ajv({ strict: false, allErrors: true, unicodeRegExp: false, formats: { json: true } });
  addFormats(ajv);

  const follow = (part: Fragment): Fragment =>
    part.$ref
      ? part.$ref
          .split("/")
          .slice(1)
          .reduce((parent: Fragment, key: string) => parent[key], document)
      : part;

  /** The document allows any further field, which would hide a misspelt one. This schema allows none. */
  function strict(part: Fragment, forbidden: "readOnly" | "writeOnly"): Fragment {
    const { allOf = [], ...own } = follow(part);
    const schema: Fragment = {};
    for (const one of [...allOf.map((base: Fragment) => strict(base, forbidden)), own]) {
      const properties = { ...schema.properties };
      for (const [name, field] of Object.entries<Fragment>(one.properties ?? {})) {
        if (!field[forbidden]) properties[name] = strict(field, forbidden);
      }
      const required = [...new Set([...(schema.required ?? []), ...(one.required ?? [])])];
      Object.assign(schema, one, one.properties && { properties, required, additionalProperties: false });
      if (one.items) schema.items = strict(one.items, forbidden);
      if (one.oneOf) schema.oneOf = one.oneOf.map((choice: Fragment) => strict(choice, forbidden));
    }
    return schema;
  }

  const validators = new Map<Fragment, ReturnType<Ajv["compile"]>>();
  function judge(what: string, schema: Fragment, value: unknown, forbidden: "readOnly" | "writeOnly"): string[] {
    const validate = validators.get(schema) ?? ajv.compile(strict(schema, forbidden));
    validators.set(schema, validate);
    return validate(value) ? [] : [`${what}: ${JSON.stringify(validate.errors)}`];
  }

  function judgeBody(what: string, holder: Fragment | undefined, text: string, forbidden: "readOnly" | "writeOnly") {
    const schema = holder && follow(holder).content?.["application/json"].schema;
    if (!schema) return text === "" ? [] : [`${what} must have no body`];
    return judge(what, schema, JSON.parse(text), forbidden);
  }

  function find({ method, url }: Exchange) {
    for (const [template, item] of Object.entries<Fragment>(document.paths)) {
      const match = new RegExp(`^${template.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(url.pathname);
      const operation = item[method.toLowerCase()];
      if (!match || !operation) continue;
      const parameters: Fragment[] = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map(follow);
      return { template, operation, parameters, values: [...Object.entries(match.groups ?? {}), ...url.searchParams] };
    }
  }

  return {
    isWhole: `${PROJECT}/machine-types` in document.paths,

    operationOf(exchange: Exchange) {
      const found = find(exchange);
      return found && `${exchange.method} ${found.template.replace(PROJECT, "")}`;
    },

    faultsOf(exchange: Exchange): string[] {
      const { method, url, sent, status, answer } = exchange;
      const name = `${method} ${url.pathname}`;
      const found = find(exchange);
      if (!found) return [`${name} is not an operation`];
      const { operation, parameters, values } = found;
      const response = operation.responses[status];
      return [
        ...values.flatMap(([key, value]) => {
          const parameter = parameters.find((one) => one.name === key);
          return parameter ? judge(`${name} ${key}`, parameter.schema, value, "readOnly") : [`${name} takes no ${key}`];
        }),
        ...judgeBody(`the request of ${name}`, operation.requestBody, sent, "readOnly"),
        ...(response
          ? judgeBody(`the answer to ${name}`, response, answer, "writeOnly")
          : [`${name} has no ${status}`]),
      ];
    },
  };
}
