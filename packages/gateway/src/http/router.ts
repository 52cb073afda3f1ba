import { excerpt } from "@muster/base";
import { MusterError } from "@muster/protocol";
import type { Logger } from "@muster/runtime";
import { errorJsonOf, HttpError, statusOf } from "./errors.ts";
import type { Exchange } from "./exchange.ts";
import type { Site } from "./site.ts";

export type Route = (exchange: Exchange) => void | Promise<void>;

/** By method and path, as in "POST /v1/run". A star stands for the path's last part. */
export type Routes = Readonly<Record<string, Route>>;

/** Under these, an unknown path is an error. Any other may be a view of the console. */
const reservedPaths = /^\/(v1|auth|assets|download|muster\.[\w.]+)\/|^\/favicon\.ico$/;

/** For every response. The console's page and files replace some. */
const commonHeaders = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  // With "no-referrer", a browser would also hide the Origin of the console's own calls.
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

/** Checks where each request comes from, finds its route, and turns whatever that throws into a response. */
export function router(site: Site, routes: Routes, page: Route, log: Logger) {
  function routeOf(exchange: Exchange): Route {
    const { request, response, url } = exchange;
    // For a stream, or a step of a sign-in, HEAD would do all the work of GET.
    const method = request.method === "HEAD" && !/^\/(v1|auth|download)\//.test(url.pathname) ? "GET" : request.method;
    site.checkHost(exchange);
    if (method !== "GET" || exchange.header("upgrade")?.toLowerCase() === "websocket") site.checkOrigin(exchange);
    const routeFor = (verb = method): Route | undefined =>
      routes[`${verb} ${url.pathname}`] ?? routes[`${verb} ${url.pathname.replace(/[^/]*$/, "*")}`];
    const route = routeFor();
    if (route) return route;
    const allowed = ["GET", "POST"].find((other) => routeFor(other));
    if (allowed) {
      response.setHeader("allow", allowed);
      throw new HttpError(405, "UNIMPLEMENTED", `${url.pathname} takes ${allowed}`);
    }
    if (method === "GET" && !reservedPaths.test(url.pathname)) return page;
    throw new HttpError(404, "UNIMPLEMENTED", `there is no ${excerpt(url.pathname, 100)}: /openapi.json lists the API`);
  }

  return async (exchange: Exchange, stopping: AbortSignal): Promise<void> => {
    const { request, response } = exchange;
    for (const [name, value] of Object.entries(commonHeaders)) response.setHeader(name, value);
    try {
      stopping.throwIfAborted();
      await routeOf(exchange)(exchange);
    } catch (thrown) {
      if (exchange.signal.aborted || (request.destroyed && !request.complete)) return;
      if (!(thrown instanceof MusterError)) log.error({ err: thrown }, "an HTTP route failed");
      if (response.headersSent) return void response.write("", () => exchange.cutShort());
      const error =
        thrown instanceof MusterError
          ? thrown
          : new MusterError("INTERNAL", "the publisher failed, and its log has the cause");
      // Otherwise Node would read the rest of the body, however long it is.
      if (!request.complete && request.httpVersionMajor === 1) response.setHeader("connection", "close");
      exchange.sendJson(errorJsonOf(error), statusOf(error));
    }
  };
}
