import {
  ansibleSource,
  blankModule,
  fromStruct,
  type Invocation,
  isListed,
  type Module,
  MusterError,
  mayBeModule,
  sourceOf,
} from "@muster/protocol";
import type { CallOptions, Stub } from "@muster/transport";

/** Gives a call the modules that it is about, as the mesh has them now. A run keeps these, whatever is added later. */
export async function withModules(
  invocation: Invocation,
  file: Stub<"FileService">,
  options: CallOptions,
): Promise<Invocation> {
  const get = async (name: string): Promise<Module | null> => (await file.GetModule({ name }, options)).module;

  async function list(prefix: string): Promise<Module[]> {
    const modules: Module[] = [];
    let pageToken = "";
    do {
      const page = await file.ListModules({ prefix, pageToken }, options);
      modules.push(...page.modules.filter(isListed));
      pageToken = page.nextPageToken;
    } while (pageToken !== "");
    return modules;
  }

  async function toExplain(name: unknown): Promise<Module[]> {
    if (typeof name !== "string" || !mayBeModule(name)) return [];
    const module = await get(name);
    // A whole family gets a line each, for which no member need fetch anything.
    return module ? [module] : (await list(`${name}.`)).map((each) => ({ ...each, bundles: [] }));
  }

  async function toRun(name: string): Promise<Module | null> {
    const module = await get(name);
    if (module?.refusal) throw new MusterError("INVALID_ARGUMENT", `${name} ${module.refusal}`);
    if (module) return module;
    if (sourceOf(name) === ansibleSource) {
      const advice = "check its name with `muster module list --all`, or install it and run `muster ansible sync`";
      throw new MusterError("NOT_FOUND", `the mesh has no module ${name}: ${advice}`);
    }
    if (await get(`ansible.builtin.${name}`)) {
      throw new MusterError("NOT_FOUND", `there is no function ${name}; did you mean ansible.builtin.${name}?`);
    }
    // A newer agent may know it.
    return null;
  }

  const { function: name, args, kwargs } = invocation;
  const plain = { ...invocation, module: null, catalogue: [] };
  if (name === "sys.functions") {
    return { ...plain, catalogue: (await list("")).map((module) => ({ ...blankModule, name: module.name })) };
  }
  if (name === "sys.doc") return { ...plain, catalogue: await toExplain(args[0] ?? fromStruct(kwargs).name) };
  return mayBeModule(name) ? { ...plain, module: await toRun(name) } : plain;
}
