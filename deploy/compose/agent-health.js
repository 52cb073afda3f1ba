// Exits with 0 if the container's agent has joined the mesh and is connected to it.
const response = await fetch(`http://${process.env.MUSTER_METRICS_LISTEN}/metrics`);
process.exit(/^muster_agent_connected 1$/m.test(await response.text()) ? 0 : 1);
