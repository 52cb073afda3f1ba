// A TCP relay on loopback that adds delay to the round trip: node delay.js MILLISECONDS FROM_PORT TO_PORT
import { connect, createServer } from "node:net";

const [roundTripMs = 0, from = 0, to = 0] = process.argv.slice(2).map(Number);
const maxInFlightBytes = 16 * 1024 * 1024;

/** @type {(source: import("node:net").Socket, sink: import("node:net").Socket) => void} */
function carry(source, sink) {
  let inFlight = 0;
  source.on("error", () => sink.destroy());
  source.on("end", () => setTimeout(() => sink.end(), roundTripMs / 2));
  source.on("data", (chunk) => {
    inFlight += chunk.length;
    if (inFlight > maxInFlightBytes) source.pause();
    const arrived = () => {
      inFlight -= chunk.length;
      if (inFlight <= maxInFlightBytes) source.resume();
    };
    setTimeout(() => sink.write(chunk, arrived), roundTripMs / 2);
  });
}

createServer({ noDelay: true, allowHalfOpen: true }, (near) => {
  const far = connect({ port: to, host: "127.0.0.1", noDelay: true, allowHalfOpen: true });
  carry(near, far);
  carry(far, near);
}).listen(from, "127.0.0.1", () => console.log("ready"));
