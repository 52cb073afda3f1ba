import { once } from "node:events";
import { createReadStream, rmSync, statSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchDir } from "../support/muster.ts";
import { type Finished, Process, until } from "../support/process.ts";
import type { TestMesh } from "../support/test-mesh.ts";
import { Channel } from "./channel.ts";
import { debianImage, type Image } from "./image.ts";

/** How long to wait for anything that the guest does. */
export const patienceMs = 600_000;
const lifeMs = 60 * 60_000;

const socketNames = ["scripts", "files", "monitor"] as const;
type Sockets = Record<(typeof socketNames)[number], Socket>;

/** A bare Debian under qemu's software emulation. Its host name is `vm`. What it writes is gone once it stops. */
export class Vm {
  /** The guest's address on its own network. */
  static readonly address = "10.0.2.15";
  readonly #qemu: Process;
  readonly #sockets: Sockets;
  readonly #channel: Channel;

  private constructor(qemu: Process, sockets: Sockets) {
    this.#qemu = qemu;
    this.#sockets = sockets;
    this.#channel = new Channel(sockets.scripts);
  }

  /** The guest reaches `mesh.address` and `mesh.webUrl`, and nothing else. */
  static async boot(mesh?: TestMesh): Promise<Vm> {
    const ports = mesh ? [mesh.ports.publisher, mesh.webPort].filter(Boolean) : [];
    const vm = new Vm(...(await startQemu(await debianImage(), ports)));
    try {
      await vm.#untilBootAfter("");
      for (const port of ports) await vm.sh(`systemctl enable --now mesh-port@${port}.socket; sync`);
    } catch (error) {
      await vm.stop();
      throw error;
    }
    return vm;
  }

  /** What the kernel and systemd have printed. */
  get console(): string {
    return this.#qemu.stdout + this.#qemu.stderr;
  }

  /** Runs a script with `sh -e`, as root. Several may run at once. */
  run(script: string, timeoutMs = patienceMs): Promise<Finished> {
    return this.#channel.run(script, timeoutMs);
  }

  /** Runs a script that must succeed, and returns its standard output, trimmed. */
  async sh(script: string): Promise<string> {
    const { code, stdout, stderr } = await this.run(script);
    if (code !== 0) throw new Error(`the guest's script exited with ${code}:\n${script}\n${stdout}${stderr}`);
    return stdout.trim();
  }

  /** Repeats a script until it succeeds, and returns what `sh` does. */
  async until(script: string): Promise<string> {
    const attempt = () =>
      this.sh(script).then(
        (stdout) => ({ stdout }),
        async (error: unknown) => {
          await sleep(1000);
          throw error;
        },
      );
    return (await until(`the guest to pass: ${script}`, attempt, patienceMs)).stdout;
  }

  /** Copies a file into the guest, and returns its path there. Call it for one file at a time. */
  async put(file: string, path = `/var/tmp/${basename(file)}`): Promise<string> {
    await Promise.all([
      this.sh(`head -c ${statSync(file).size} /dev/virtio-ports/files >'${path}'`),
      pipeline(createReadStream(file), this.#sockets.files, { end: false }),
    ]);
    return path;
  }

  /** Calls `cause`, and returns its result once the guest has booted again. */
  async rebootsBy<Value>(cause: () => Value | Promise<Value>): Promise<Value> {
    const [, value] = await Promise.all([this.#untilBootAfter(this.#channel.bootId), cause()]);
    return value;
  }

  /** Shuts down in good order, and returns once the guest is back. */
  async reboot(): Promise<void> {
    // The shutdown may end the script before it has answered.
    await this.rebootsBy(() => this.run("systemctl reboot").catch(() => {}));
  }

  /** Loses whatever the guest has not yet written to its disk, and returns once the guest is back. */
  async cutPower(): Promise<void> {
    await this.rebootsBy(() => this.#sockets.monitor.write("system_reset\n"));
  }

  async stop(): Promise<void> {
    await this.#qemu.stop("SIGKILL");
    for (const socket of Object.values(this.#sockets)) socket.destroy();
  }

  async #untilBootAfter(bootId: string): Promise<void> {
    const isBack = () => this.#channel.bootId !== bootId;
    await until("a boot", () => isBack() || !this.#qemu.running, patienceMs).catch(() => {});
    if (!isBack()) throw new Error(`the guest did not boot. Its console ends:\n${this.console.slice(-4000)}`);
  }
}

async function startQemu(image: Image, ports: readonly number[]): Promise<[Process, Sockets]> {
  const dir = scratchDir();
  const servers = socketNames.map((name) => createServer().listen(join(dir, name)));
  const connections = servers.map(async (server) => {
    const [socket] = (await once(server, "connection")) as [Socket];
    // Whoever waits for the guest learns that qemu has ended.
    return socket.on("error", () => {});
  });
  const qemu = new Process("qemu-system-x86_64", qemuArgs(image, dir, ports), {
    timeout: lifeMs,
    killSignal: "SIGKILL",
  });
  try {
    const connected = await Promise.race([Promise.all(connections), qemu.finished]);
    if (!Array.isArray(connected)) throw new Error(`qemu, from qemu-system-x86, did not start: ${connected.stderr}`);
    const [scripts, files, monitor] = connected as [Socket, Socket, Socket];
    return [qemu, { scripts, files, monitor: monitor.resume() }];
  } finally {
    for (const server of servers) server.close();
    rmSync(dir, { recursive: true, force: true });
  }
}

function qemuArgs({ kernel, initrd, disk }: Image, socketDir: string, ports: readonly number[]): string[] {
  const forwards = ports.map(
    (port) => `guestfwd=tcp:10.0.2.100:${port}-cmd:${process.execPath} test/vm/relay.js ${port}`,
  );
  return [
    ["-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio"],
    ["-accel", "tcg", "-cpu", "Nehalem", "-m", "2048", "-device", "virtio-rng"],
    ["-kernel", kernel, "-initrd", initrd, "-append", "root=/dev/vda rw console=ttyS0 mitigations=off loglevel=4"],
    ["-drive", `file=${disk},format=raw,if=virtio,snapshot=on`],
    ["-netdev", ["user,id=net,restrict=on,ipv6=off", ...forwards].join(",")],
    ["-device", "virtio-net,netdev=net,romfile=", "-device", "virtio-serial"],
    socketNames.flatMap((name) => ["-chardev", `socket,id=${name},path=${join(socketDir, name)}`]),
    ["-device", "virtserialport,chardev=scripts,name=scripts", "-device", "virtserialport,chardev=files,name=files"],
    ["-mon", "monitor"],
  ].flat();
}
