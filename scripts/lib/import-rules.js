import { basename } from "node:path";

/** @import { Graph, Import, Workspace } from "./import-graph.js" */

const agentEntry = "packages/agent/src/index.ts";

/** The agent runs on every managed machine, so it stays small. */
const notForAgents = ["ioredis", "@muster/runtime", "@muster/ansible"];

/**
 * Each returns what is wrong with an import, or false. Tests are exempt, as they put the parts together.
 *
 * @type {((edge: Import) => string | false)[]}
 */
const productRules = [
  ({ from, to }) => isService(from) && isService(to) && from !== to && "a service reaches another only through its API",
  ({ from, to }) => !isService(from) && isService(to) && from.name !== "@muster/cli" && "only cli imports services",
  ({ from, packageName }) =>
    packageName !== undefined &&
    !from.dependencies.includes(packageName) &&
    `${from.folder}/package.json does not declare ${packageName}`,
  ({ file, from, packageName }) =>
    packageName === "ioredis" &&
    from.name !== "@muster/runtime" &&
    !(isService(from) && /^(.+-)?store\.ts$/.test(basename(file))) &&
    "only runtime and a service's store.ts or *-store.ts use ioredis",
];

/** @param {Import} edge */
function importsOtherWorkspaceByPath({ from, to, packageName }) {
  return !packageName && to !== undefined && to !== from && `import ${to.name} by its name, not by a path`;
}

/**
 * One line for each breach of the rules.
 *
 * @param {Graph} graph
 * @returns {string[]}
 */
export function findViolations(graph) {
  const direct = graph.imports.flatMap((edge) =>
    [importsOtherWorkspaceByPath, ...(edge.file.endsWith(".test.ts") ? [] : productRules)]
      .map((rule) => rule(edge))
      .filter(Boolean)
      .map((problem) => `${edge.file} imports ${edge.specifier}: ${problem}`),
  );
  return [...direct, ...missingFromRoot(graph), ...loadedByAgent(graph), ...importCycles(graph)];
}

/**
 * A workspace names a dependency without a version, so the root's package.json must give one.
 *
 * @param {Graph} graph
 */
function missingFromRoot({ workspaces, rootDependencies }) {
  const available = [...rootDependencies, ...workspaces.map(({ name }) => name)];
  return workspaces.flatMap(({ folder, dependencies }) =>
    dependencies
      .filter((name) => !available.includes(name))
      .map((name) => `${folder}/package.json declares ${name}: it is not in the root's dependencies`),
  );
}

/** @param {Graph} graph */
function loadedByAgent({ imports }) {
  const violations = [];
  // A Map's loop also visits what is added on the way, which makes this a breadth-first search.
  const chains = new Map([[agentEntry, agentEntry]]);
  for (const [file, chain] of chains) {
    for (const { specifier, packageName, to, target } of imports.filter((edge) => edge.file === file)) {
      const name = to?.name ?? packageName ?? specifier;
      if (isService(to) || notForAgents.includes(name)) {
        violations.push(`${chain} imports ${specifier}: the agent must not load ${name}`);
      } else if (target && !chains.has(target)) {
        chains.set(target, `${chain} > ${target}`);
      }
    }
  }
  return violations;
}

/**
 * Files that import each other cannot be read or tested apart, so imports of types count too. Generated code is exempt,
 * since protobuf messages may refer to each other.
 *
 * @param {Graph} graph
 */
function importCycles({ imports }) {
  /** @type {Map<string, string[]>} */
  const targetsOf = new Map();
  for (const { file, target } of imports) {
    if (target && !file.includes("/generated/")) targetsOf.set(file, [...(targetsOf.get(file) ?? []), target]);
  }

  /** @type {string[]} */
  const violations = [];
  const visited = new Set();
  /** @type {(file: string, importers: string[]) => void} */
  function visit(file, importers) {
    if (importers.includes(file)) {
      violations.push(`${[...importers.slice(importers.indexOf(file)), file].join(" > ")}: imports form a cycle`);
    } else if (!visited.has(file)) {
      visited.add(file);
      for (const target of targetsOf.get(file) ?? []) visit(target, [...importers, file]);
    }
  }
  for (const file of [...targetsOf.keys()].sort()) visit(file, []);
  return violations;
}

/** @param {Workspace | undefined} workspace */
function isService(workspace) {
  return workspace?.folder.startsWith("services/") ?? false;
}
