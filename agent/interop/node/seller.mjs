// A seller on the official TypeScript SDK, which answers every buy with a submitted task.
// Its argument is the release that it serves.

import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import {
  createA2AAdapter,
  createAdcpServerFromPlatform,
  createIdempotencyStore,
  createInMemoryTaskRegistry,
  definePlatform,
  InMemoryStateStore,
  memoryBackend,
  serve,
} from "@adcp/sdk/server";
import express from "express";

/** @import { Server } from "node:http" */
/** @import { AddressInfo } from "node:net" */
/** @import { AdcpServer, CreateAdcpServerFromPlatformOptions } from "@adcp/sdk/server" */

const APPROVAL_MILLISECONDS = 1500;

const release = process.argv[2];

// The SDK makes a server for each MCP request, and they all share these stores.
/** @type {CreateAdcpServerFromPlatformOptions} */
const options = {
  name: "shop",
  version: "1",
  adcpVersion: release,
  idempotency: createIdempotencyStore({ backend: memoryBackend(), ttlSeconds: 86400 }),
  resolveIdempotencyPrincipal: () => "buyer",
  stateStore: new InMemoryStateStore(),
  taskRegistry: createInMemoryTaskRegistry(),
};

const platform = definePlatform({
  capabilities: {
    specialisms: [],
    channels: ["display"],
    pricingModels: ["cpm"],
    supported_versions: [release],
    config: {},
  },
  accounts: {
    resolve: async () => ({ id: "account", name: "Boots", status: "active", ctx_metadata: {} }),
  },
  sales: {
    getProducts: async () => ({ products: [], cache_scope: "public" }),
    createMediaBuy: async (request, context) =>
      context.handoffToTask(async (task) => {
        await setTimeout(APPROVAL_MILLISECONDS);
        return {
          media_buy_id: `buy-${task.id}`,
          // The SDK passes a task's result on as it is, whatever the release.
          ...(release === "3.0" ? { status: "active" } : { media_buy_status: "active" }),
          confirmed_at: new Date().toISOString(),
          revision: 1,
          packages: (request.packages ?? []).map(({ product_id, budget }, index) => ({
            package_id: `package-${index}`,
            product_id,
            budget,
          })),
        };
      }),
  },
});

/** @returns {AdcpServer} */
function shop() {
  return createAdcpServerFromPlatform(platform, options);
}

/**
 * @param {Server} server
 * @returns {Promise<string>} The server's origin.
 */
async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`;
}

// Once ready, `serve` would listen on every interface, so it is never told that it is.
const mcpUrl = `${await listen(serve(shop, { readinessCheck: () => new Promise(() => {}) }))}/mcp`;

const app = express().use(express.json());
const a2aUrl = `${await listen(createServer(app))}/a2a`;
const agentCard = { name: "shop", description: "A shop", url: a2aUrl, version: "1" };
createA2AAdapter({ server: shop(), agentCard }).mount(app);

console.log(`MCP at ${mcpUrl} and A2A at ${a2aUrl}`);
