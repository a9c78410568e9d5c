// The suite has no option for a token, so this preload adds the header to what fetch and node:http send.
import { subscribe } from "node:diagnostics_channel";
import http from "node:http";
import { syncBuiltinESMExports } from "node:module";

const authorization = `Bearer ${process.env.BEARER_TOKEN}`;

subscribe("undici:request:create", ({ request }) => request.addHeader("authorization", authorization));

const plainRequest = http.request;
http.request = (...parameters) => {
  const request = plainRequest(...parameters);
  request.setHeader("authorization", authorization);
  return request;
};
syncBuiltinESMExports();
