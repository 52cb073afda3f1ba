import { Center } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Arrival, arrive } from "./access/arrival.ts";
import { ReplacedNotice } from "./access/replaced-notice.tsx";
import { SignIn } from "./access/sign-in.tsx";
import { IdentityContext, readStanding } from "./api/identity.ts";
import { whenSignedOut } from "./api/outage.ts";
import { queryClient } from "./api/query-client.ts";
import { Loaded } from "./components/states.tsx";
import { Routes } from "./routes.tsx";
import { Shell } from "./shell.tsx";

const arrival = arrive();
const standingQuery = { queryKey: ["standing"], queryFn: () => arrival.then(readStanding), refetchOnMount: false };
// The answer is on its way while the page is first drawn.
void queryClient.prefetchQuery(standingQuery);

/** The sign-in page, or else the view that the URL names. The URL stays as it is through a sign-in. */
export function App() {
  const [{ refusal, replaced }, setArrival] = useState<Arrival>({});
  const standing = useQuery({
    ...standingQuery,
    // Another tab may have signed in as someone else, and a quiet view makes no call that would notice.
    refetchInterval: ({ state }) => (state.data?.identity ? 60_000 : false),
  });
  const { refetch } = standing;
  useEffect(() => void arrival.then(setArrival), []);
  useEffect(() => whenSignedOut(() => void refetch({ cancelRefetch: false })), [refetch]);
  // A link that is pasted into an open console changes only the fragment.
  useWindowEvent("hashchange", () => location.hash.startsWith("#link=") && location.reload());

  if (standing.data === undefined) {
    return (
      <Center component="main" h="100vh" p="md">
        <Loaded query={standing}>{() => null}</Loaded>
      </Center>
    );
  }
  const { identity, ssoUrl } = standing.data;
  if (identity === undefined) return <SignIn ssoUrl={ssoUrl} refusal={refusal} />;
  return (
    <IdentityContext value={identity}>
      <Shell key={identity.session?.id}>
        <Routes />
      </Shell>
      {replaced && <ReplacedNotice before={replaced} />}
    </IdentityContext>
  );
}
