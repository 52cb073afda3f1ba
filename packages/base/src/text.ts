/** At most `length` characters of `text`, never ending in half of one. */
export function excerpt(text: string, length: number): string {
  return (text.length <= length ? text : `${text.slice(0, length - 1)}…`).toWellFormed();
}

/** Someone's input, made short and unambiguous enough to stand in a message. */
export function quote(text: string): string {
  return JSON.stringify(excerpt(text, 80));
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}
