export interface LuaFile {
  readonly source: string;
  /** The files that its `-- @include` lines name. */
  readonly includes: readonly LuaFile[];
}

/** Joins files and all that they include into one program. Each appears once, after its own includes. */
export function joinLua(...files: LuaFile[]): string {
  const withIncludes = (file: LuaFile): LuaFile[] => [...file.includes.flatMap(withIncludes), file];
  return [...new Set(files.flatMap(withIncludes))].map(({ source }) => source).join("\n");
}
