// Lists tools and makes calls with the TypeScript SDK, and prints what it got.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, calls] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${process.env.POSTERN_KEY}` };
const client = new Client({ name: "typescript", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
const { tools } = await client.listTools();
const results = [];
const progress = [];
for (const call of JSON.parse(calls)) {
  results.push(await client.callTool(call, undefined, { onprogress: (step) => progress.push(step) }));
}
console.log(JSON.stringify({ tools, results, progress }));
await client.close();
