// A buyer on the official TypeScript SDK, which waits for each submitted task.
// It reads one call a line, and writes one outcome a line.

import { createInterface } from "node:readline";
import { SingleAgentClient } from "@adcp/sdk";

/** @import { TaskResponseTypeMap } from "@adcp/sdk" */

const POLL_MILLISECONDS = 200;
const WAIT_MILLISECONDS = 60_000;

/**
 * @typedef {object} Job
 * @property {"mcp" | "a2a"} transport
 * @property {string} url
 * @property {string | null} ceiling
 * @property {keyof TaskResponseTypeMap} tool
 * @property {Record<string, unknown>} request
 */

/** @typedef {{ data?: unknown, error?: string, release?: string, task_id?: string }} Outcome */

/**
 * @param {Job} job
 * @returns {Promise<Outcome>}
 */
async function call({ transport, url, ceiling, tool, request }) {
  const client = new SingleAgentClient(
    { id: "seller", name: "seller", agent_uri: url, protocol: transport },
    { adcpVersion: ceiling ?? undefined },
  );
  const first = await client.executeTask(tool, request);
  const task = first.submitted;
  const limit = AbortSignal.timeout(WAIT_MILLISECONDS);
  const last = task ? await task.waitForCompletion(POLL_MILLISECONDS, limit) : first;
  if (last.status !== "completed") {
    return { error: `${last.status}: ${last.error}` };
  }
  return { data: last.data, release: first.metadata.adcpVersion, task_id: task?.taskId };
}

for await (const line of createInterface({ input: process.stdin })) {
  const outcome = await call(JSON.parse(line)).catch((error) => ({ error: String(error) }));
  console.log(JSON.stringify(outcome));
}
