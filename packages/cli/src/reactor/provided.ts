/** The command's own copies in dist/, so that a reactor's file fills the registry that the command reads. */
export const provided: ReadonlyMap<string, string> = new Map([
  ["muster-mesh", "client.js"],
  ["muster-mesh/reactor", "reactor.js"],
]);
