/**
 * A path in two parts. Symbolic links in `root` are followed if they can be trusted: see FileSystem. `path` is relative
 * to `root`, and is empty for the root itself. No link in `path` is ever followed.
 */
export interface Location {
  readonly root: string;
  readonly path: string;
}

export function toLocation(given: string | Location): Location {
  return typeof given === "string" ? { root: given, path: "" } : given;
}

export function under(top: string | Location, inner: string): Location {
  const { root, path } = toLocation(top);
  return { root, path: [path, inner].filter(Boolean).join("/") };
}

/** For messages. */
export function pathOf(given: string | Location): string {
  const { root, path } = toLocation(given);
  return path === "" ? root : `${root.replace(/\/+$/, "")}/${path}`;
}
