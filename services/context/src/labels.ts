import { invalid, limits, quote } from "@muster/protocol";

export function checkLabelKey(key: string): void {
  if (key.length > limits.nameLength || !/^[A-Za-z0-9]([\w./-]*\w)?$/.test(key)) {
    throw invalid(
      `the label key ${quote(key)} must begin and end with a letter or a digit, hold only those, ".", "_", "-" ` +
        `and "/", and have at most ${limits.nameLength} characters`,
    );
  }
}

export function checkLabels(labels: Readonly<Record<string, string>>): void {
  const entries = Object.entries(labels);
  if (entries.length > limits.labelsPerMember) {
    throw invalid(`that is ${entries.length} labels, and the limit is ${limits.labelsPerMember} for a member`);
  }
  for (const [key, value] of entries) {
    checkLabelKey(key);
    if (value.length > limits.labelValueLength) {
      throw invalid(`the label ${key} has ${value.length} characters, and the limit is ${limits.labelValueLength}`);
    }
    if (/\p{Cc}/u.test(value)) throw invalid(`the label ${key} must be one line, with no control characters`);
  }
}
