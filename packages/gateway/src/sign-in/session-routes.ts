import { hasCode, type SignInRequestInit } from "@muster/protocol";
import { methodOf } from "../api/methods.ts";
import type { PipelineCalls } from "../api/pipeline-calls.ts";
import type { Exchange } from "../http/exchange.ts";
import type { Routes } from "../http/router.ts";
import type { Cookies } from "./cookies.ts";

/** For the bodies under /auth, which anyone may send. */
export const maxSignInBytes = 8 * 1024;

/** SessionService for a browser: the session's secret goes into a cookie, and the page never sees it. */
export function sessionRoutes(calls: PipelineCalls, cookies: Cookies, ssoUrl: string | undefined): Routes {
  async function endSession(exchange: Exchange): Promise<void> {
    const secret = cookies.read("session", exchange);
    if (!secret) return;
    await calls.call("SessionService", "RevokeSession", {}, exchange, { secret }).catch((error: unknown) => {
      if (!hasCode(error, "UNAUTHENTICATED", "NOT_FOUND")) throw error;
    });
  }

  return {
    // The page cannot see its cookie, and a call without one would be logged as a refusal.
    "GET /auth/status": (exchange) =>
      exchange.sendJson({ hasSession: Boolean(cookies.read("session", exchange)), ssoUrl }),

    async "POST /auth/sign-in"(exchange) {
      const request = methodOf("SessionService", "SignIn").requestFromJson(await exchange.readJson(maxSignInBytes));
      const { secret } = await calls.call("SessionService", "SignIn", request as SignInRequestInit, exchange, {
        secret: null,
      });
      // The session that this one replaces would only expire later, so a failure here must not undo the sign-in.
      await endSession(exchange).catch(() => {});
      cookies.set("session", exchange, secret);
      exchange.sendJson({});
    },

    async "POST /auth/sign-out"(exchange) {
      // If the mesh cannot be told, the cookie stays, so that nobody believes that a live session has ended.
      await endSession(exchange);
      cookies.clear("session", exchange);
      exchange.sendJson({});
    },
  };
}
