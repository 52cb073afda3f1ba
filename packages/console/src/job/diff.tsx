const kinds: Readonly<Record<string, string>> = { "+": "added", "-": "removed", " ": "same" };

/** A unified diff. The signs stay, so that colour is not all that tells the lines apart. */
export function Diff({ lines }: { lines: readonly string[] }) {
  return (
    <pre className="diff">
      {lines.map((line, i) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: lines repeat, and are never reordered
        <span key={i} data-kind={kinds[line[0] ?? ""] ?? "note"}>
          {`${line}\n`}
        </span>
      ))}
    </pre>
  );
}
