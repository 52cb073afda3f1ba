// Some of Debian's programs look for their own files where they would be installed, and must be told where those were
// unpacked.
import { existsSync, readdirSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { debian, type Source } from "@muster/dev/programs";

/** For what is unpacked beside `program`: the folder with the libraries that the system lacks. */
export function librariesBeside(program: string): string {
  const parent = join(dirname(program), "root/usr/lib");
  return join(parent, (existsSync(parent) && readdirSync(parent).find((name) => name.includes("-linux-"))) || "");
}

/** Adds files to what `source` fetches. One takes the place of its executable, which is then NAME.plain. */
function withFiles(source: Source, files: Readonly<Record<string, string>>): Source {
  return {
    name: source.name,
    key: JSON.stringify([source.key, files]),
    async fetch(folder, onProgress) {
      const wrapper = await source.fetch(folder, onProgress);
      await rename(wrapper, `${wrapper}.plain`);
      for (const [name, text] of Object.entries(files)) {
        await writeFile(join(folder, name), text.replaceAll("@FOLDER@", folder), { mode: 0o755 });
      }
      return wrapper;
    },
  };
}

export const debianGit = withFiles(debian({ packages: ["git"], executable: "/usr/bin/git" }), {
  git: `#!/bin/sh
export GIT_EXEC_PATH='@FOLDER@/root/usr/lib/git-core' GIT_TEMPLATE_DIR='@FOLDER@/root/usr/share/git-core/templates'
exec "$0.plain" "$@"
`,
});

// zsh takes its module_path from no variable, so a start-up file sets it, and then hands over to the user's own.
export const debianZsh = withFiles(debian({ packages: ["zsh", "zsh-common"], executable: "/usr/bin/zsh" }), {
  zsh: `#!/bin/sh
USERS_ZDOTDIR=\${ZDOTDIR:-$HOME} ZDOTDIR='@FOLDER@' exec "$0.plain" "$@"
`,
  ".zshenv": `module_path=('@FOLDER@/root'\${^module_path})
fpath=('@FOLDER@/root'\${^fpath})
ZDOTDIR=$USERS_ZDOTDIR
`,
});

// PulseAudio's library finds its other half by an absolute path, and fontconfig its settings and fonts.
export const debianChromium = withFiles(
  debian({ packages: ["chromium", "fonts-dejavu-core"], executable: "/usr/lib/chromium/chromium" }),
  {
    chromium: `#!/bin/sh
for folder in '@FOLDER@'/root/usr/lib/*/pulseaudio; do export LD_LIBRARY_PATH="$folder"; done
FONTCONFIG_FILE='@FOLDER@/fonts.conf' exec "$0.plain" "$@"
`,
    "fonts.conf": `<fontconfig>
  <dir>@FOLDER@/root/usr/share/fonts</dir>
  <cachedir>@FOLDER@/font-cache</cachedir>
</fontconfig>
`,
  },
);

const rpmTool = (name: string): string => `#!/bin/sh
root='@FOLDER@/root'
for folder in "$root"/usr/lib/*-linux-* "$root"/lib/*-linux-*; do export LD_LIBRARY_PATH="$folder\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; done
RPM_CONFIGDIR="$root/usr/lib/rpm" MAGIC="$root/usr/lib/file/magic.mgc" exec "$root/usr/bin/${name}" "$@"
`;

// rpm looks for its macros, and libmagic for its table of file types.
export const debianRpm = withFiles(
  debian({ packages: ["rpm", "rpm-common", "libmagic-mgc"], executable: "/usr/bin/rpmbuild" }),
  { rpmbuild: rpmTool("rpmbuild"), rpm: rpmTool("rpm"), rpmkeys: rpmTool("rpmkeys") },
);
