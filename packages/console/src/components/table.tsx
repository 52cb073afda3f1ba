import { Button, Center } from "@mantine/core";
import type { ReactNode } from "react";

/** A table that scrolls sideways on a narrow screen. A heading that is empty is for a column of buttons. */
export function Table({
  label,
  headings,
  children,
}: {
  label: string;
  headings: readonly string[];
  children: ReactNode;
}) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section className="table-scroll" aria-label={label} tabIndex={0}>
      <table className="table">
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading}>{heading || <span className="unseen">Actions</span>}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </section>
  );
}

export function More({
  pages,
  label = "Show older",
}: {
  label?: string;
  pages: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };
}) {
  return (
    pages.hasNextPage && (
      <Center p="sm">
        <Button variant="default" size="xs" loading={pages.isFetchingNextPage} onClick={() => pages.fetchNextPage()}>
          {label}
        </Button>
      </Center>
    )
  );
}
