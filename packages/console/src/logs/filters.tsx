import { NativeSelect, TextInput } from "@mantine/core";
import { useSearchParams } from "wouter";
import { useParam, useTypedParam } from "../components/url-state.ts";

/** A filter that is kept in the URL under `name`. */
export function TextFilter({ name, label, type }: { name: string; label: string; type?: string }) {
  const param = useTypedParam(name);
  return (
    <TextInput
      size="xs"
      label={label}
      type={type}
      autoComplete="off"
      value={param.typed}
      onChange={({ target }) => param.type(target.value)}
    />
  );
}

interface ChoiceProps {
  readonly name: string;
  readonly label: string;
  readonly choices: readonly (string | { value: string; label: string })[];
}

/** The same, with a few values to choose from. */
export function ChoiceFilter({ name, label, choices }: ChoiceProps) {
  const [value, setValue] = useParam(name);
  const data = [{ value: "", label: "Any" }, ...choices];
  return (
    <NativeSelect size="xs" label={label} data={data} value={value} onChange={({ target }) => setValue(target.value)} />
  );
}

export function TimeFilters() {
  return (
    <>
      <TextFilter name="since" label="From" type="datetime-local" />
      <TextFilter name="until" label="Until" type="datetime-local" />
    </>
  );
}

/** The filters in the URL. Those that are not set are undefined, and the two times are as the API takes them. */
export function useFilters(): { readonly [name: string]: string | undefined } {
  const [params] = useSearchParams();
  const filters = Object.fromEntries([...params].map(([name, value]) => [name, value.trim() || undefined]));
  const toTime = (text = ""): string | undefined =>
    Number.isNaN(Date.parse(text)) ? undefined : new Date(text).toISOString();
  return { ...filters, since: toTime(filters.since), until: toTime(filters.until) };
}

export const isFiltered = (filters: object): boolean => Object.values(filters).some(Boolean);
