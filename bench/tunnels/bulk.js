// The two ends of a transfer, which do little but count. They are processes of their own, so that they hold up no timer.
//
//   node bulk.js serve PORT
//   node bulk.js call PORT UP_BYTES DOWN_BYTES [stall]
//
// A call sends a header and UP_BYTES. The server then sends DOWN_BYTES, and a trailer with the number that it got.
// With `stall`, neither reads the data. A call prints how many bytes have moved, several times a second.
import { once } from "node:events";
import { connect, createServer } from "node:net";

const [mode, port, upBytes, downBytes, stall] = process.argv.slice(2);
const [headerBytes, trailerBytes] = [9, 8];
const block = Buffer.alloc(1024 * 1024, "muster");
let movedBytes = 0;

/** @type {(socket: import("node:net").Socket, bytes: number) => Promise<void>} */
async function pour(socket, bytes) {
  for (let left = bytes; left > 0; left -= block.length) {
    const piece = block.subarray(0, Math.min(left, block.length));
    if (!socket.write(piece)) await once(socket, "drain");
    movedBytes += piece.length;
  }
}

/** @type {(socket: import("node:net").Socket) => Promise<void>} */
async function answer(socket) {
  let header = socket.read(headerBytes);
  for (; header === null; header = socket.read(headerBytes)) await once(socket, "readable");
  const [wantedBytes, stalls] = [header.readDoubleBE(), header[8] === 1];
  if (stalls && wantedBytes === 0) return;
  let gotBytes = 0;
  socket.on("data", (data) => {
    gotBytes += data.length;
  });
  await once(socket, "end");
  await pour(socket, wantedBytes);
  const trailer = Buffer.alloc(trailerBytes);
  trailer.writeDoubleBE(gotBytes);
  socket.end(trailer);
}

async function call() {
  const [up, down] = [Number(upBytes), Number(downBytes)];
  let [gotBytes, tail] = [0, Buffer.alloc(0)];
  /** @type {(length: number, buffer: Uint8Array) => boolean} */
  const callback = (length, buffer) => {
    gotBytes += length;
    movedBytes += length;
    if (gotBytes > down) tail = Buffer.concat([tail, buffer.subarray(0, length)]).subarray(-trailerBytes);
    return stall === undefined;
  };
  const socket = connect({
    host: "127.0.0.1",
    port: Number(port),
    onread: { buffer: Buffer.alloc(block.length), callback },
  });
  const progress = setInterval(() => console.log(`moved ${movedBytes}`), 200);
  const header = Buffer.alloc(headerBytes, stall ? 1 : 0);
  header.writeDoubleBE(down);
  socket.write(header);
  await pour(socket, up);
  await once(socket.end(), "close");
  clearInterval(progress);
  if (gotBytes !== down + trailerBytes) throw new Error(`${gotBytes} bytes came, and not ${down + trailerBytes}`);
  if (tail.readDoubleBE() !== up) throw new Error(`the server got ${tail.readDoubleBE()} bytes, and not ${up}`);
}

if (mode === "call") await call();
else {
  // An endless call ends by being cut off.
  createServer({ allowHalfOpen: true }, (socket) =>
    answer(socket.on("error", () => {})).catch(() => socket.destroy()),
  ).listen(Number(port), "127.0.0.1", () => console.log("ready"));
}
