/** muster's own settings, with its tokens and passwords; a collector's credentials; and this process's own trace. */
const own = /^(MUSTER_|OTEL_.*(HEADERS|CLIENT_KEY)$|TRACE(PARENT|STATE)$)/;

/** A collector's URL may hold its password. */
const holdsPassword = (name: string, value = ""): boolean => /^OTEL_.*ENDPOINT$/.test(name) && value.includes("@");

/** The environment for any program that muster starts, other than muster itself. */
export function childEnvironment(added: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name, value]) => !own.test(name) && !holdsPassword(name, value));
  return { ...Object.fromEntries(kept), ...added };
}
