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
function reachesAcross({ from, to, packageName }) {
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
    [reachesAcross, ...(edge.file.endsWith(".test.ts") ? [] : productRules)]
      .map((rule) => rule(edge))
      .filter(Boolean)
      .map((problem) => `${edge.file} imports ${edge.specifier}: ${problem}`),
  );
  return [...direct, ...missingFromRoot(graph), ...loadedByAgent(graph)];
}

/**
 * Workspaces take any version, so that the root alone says which.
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

/** @param {Workspace | undefined} workspace */
function isService(workspace) {
  return workspace?.folder.startsWith("services/") ?? false;
}
