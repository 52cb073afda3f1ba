interface HopBase {
  /** The member that this hop reaches, for messages. Hops that differ only in name share a connection. */
  readonly name: string;
  /** Default: `python3`. */
  readonly python?: string | undefined;
  /** Hops that differ only in this do not share a connection. */
  readonly discriminator?: string | undefined;
}

/** One step on the route to a context. The agent opens the first hop, and each context opens the next. */
export type Hop =
  | (HopBase & {
      readonly method: "ssh";
      readonly host: string;
      readonly user?: string | undefined;
      readonly port?: number | undefined;
      /** Paths on the machine that runs ssh. */
      readonly identityFile?: string | undefined;
      readonly knownHostsFile?: string | undefined;
    })
  | (HopBase & { readonly method: "docker" | "podman"; readonly container: string; readonly user?: string | undefined })
  /** The agent's own machine and user. Ansible modules need a Python context even there. */
  | (HopBase & { readonly method: "self" })
  /** Another user of the same machine. Always the last hop. */
  | (HopBase & {
      readonly method: "user";
      readonly user: string;
      /** python/become.py describes these. Default: `switch`. */
      readonly by?: "switch" | "login" | "sudo" | undefined;
      /** With `by: "sudo"`, the user who logs in first and then runs sudo. */
      readonly login?: string | undefined;
    });
