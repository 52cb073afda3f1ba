import { Autocomplete, Text } from "@mantine/core";
import { useEveryPage } from "../api/queries.ts";
import { Panel } from "../components/page.tsx";
import { Loaded } from "../components/states.tsx";
import { counted, formatCount, valueText } from "../components/text.tsx";
import { useTypedParam } from "../components/url-state.ts";
import { useFactSuggestions } from "./fact-keys.ts";

interface Props {
  readonly target: string;
  readonly offline: boolean;
  readonly onNarrow: (target: string) => void;
}

const usualFact = "os";
const maxShown = 50;

/** How many of the listed members have each value of a fact. A value narrows the list. */
export function FactCounts({ target, offline, onNarrow }: Props) {
  const chosen = useTypedParam("by");
  const suggestions = useFactSuggestions();
  const fact = chosen.settled.trim() || usualFact;
  const query = useEveryPage("CountMembers", { target, offline, fact }, ({ counts }) => counts, { everyMs: 30_000 });
  // Any other character could mean something in a target.
  const termFor = (value: unknown): string | undefined =>
    value !== null && /^[\w.:/-]+$/.test(fact) && /^[\w.+-]+$/.test(String(value)) ? `G@${fact}:${value}` : undefined;
  const narrow = (term: string): void =>
    onNarrow(target === "*" ? term : `${/\bor\b/.test(target) ? `(${target})` : target} and ${term}`);

  return (
    <Panel title="Count by" className="side">
      <Autocomplete
        aria-label="Fact to count by"
        className="mono-input"
        placeholder={usualFact}
        {...suggestions}
        value={chosen.typed}
        onChange={chosen.type}
      />
      <Loaded query={query}>
        {(counts) => {
          const sorted = counts.toSorted((a, b) => b.count - a.count);
          return (
            <>
              <ul className="fact-counts" aria-label={`Members by ${fact}`}>
                {sorted.slice(0, maxShown).map(({ value = null, count }) => {
                  const term = termFor(value);
                  return (
                    <li key={JSON.stringify(value)}>
                      <button type="button" disabled={!term} onClick={() => term && narrow(term)}>
                        <span className="share" style={{ width: `${(100 * count) / (sorted[0]?.count ?? 1)}%` }} />
                        <span className="grow cut">{value === null ? "(none)" : valueText(value).slice(0, 200)}</span>
                        <b>{formatCount(count)}</b>
                      </button>
                    </li>
                  );
                })}
              </ul>
              {(sorted.length > maxShown || sorted.length === 0) && (
                <Text size="xs" c="dimmed">
                  {sorted.length === 0
                    ? "Nothing to count."
                    : `And ${counted(sorted.length - maxShown, "rarer value")}.`}
                </Text>
              )}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}
