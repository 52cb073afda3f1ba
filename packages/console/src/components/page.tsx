import { Anchor, Group, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { ChevronLeft } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";

interface PageProps {
  readonly title: string;
  /** Beside the title. */
  readonly badge?: ReactNode;
  readonly summary?: ReactNode;
  readonly back?: { readonly href: string; readonly label: string };
  readonly actions?: ReactNode;
  /** The view is as high as the window, and its last part scrolls. */
  readonly fills?: boolean;
  readonly children: ReactNode;
}

export function Page({ title, badge, summary, back, actions, fills, children }: PageProps) {
  useDocumentTitle(`${title} · muster`);
  // A view that replaces another begins at its top, for the eye and for the keyboard.
  useEffect(() => {
    window.scrollTo(0, 0);
    if (document.activeElement === document.body && history.length > 1)
      document.getElementById("content")?.focus({ preventScroll: true });
  }, []);
  return (
    <div className="page" data-fills={fills}>
      <div className="page-head">
        <div className="grow">
          {back && (
            <Anchor component={Link} href={back.href} size="sm" className="back-link">
              <ChevronLeft size={14} /> {back.label}
            </Anchor>
          )}
          <Group gap="sm">
            <Title order={1} className="page-title">
              {title}
            </Title>
            {badge}
          </Group>
          {summary && <div className="page-summary">{summary}</div>}
        </div>
        <Group gap="xs">{actions}</Group>
      </div>
      {children}
    </div>
  );
}

interface PanelProps {
  readonly title?: ReactNode;
  readonly actions?: ReactNode;
  /** The content reaches the edges, as a table does. */
  readonly flush?: boolean;
  readonly className?: string;
  readonly children?: ReactNode;
}

export function Panel({ title, actions, flush, className = "", children }: PanelProps) {
  return (
    <section className={`panel ${className}`}>
      {title && (
        <div className="panel-head">
          <h2>{title}</h2>
          <Group gap="xs">{actions}</Group>
        </div>
      )}
      {flush ? children : <div className="panel-body">{children}</div>}
    </section>
  );
}

/** Names and values. Those with no value are left out. */
export function Details({ items }: { items: Readonly<Record<string, ReactNode>> }) {
  return (
    <dl className="details">
      {Object.entries(items).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
