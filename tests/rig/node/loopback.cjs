// Preloaded into Node programs that would otherwise listen on every interface.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port === "object" || typeof rest[0] === "string") return listen.call(this, port, ...rest);
  // With a host, binding waits for a lookup, but these programs read their port at once.
  const handle = require("node:net")._createServerHandle("127.0.0.1", Number(port), 4);
  return listen.call(this, handle, ...rest);
};
