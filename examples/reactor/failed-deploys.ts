// When a deploy fails, tell us.
//
//   WEBHOOK=https://chat.example.com/hooks/ops muster react examples/reactor/failed-deploys.ts
//   muster sh 'web-*' --label kind=deploy ./deploy.sh
import { on } from "muster-mesh/reactor";

const webhook = process.env.WEBHOOK;
if (!webhook) throw new Error("set WEBHOOK to the address to post to");

on.field(
  "job",
  "state",
  { id: "tell", labels: { kind: "deploy" }, value: "failed" },
  async ({ body, mesh, signal }) => {
    const failed = (await mesh.runs(body.id)).filter(({ status }) => status !== "succeeded").map(({ agent }) => agent);
    const text = `The deploy ${body.id} by ${body.publisher} failed on ${failed.sort().join(", ")}`;
    const headers = { "content-type": "application/json" };
    const response = await fetch(webhook, { method: "POST", headers, body: JSON.stringify({ text }), signal });
    if (!response.ok) throw new Error(`the webhook answered ${response.status}`);
  },
);
