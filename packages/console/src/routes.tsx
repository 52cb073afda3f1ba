import { Button } from "@mantine/core";
import { Activity, History, KeyRound, Layers, type LucideIcon, Play, ScrollText, Server, Users } from "lucide-react";
import type { ComponentType } from "react";
import { Link, Redirect, Route, Switch } from "wouter";
import { SessionsPage } from "./access/sessions-page.tsx";
import { TokensPage } from "./access/tokens-page.tsx";
import { type Identity, useIdentity } from "./api/identity.ts";
import { Page } from "./components/page.tsx";
import { Empty } from "./components/states.tsx";
import { FleetPage } from "./fleet/fleet-page.tsx";
import { GroupsPage } from "./fleet/groups-page.tsx";
import { MemberPage } from "./fleet/member-page.tsx";
import { HealthPage } from "./health-page.tsx";
import { JobPage } from "./job/job-page.tsx";
import { RunOfMemberPage } from "./job/run-of-member-page.tsx";
import { AuditPage } from "./logs/audit-page.tsx";
import { JobsPage } from "./logs/jobs-page.tsx";
import { RunPage } from "./run/run-page.tsx";

interface Section {
  readonly path: string;
  readonly label: string;
  readonly icon: LucideIcon;
  readonly page: ComponentType;
  /** Default: anyone who is signed in. */
  readonly isFor?: (identity: Identity) => boolean;
}

const forAdministrators = ({ mayAdminister }: Identity): boolean => mayAdminister;

/** The views that the navigation lists. */
export const sections: readonly Section[] = [
  { path: "/fleet", label: "Fleet", icon: Server, page: FleetPage },
  { path: "/run", label: "Run", icon: Play, page: RunPage, isFor: ({ mayRun }) => mayRun },
  { path: "/jobs", label: "Jobs", icon: History, page: JobsPage },
  // The mesh hides every group's target from a token that is limited to some members.
  { path: "/groups", label: "Groups", icon: Layers, page: GroupsPage, isFor: ({ token }) => !token.scope?.target },
  { path: "/audit", label: "Audit", icon: ScrollText, page: AuditPage, isFor: forAdministrators },
  { path: "/tokens", label: "Tokens", icon: KeyRound, page: TokensPage, isFor: forAdministrators },
  { path: "/sessions", label: "Sessions", icon: Users, page: SessionsPage },
  { path: "/health", label: "Health", icon: Activity, page: HealthPage },
];

export function Routes() {
  const identity = useIdentity();
  return (
    <Switch>
      <Route path="/">
        <Redirect to="/fleet" replace />
      </Route>
      {sections.map(({ path, label, page: View, isFor }) => (
        <Route key={path} path={path}>
          {(isFor?.(identity) ?? true) ? <View /> : <DeadEnd title={label} why="Your role does not allow this page" />}
        </Route>
      ))}
      <Route path="/members/:id">{({ id }) => <MemberPage key={id} id={id} />}</Route>
      <Route path="/jobs/:id">{({ id }) => <JobPage key={id} id={id} />}</Route>
      <Route path="/jobs/:id/members/:member">
        {({ id, member }) => <RunOfMemberPage key={`${id} ${member}`} jobId={id} member={member} />}
      </Route>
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
        <Button component={Link} href="/fleet" variant="default">
          Go to the fleet
        </Button>
      </Empty>
    </Page>
  );
}
