import { debian } from "./debian.ts";
import type { Recipe } from "./recipe.ts";

/** conda-forge's installer. Only some releases of Debian and Ubuntu package it. */
export const micromamba: Recipe = {
  name: "micromamba",
  commands: ["micromamba", "mamba"],
  probe: { args: ["--version"] },
  sources: [debian({ packages: ["micromamba"], executable: "/usr/bin/micromamba" })],
  advice: "install micromamba and put it on PATH",
};
