// qemu starts this for each connection that the guest makes to a forwarded port, with the connection as standard input.
import { connect, Socket } from "node:net";

const guest = new Socket({ fd: 0, allowHalfOpen: true });
const mesh = connect({ host: "127.0.0.1", port: Number(process.argv[2]), allowHalfOpen: true, noDelay: true });
guest.setNoDelay().pipe(mesh).pipe(guest);
for (const socket of [guest, mesh]) socket.on("error", () => process.exit());
