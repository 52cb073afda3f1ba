import { useDebouncedCallback } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { useSearchParams } from "wouter";

/** One parameter of the URL, so that a view can be linked to as it stands. An empty value is left out. */
export function useParam(name: string): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  const set = (value: string): void => {
    // Another parameter may have been set since this component was drawn.
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  };
  return [params.get(name) ?? "", set];
}

/** The same for a field that is typed into. `settled` follows `typed` once the typing pauses. */
export function useTypedParam(name: string): { typed: string; settled: string; type(value: string): void } {
  const [settled, settle] = useParam(name);
  const [typed, setTyped] = useState(settled);
  const settleSoon = useDebouncedCallback(settle, 150);
  useEffect(() => void (settleSoon.isPending() || setTyped(settled)), [settled, settleSoon]);
  return {
    typed,
    settled,
    type(value) {
      setTyped(value);
      settleSoon(value);
    },
  };
}

export function hrefOf(path: string, params: Readonly<Record<string, string | undefined>>): string {
  const query = String(
    new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []))),
  );
  return query ? `${path}?${query}` : path;
}
