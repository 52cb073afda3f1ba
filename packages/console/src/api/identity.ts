import { firstOutsideScope, hasCode, isRunbookScope, type SessionJson, type TokenJson } from "@muster/protocol";
import { useMutation } from "@tanstack/react-query";
import { createContext, use } from "react";
import { call, fetchJson } from "./http.ts";

/** Who is signed in. The mesh decides what a call may do. These flags only keep the console from offering more. */
export interface Identity {
  readonly token: TokenJson;
  readonly session: SessionJson | undefined;
  /** The address that agents and the command connect to. */
  readonly address: string;
  readonly mayRun: boolean;
  readonly mayRemoveMembers: boolean;
  /** An administrator with no scope. */
  readonly mayAdminister: boolean;
  /** It may do nothing but start its runbooks, and follow its own executions. */
  readonly isRunbookToken: boolean;
  readonly mayReadRunbooks: boolean;
  readonly mayStartRunbooks: boolean;
  /** An operator with no scope. */
  readonly mayApprove: boolean;
  mayCall(name: string): boolean;
}

export interface Standing {
  readonly identity: Identity | undefined;
  /** Where single sign-on begins, if the mesh has it. */
  readonly ssoUrl: string | undefined;
}

export const IdentityContext = createContext<Identity | undefined>(undefined);

export const useIdentity = (): Identity => use(IdentityContext) as Identity;

/** It loads the page afresh, which leaves nothing of this person's in memory. */
export const useSignOut = () =>
  useMutation({ mutationFn: () => fetchJson("/auth/sign-out", {}), onSuccess: () => location.assign("/") });

export async function readStanding(): Promise<Standing> {
  const { hasSession, ssoUrl } = await fetchJson<{ hasSession: boolean; ssoUrl?: string }>("/auth/status");
  const who = hasSession
    ? await call("WhoAmI", {}).catch((error: unknown) => {
        if (!hasCode(error, "UNAUTHENTICATED")) throw error;
      })
    : undefined;
  if (!who?.token) return { identity: undefined, ssoUrl };
  const { token, session, address } = who;
  const [isOperator, isRunbookToken] = [token.role !== "ROLE_VIEWER", isRunbookScope(token.scope)];
  const identity: Identity = {
    token,
    session,
    address,
    mayRun: isOperator && !isRunbookToken,
    isRunbookToken,
    mayReadRunbooks: !token.scope || isRunbookToken,
    mayStartRunbooks: isOperator && (!token.scope || isRunbookToken),
    mayApprove: isOperator && !token.scope,
    mayRemoveMembers: token.role === "ROLE_ADMIN",
    mayAdminister: token.role === "ROLE_ADMIN" && !token.scope,
    mayCall: (name) => !firstOutsideScope(token.scope, { function: name, env: {}, user: "" }),
  };
  return { identity, ssoUrl };
}
