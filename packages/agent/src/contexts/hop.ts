interface HopBase {
  /** The member that this hop reaches, for messages. It is no part of what makes two hops equal. */
  readonly name: string;
  /** Default: `python3`. */
  readonly python?: string | undefined;
  /** Hops that differ only in this do not share a connection. */
  readonly discriminator?: string | undefined;
}

/** One step of the way to a context. Each is opened from the one before it, and the first from the agent. */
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
  /** The agent's own machine and user, for what needs Python there. */
  | (HopBase & { readonly method: "self" })
  /** Another user of the same machine. Always the last hop. */
  | (HopBase & {
      readonly method: "user";
      readonly user: string;
      /** python/become.py describes these. Default: `switch`. */
      readonly by?: "switch" | "login" | "sudo" | undefined;
      /** For `sudo`: who logs in first, and runs it. */
      readonly login?: string | undefined;
    });
