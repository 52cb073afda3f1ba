import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { maintainer, packagingFile } from "./packages.js";
import { tool } from "./tool.js";

const architectures = { x64: "x86_64", arm64: "aarch64" };

/** @type {import("./packages.js").Format} */
export const rpm = {
  name: "rpm",
  program: "rpmbuild",
  advice: "install rpm on Debian or rpm-build on Fedora, or give --only deb",
  build(each, release, { staged, work, out, quick }) {
    const arch = architectures[release.arch];
    const name = `${each.name}-${release.version}-${release.revision}.${arch}.rpm`;
    const macros = {
      _topdir: work,
      _tmppath: work,
      _dbpath: join(work, "database"),
      _rpmdir: out,
      _rpmfilename: name,
      _buildhost: "localhost",
      _binary_payload: quick ? "w1.gzdio" : "w6T.xzdio",
      // Both packages hold the same Node, so links named for its build would clash.
      _build_id_links: "none",
      // These would strip Node, whose size names the saved bytecode, and rewrite the first lines of scripts.
      __os_install_post: "%{nil}",
      debug_package: "%{nil}",
    };
    const spec = join(work, "package.spec");
    writeFileSync(spec, specOf(each, release, staged));
    const defines = Object.entries(macros).flatMap(([macro, value]) => ["--define", `${macro} ${value}`]);
    tool("rpmbuild", ["-bb", "--quiet", "--target", `${arch}-linux`, ...defines, spec]);
    return join(out, name);
  },
};

/**
 * @param {import("./packages.js").Package} each
 * @param {import("./packages.js").Release} release
 * @param {string} staged
 */
function specOf({ name, summary, description, home, files, links, needs }, release, staged) {
  const libraries = release.libraries.map((library) => `${library}()(64bit)`);
  const scripts = ["post", "preun", "postun"].map((script) => `%${script}\n${packagingFile(name, "rpm", script)}`);
  const paths = Object.keys({ ...files, ...links });
  return `Name: ${name}
Version: ${release.version}
Release: ${release.revision}
Summary: ${summary}
License: Apache-2.0
Packager: ${maintainer}
AutoReqProv: no
Requires: ${[`glibc >= ${release.glibc}`, ...libraries, ...needs.rpm].join(", ")}
Requires(post,preun,postun): systemd

%description
${description.join("\n")}

%install
cp --archive --link '${staged}/.' '%{buildroot}'

${scripts.join("\n")}
%files
%defattr(-,root,root,-)
${home}
%dir /etc/muster
%doc /usr/share/doc/${name}
${paths.map((path) => (path.startsWith("/etc/") ? `%config(noreplace) ${path}` : path)).join("\n")}
`;
}
