import { type DescEnum, type DescField, type DescMessage, type DescMethod, ScalarType } from "@bufbuild/protobuf";

export type Schema = Readonly<Record<string, unknown>>;

/** The messages that protobuf's JSON mapping writes in a form of their own. */
const wellKnown: Readonly<Record<string, Schema>> = {
  "google.protobuf.Duration": { type: "string", pattern: "^-?\\d+(\\.\\d+)?s$", examples: ["30s"] },
  "google.protobuf.Timestamp": { type: "string", format: "date-time" },
  "google.protobuf.Struct": { type: "object", additionalProperties: true },
  "google.protobuf.Value": {},
};

const scalars: Partial<Record<ScalarType, Schema>> = {
  [ScalarType.STRING]: { type: "string" },
  [ScalarType.BOOL]: { type: "boolean" },
  [ScalarType.BYTES]: { type: "string", contentEncoding: "base64" },
  [ScalarType.DOUBLE]: { type: "number" },
  [ScalarType.FLOAT]: { type: "number" },
  [ScalarType.INT64]: { type: "string", format: "int64" },
  [ScalarType.UINT64]: { type: "string", format: "uint64" },
  [ScalarType.UINT32]: { type: "integer", minimum: 0 },
};

export const refTo = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` });

/** Collects the JSON schemas of messages, and of all that they contain. */
export class JsonSchemas {
  readonly byName: Record<string, Schema> = {};

  /** Returns a reference to the type's schema. */
  add(type: DescMessage | DescEnum): Schema {
    const special = wellKnown[type.typeName];
    if (special) return special;
    if (!(type.name in this.byName)) {
      // A message may contain itself.
      this.byName[type.name] = {};
      this.byName[type.name] = type.kind === "enum" ? enumSchemaOf(type) : this.#messageSchemaOf(type);
    }
    return refTo(type.name);
  }

  #messageSchemaOf(message: DescMessage): Schema {
    const properties = message.fields.map((field) => {
      const rivals = field.oneof?.fields.map(({ jsonName }) => jsonName).join(", ");
      const description = commentOf(field) + (rivals ? `\n\nAt most one of ${rivals} is set.` : "");
      return [field.jsonName, { ...this.#fieldSchemaOf(field), description }];
    });
    return { type: "object", description: commentOf(message), properties: Object.fromEntries(properties) };
  }

  #fieldSchemaOf(field: DescField): Schema {
    const type = field.message ?? field.enum;
    const single = type ? this.add(type) : (scalars[field.scalar as ScalarType] ?? { type: "integer" });
    if (field.fieldKind === "list") return { type: "array", items: single };
    return field.fieldKind === "map" ? { type: "object", additionalProperties: single } : single;
  }
}

function enumSchemaOf(type: DescEnum): Schema {
  const values = type.values.map(({ name }, i) => `- ${name}: ${commentAt(type, [...pathOf(type), 2, i])}`);
  const description = [commentOf(type), "", ...values.map((line) => line.replaceAll("\n", " "))].join("\n");
  return { type: "string", description, enum: type.values.map(({ name }) => name) };
}

type Declaration = DescMessage | DescEnum | DescField | DescMethod | DescMethod["parent"];

/** The comment above a declaration in its .proto file. */
export function commentOf(item: Declaration): string {
  return commentAt("file" in item ? item : item.parent, pathOf(item));
}

function commentAt({ file }: Pick<DescMessage, "file">, path: readonly number[]): string {
  const found = file.proto.sourceCodeInfo?.location.find(
    (location) => location.leadingComments && String(location.path) === String(path),
  );
  return (found?.leadingComments ?? "").replace(/^ /gm, "").trim();
}

/** As in descriptor.proto, whose field numbers these are. muster declares no type inside another. */
function pathOf(item: Declaration): number[] {
  switch (item.kind) {
    case "message":
      return [4, item.file.messages.indexOf(item)];
    case "enum":
      return [5, item.file.enums.indexOf(item)];
    case "service":
      return [6, item.file.services.indexOf(item)];
    case "field":
      return [...pathOf(item.parent), 2, item.parent.proto.field.indexOf(item.proto)];
    case "rpc":
      return [...pathOf(item.parent), 2, item.parent.methods.indexOf(item)];
  }
}
