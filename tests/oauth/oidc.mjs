// npm's oidc-provider, with its own login and consent pages, and a service that takes its tokens.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import Provider from "oidc-provider";

const { port, pem, clients } = JSON.parse(process.env.SETTINGS);
const issuer = `https://127.0.0.1:${port}`;
const provider = new Provider(issuer, {
  clients,
  scopes: ["openid", "offline_access", "email", "tools"],
  claims: { email: ["email"] },
  conformIdTokenClaims: false,
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, email: id }) }),
  pkce: { required: () => true },
  rotateRefreshToken: true,
  ttl: { AccessToken: 61 },
  features: {
    registration: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => ({ scope: "tools", accessTokenFormat: "opaque" }) },
  },
});
provider.use(async (context, next) => {
  await next();
  // Its pages would load a font from the internet.
  if (context.response.is("html")) context.body = String(context.body).replace(/@import url\([^)]*\);?/g, "");
});
provider.on("grant.success", ({ oidc }) => console.log(`granted ${oidc.params.grant_type}`));

async function service(request, response) {
  const token = await provider.AccessToken.find(request.headers.authorization?.replace("Bearer ", "") ?? "");
  const send = (status, body) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  if (request.url.startsWith("/.well-known/")) return send(200, { resource: `${issuer}/mcp`, authorization_servers: [issuer], scopes_supported: ["tools"] });
  return token ? send(200, { account: token.accountId, audience: token.aud ?? null }) : send(401, {});
}

const ours = /^\/(api|mcp|\.well-known\/oauth-protected-resource)/;
const handle = provider.callback();
createServer({ key: readFileSync(pem), cert: readFileSync(pem) }, (request, response) =>
  (ours.test(request.url) ? service : handle)(request, response),
).listen(port, "127.0.0.1");
