import { Button } from "@mantine/core";
import {
  Activity,
  BellRing,
  BookOpen,
  CalendarClock,
  History,
  KeyRound,
  Layers,
  ListChecks,
  type LucideIcon,
  Package,
  Play,
  ScrollText,
  Server,
  ShieldCheck,
  SquareTerminal,
  Users,
} from "lucide-react";
import type { ComponentType } from "react";
import { Link, Redirect, Route, Switch } from "wouter";
import { SessionsPage } from "./access/sessions-page.tsx";
import { TokensPage } from "./access/tokens-page.tsx";
import { type Identity, useIdentity } from "./api/identity.ts";
import { ApprovalsPage } from "./automation/approvals-page.tsx";
import { ExecutionPage } from "./automation/execution-page.tsx";
import { ExecutionsPage } from "./automation/executions-page.tsx";
import { NotificationsPage } from "./automation/notifications-page.tsx";
import { RunbookPage } from "./automation/runbook-page.tsx";
import { RunbooksPage } from "./automation/runbooks-page.tsx";
import { SchedulePage } from "./automation/schedule-page.tsx";
import { SchedulesPage } from "./automation/schedules-page.tsx";
import { Page } from "./components/page.tsx";
import { Empty } from "./components/states.tsx";
import { FleetPage } from "./fleet/fleet-page.tsx";
import { GroupsPage } from "./fleet/groups-page.tsx";
import { MemberPage } from "./fleet/member-page.tsx";
import { ReleasesPage } from "./fleet/releases-page.tsx";
import { HealthPage } from "./health-page.tsx";
import { JobPage } from "./job/job-page.tsx";
import { RunOfMemberPage } from "./job/run-of-member-page.tsx";
import { AuditPage } from "./logs/audit-page.tsx";
import { JobsPage } from "./logs/jobs-page.tsx";
import { RunPage } from "./run/run-page.tsx";
import { TunnelPage } from "./tunnels/tunnel-page.tsx";
import { TunnelsPage } from "./tunnels/tunnels-page.tsx";

interface Section {
  readonly path: string;
  readonly label: string;
  readonly icon: LucideIcon;
  readonly page: ComponentType;
  /** Default: anyone but a runbook token. */
  readonly isFor?: (identity: Identity) => boolean;
}

const forAdministrators = ({ mayAdminister }: Identity): boolean => mayAdminister;

const forRunbookReaders = ({ mayReadRunbooks }: Identity): boolean => mayReadRunbooks;
const forUnscoped = ({ token }: Identity): boolean => !token.scope;

export const isOffered = ({ isFor }: Section, identity: Identity): boolean =>
  isFor?.(identity) ?? !identity.isRunbookToken;

const fleetSections: readonly Section[] = [
  { path: "/fleet", label: "Fleet", icon: Server, page: FleetPage },
  { path: "/run", label: "Run", icon: Play, page: RunPage, isFor: ({ mayRun }) => mayRun },
  { path: "/jobs", label: "Jobs", icon: History, page: JobsPage },
  { path: "/tunnels", label: "Tunnels", icon: SquareTerminal, page: TunnelsPage, isFor: ({ mayRun }) => mayRun },
  // The mesh hides every group's target from a token that is limited to some members.
  {
    path: "/groups",
    label: "Groups",
    icon: Layers,
    page: GroupsPage,
    isFor: ({ token, isRunbookToken }) => !token.scope?.target && !isRunbookToken,
  },
];

const automationSections: readonly Section[] = [
  { path: "/runbooks", label: "Runbooks", icon: BookOpen, page: RunbooksPage, isFor: forRunbookReaders },
  { path: "/executions", label: "Executions", icon: ListChecks, page: ExecutionsPage, isFor: forRunbookReaders },
  { path: "/approvals", label: "Approvals", icon: ShieldCheck, page: ApprovalsPage, isFor: forUnscoped },
  { path: "/schedules", label: "Schedules", icon: CalendarClock, page: SchedulesPage },
  { path: "/notifications", label: "Notifications", icon: BellRing, page: NotificationsPage, isFor: forUnscoped },
];

const meshSections: readonly Section[] = [
  { path: "/audit", label: "Audit", icon: ScrollText, page: AuditPage, isFor: forAdministrators },
  { path: "/tokens", label: "Tokens", icon: KeyRound, page: TokensPage, isFor: forAdministrators },
  { path: "/sessions", label: "Sessions", icon: Users, page: SessionsPage, isFor: () => true },
  { path: "/releases", label: "Releases", icon: Package, page: ReleasesPage },
  { path: "/health", label: "Health", icon: Activity, page: HealthPage },
];

/** The views that the navigation lists. */
export const sectionGroups = [fleetSections, automationSections, meshSections];

export function Routes() {
  const identity = useIdentity();
  return (
    <Switch>
      <Route path="/">
        <Redirect to={identity.isRunbookToken ? "/runbooks" : "/fleet"} replace />
      </Route>
      {sectionGroups.flat().map((section) => (
        <Route key={section.path} path={section.path}>
          {isOffered(section, identity) ? (
            <section.page />
          ) : (
            <DeadEnd title={section.label} why="Your role does not allow this page" />
          )}
        </Route>
      ))}
      <Route path="/members/:id">{({ id }) => <MemberPage key={id} id={id} />}</Route>
      <Route path="/jobs/:id">{({ id }) => <JobPage key={id} id={id} />}</Route>
      <Route path="/jobs/:id/members/:member">
        {({ id, member }) => <RunOfMemberPage key={`${id} ${member}`} jobId={id} member={member} />}
      </Route>
      <Route path="/tunnels/:id">{({ id }) => <TunnelPage key={id} id={id} />}</Route>
      <Route path="/runbooks/:name">{({ name }) => <RunbookPage key={name} name={name} />}</Route>
      <Route path="/executions/:id">{({ id }) => <ExecutionPage key={id} id={id} />}</Route>
      <Route path="/schedules/:name">{({ name }) => <SchedulePage key={name} name={name} />}</Route>
      <Route>
        <DeadEnd title="Not found" why="There is no page at this address" />
      </Route>
    </Switch>
  );
}

function DeadEnd({ title, why }: { title: string; why: string }) {
  return (
    <Page title={title}>
      <Empty title={why}>
        <Button component={Link} href="/" variant="default">
          Go to the start
        </Button>
      </Empty>
    </Page>
  );
}
