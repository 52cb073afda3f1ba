import { formatBytes, quote } from "@muster/base";
import { invalid } from "./error.ts";
import { limits } from "./limits.ts";

type Pairs = Readonly<Record<string, string>>;

function checkKey(what: string, key: string): void {
  if (key.length > limits.nameLength || !/^[A-Za-z0-9]([\w./-]*\w)?$/.test(key)) {
    throw invalid(
      `the ${what} key ${quote(key)} must begin and end with a letter or a digit, hold only those, ".", "_", "-" ` +
        `and "/", and have at most ${limits.nameLength} characters`,
    );
  }
}

export function checkLabels(labels: Pairs): void {
  const entries = Object.entries(labels);
  if (entries.length > limits.labelsPerMember) {
    throw invalid(`that is ${entries.length} labels, and the limit is ${limits.labelsPerMember}`);
  }
  for (const [key, value] of entries) {
    checkKey("label", key);
    if (value.length > limits.labelValueLength) {
      throw invalid(`the label ${key} has ${value.length} characters, and the limit is ${limits.labelValueLength}`);
    }
    if (/\p{Cc}/u.test(value)) throw invalid(`the label ${key} must be one line, with no control characters`);
  }
}

export function checkAnnotations(annotations: Pairs): void {
  for (const key of Object.keys(annotations)) checkKey("annotation", key);
  if (Buffer.byteLength(Object.entries(annotations).flat().join("")) > limits.annotationBytes) {
    throw invalid(`the annotations are over the limit of ${formatBytes(limits.annotationBytes)}`);
  }
}

/** On a job that a reactor publishes: which handler did, and how many handlers in a row led to it. */
export const reactorAnnotations = { handler: "muster/handler", depth: "muster/depth" } as const;

export function isReactorAnnotation(key: string): boolean {
  return Object.values<string>(reactorAnnotations).includes(key);
}

/** On a job that the automation service publishes: what it is a part of. */
export const automationLabels = {
  runbook: "muster/runbook",
  execution: "muster/execution",
  step: "muster/step",
  schedule: "muster/schedule",
} as const;

/** A change of labels, or of annotations. */
export interface Edit {
  readonly set: Pairs;
  readonly remove: readonly string[];
}

export function checkEdit(what: "label" | "annotation", { set, remove }: Edit): void {
  (what === "label" ? checkLabels : checkAnnotations)(set);
  for (const key of remove) {
    checkKey(what, key);
    if (Object.hasOwn(set, key)) throw invalid(`the ${what} ${key} is both set and removed`);
  }
}
