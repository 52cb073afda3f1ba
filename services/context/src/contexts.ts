import { quote } from "@muster/base";
import {
  type AddContextRequest,
  checkLabels,
  checkName,
  checkUserName,
  type Hop,
  invalid,
  limits,
  MusterError,
} from "@muster/protocol";
import type { Handlers, Logger } from "@muster/runtime";
import { parseTarget } from "@muster/targeting";
import { parseAddress } from "@muster/transport";
import type { Directory } from "./directory.ts";
import type { MemberStore, StoredContext } from "./member-store.ts";
import { hashOf, newUid } from "./secrets.ts";

export function contextHandlers(store: MemberStore, directory: Directory, log: Logger) {
  /** Where the new hop starts from. */
  function originOf(
    { gateway, via }: AddContextRequest,
    hop: Hop,
  ): Pick<StoredContext, "gatewayTarget" | "via" | "hops"> {
    if (via === "") {
      if (gateway === "" && hop.method !== "ssh")
        throw invalid("a container is on one machine: name it as the gateway");
      parseTarget(gateway || "*", directory.groups);
      return { gatewayTarget: gateway, via, hops: [] };
    }
    const from = directory.everyone().find(({ id }) => id === via)?.stored;
    if (from === undefined) throw new MusterError("NOT_FOUND", `there is no member ${quote(via)} to go through`);
    const origin = from.context ? { ...from.context, via } : { gatewayTarget: `L@${via}`, via: "", hops: [] };
    if (gateway === "") return origin;
    if (!from.context) throw invalid(`${via} is an agent, and so the gateway itself: name no other`);
    parseTarget(gateway, directory.groups);
    return { ...origin, gatewayTarget: gateway };
  }

  return {
    async AddContext(request) {
      const { id, address, labels } = request;
      checkName("the context's name", id);
      checkLabels(labels);
      const hop = parseHop(request);
      await directory.refresh();
      const { gatewayTarget, via, hops: before } = originOf(request, hop);
      const hops = [...before, hop];
      if (hops.length > limits.hops)
        throw invalid(`that would be ${hops.length} hops, and the limit is ${limits.hops}`);
      const digest = hashOf(JSON.stringify([gatewayTarget, via, hop]));
      await store.addContext({ id, uid: newUid(), labels, context: { address, gatewayTarget, via, hops, digest } });
      log.info({ member: id, address }, "added a context");
      return {};
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

function parseHop({ id, address, identityFile, knownHostsFile, discriminator }: AddContextRequest): Hop {
  const [, method, user, place] =
    (address.length <= 1024 && /^(ssh|docker|podman):\/\/(?:(.*)@)?([^@/]+)\/?$/.exec(address)) || [];
  if (method === undefined || place === undefined) {
    throw invalid(`${quote(address)} is not ssh://[USER@]HOST[:PORT], docker://CONTAINER or podman://CONTAINER`);
  }
  // The message must not repeat a password.
  if (user?.includes(":")) throw invalid("an address cannot hold a password: use a key");
  if (user !== undefined) checkUserName(user);
  const { host, port } = method === "ssh" ? parseAddress(place, 0) : { host: place, port: 0 };
  if (host.startsWith("-")) throw invalid(`the host ${quote(host)} begins with "-", which no host does`);
  if (method !== "ssh") checkName("the container's name", host);
  if (method !== "ssh" && identityFile + knownHostsFile !== "")
    throw invalid("only ssh takes an identity or known hosts");
  for (const text of [identityFile, knownHostsFile, discriminator]) {
    if (text.length > 4096 || /\p{Cc}/u.test(text))
      throw invalid(`${quote(text)} must be one line of at most 4096 characters`);
  }
  return { name: id, method, host, user: user ?? "", port, identityFile, knownHostsFile, discriminator };
}
