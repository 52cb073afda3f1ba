import { Button, Divider, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { fetchJson } from "../api/http.ts";
import { Brand } from "../components/brand.tsx";
import { Problem } from "../components/states.tsx";
import { hrefOf } from "../components/url-state.ts";

export function SignIn({ ssoUrl, refusal }: { ssoUrl: string | undefined; refusal: string | undefined }) {
  const [token, setToken] = useState("");
  // Loading the page afresh leaves neither the token nor anyone else's data in memory.
  const signIn = useMutation({
    mutationFn: () => fetchJson("/auth/sign-in", { token: token.trim() }),
    onSuccess: () => location.reload(),
  });
  useDocumentTitle("Sign in · muster");
  return (
    <main className="sign-in">
      <Brand />
      <form
        className="panel"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate();
        }}
      >
        <Stack p="xl">
          <Title order={1} size="h3">
            Sign in
          </Title>
          <Problem error={signIn.isIdle ? refusal : signIn.error} />
          {ssoUrl && (
            <>
              <Button component="a" href={hrefOf(ssoUrl, { to: location.pathname + location.search })}>
                Continue with single sign-on
              </Button>
              <Divider label="or" />
            </>
          )}
          <PasswordInput
            label="API token"
            placeholder="muster-api.…"
            autoComplete="off"
            value={token}
            onChange={({ target }) => setToken(target.value)}
          />
          <Button type="submit" variant={ssoUrl ? "default" : "filled"} loading={signIn.isPending}>
            Sign in with the token
          </Button>
        </Stack>
      </form>
      <Text size="sm" c="dimmed" ta="center">
        From a terminal, <code>muster console</code> opens this page signed in.
      </Text>
    </main>
  );
}
