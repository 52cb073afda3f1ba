import boot from "../../python/boot.py";
import accounts from "../../python/muster_context/accounts.py";
import bundles from "../../python/muster_context/bundles.py";
import commands from "../../python/muster_context/commands.py";
import environment from "../../python/muster_context/environment.py";
import facts from "../../python/muster_context/facts.py";
import files from "../../python/muster_context/files.py";
import folder from "../../python/muster_context/folder.py";
import forked from "../../python/muster_context/forked.py";
import hop from "../../python/muster_context/hop.py";
import inPlace from "../../python/muster_context/in_place.py";
import interfaces from "../../python/muster_context/interfaces.py";
import ipc from "../../python/muster_context/ipc.py";
import machine from "../../python/muster_context/machine.py";
import main from "../../python/muster_context/main.py";
import moduleCall from "../../python/muster_context/module_call.py";
import moduleImporter from "../../python/muster_context/module_importer.py";
import moduleOutput from "../../python/muster_context/module_output.py";
import modules from "../../python/muster_context/modules.py";
import output from "../../python/muster_context/output.py";
import parents from "../../python/muster_context/parents.py";
import processTree from "../../python/muster_context/process_tree.py";
import replace from "../../python/muster_context/replace.py";
import runners from "../../python/muster_context/runners.py";
import scratch from "../../python/muster_context/scratch.py";
import server from "../../python/muster_context/server.py";
import stream from "../../python/muster_context/stream.py";
import text from "../../python/muster_context/text.py";
import tunnels from "../../python/muster_context/tunnels.py";
import warmParent from "../../python/muster_context/warm_parent.py";
import wire from "../../python/muster_context/wire.py";
import workers from "../../python/muster_context/workers.py";
import workingFolder from "../../python/muster_context/working_folder.py";

const sources = {
  accounts,
  bundles,
  commands,
  environment,
  facts,
  files,
  folder,
  forked,
  hop,
  in_place: inPlace,
  interfaces,
  ipc,
  machine,
  main,
  module_call: moduleCall,
  module_importer: moduleImporter,
  module_output: moduleOutput,
  modules,
  output,
  parents,
  process_tree: processTree,
  replace,
  runners,
  scratch,
  server,
  stream,
  text,
  tunnels,
  warm_parent: warmParent,
  wire,
  workers,
  working_folder: workingFolder,
};

/**
 * Makes Python run the first line of its stdin. `-I` stops the working folder and the PYTHON* variables from affecting
 * what it imports.
 */
export const pythonArguments = ["-I", "-c", "import sys;exec(sys.stdin.buffer.readline())#muster"] as const;

/** Any Python 3 can parse this line, so one that is too old gives a clear error. */
const versionCheck =
  'sys.version_info<(3,6) and (sys.stderr.write("muster: its Python is too old: %d.%d, and 3.6 is needed"%sys.version_info[:2]),sys.exit(127))';

/**
 * The line for Python's stdin, which holds the whole program. The program prints `greeting`, and after that only
 * frames.
 */
export function programLine(greeting: string): Buffer {
  // A JSON string is a Python string too.
  const preamble = `${versionCheck};exec(${JSON.stringify(boot)})`;
  const program = JSON.stringify({ preamble, sources, start: "main", arguments: [greeting] });
  return Buffer.from(`${preamble};boot(${JSON.stringify(program)})\n`);
}
