import { excerpt } from "@muster/base";
import { blankModule, type Module } from "@muster/protocol";
import type { Collection, Route } from "./collection.ts";

/** Applies the collections' routing files: an old name becomes an alias, and a removed name becomes a refusal. */
export function followRoutes(modules: Map<string, Module>, collections: readonly Collection[]): void {
  const routes = new Map<string, Route>();
  for (const collection of collections) {
    for (const [short, route] of collection.routes("modules")) {
      if ((route.redirect || route.tombstone) && /^\w[\w-]*(\.\w[\w-]*)*$/.test(short)) {
        routes.set(`${collection.name}.${short}`, route);
      }
    }
  }

  const files = new Map(modules);
  for (const name of routes.keys()) {
    const end = followRedirects(name, routes);
    const { tombstone } = routes.get(end) ?? {};
    const target = files.get(end);
    const refuse = (refusal: string): unknown => modules.set(name, { ...blankModule, name, alias: true, refusal });
    if (tombstone) refuse(excerpt(`has been removed. ${tombstone.warning_text ?? ""}`.trim(), 1000));
    else if (target) modules.set(name, { ...target, name, alias: true });
    // Ansible's own routing file lists thousands of modules that left it years ago, so those get no entry.
    else if (!name.startsWith("ansible.builtin.")) refuse(`is now ${end}: install that, and sync again`);
  }
}

/** The name at the end of a chain of redirects, or the name at which the chain begins to loop. */
function followRedirects(start: string, routes: ReadonlyMap<string, Route>): string {
  const seen = new Set<string>();
  let name = start;
  while (!seen.has(name)) {
    seen.add(name);
    const { redirect, tombstone } = routes.get(name) ?? {};
    if (redirect && !tombstone) name = redirect;
  }
  return name;
}
