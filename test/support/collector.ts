import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import protobuf from 'protobufjs';
import type { Json } from './wire.js';

/** The fields of OTLP's export request that tests look at. */
const Request = protobuf
  .parse(`
    syntax = "proto3";
    message Request { repeated OfResource resources = 1; }
    message OfResource { Resource resource = 1; repeated OfScope scopes = 2; }
    message Resource { repeated Pair attributes = 1; }
    message OfScope { repeated Span spans = 2; }
    message Span {
      bytes trace = 1; bytes id = 2; bytes parent = 4; string name = 5; int32 kind = 6;
      fixed64 start = 7; fixed64 end = 8; repeated Pair attributes = 9; Status status = 15;
    }
    message Status { int32 code = 3; }
    message Pair { string key = 1; Value value = 2; }
    message Value {
      oneof any { string text = 1; bool flag = 2; int64 whole = 3; double real = 4; List list = 5; }
    }
    message List { repeated Value values = 1; }`)
  .root.lookupType('Request');

const plain = ({ text, flag, whole, real, list }: Json) =>
  list ? list.values.map(plain) : (text ?? flag ?? real ?? Number(whole));

const objectOf = (pairs: Json[]) =>
  Object.fromEntries(pairs.map(({ key, value }) => [key, plain(value)]));

const hex = (bytes?: Buffer) => bytes?.toString('hex');

function spansIn(body: Buffer): Json[] {
  const { resources } = Request.toObject(Request.decode(body), { longs: String, arrays: true });

  return resources.flatMap(({ resource, scopes }) =>
    scopes
      .flatMap(({ spans }) => spans)
      .map((span) => ({
        ...{ name: span.name, kind: span.kind, failed: span.status?.code === 2 },
        ...{ trace: hex(span.trace), id: hex(span.id), parent: hex(span.parent) },
        startMs: Number(BigInt(span.start) / 1_000_000n),
        durationMs: Number(BigInt(span.end) - BigInt(span.start)) / 1e6,
        attributes: objectOf(span.attributes),
        resource: objectOf(resource.attributes),
      })),
  );
}

/** Receives OTLP over HTTP on loopback. While `status` is not 200, it keeps nothing. */
export async function startCollector() {
  const state = {
    status: 200,
    spans: [] as Json[],
    requests: [] as { url?: string; headers: IncomingHttpHeaders; spans: number }[],
  };

  const server = createServer(async (request, response) => {
    const spans = spansIn(await buffer(request));
    state.requests.push({ url: request.url, headers: request.headers, spans: spans.length });

    if (state.status === 200) state.spans.push(...spans);
    response.writeHead(state.status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return Object.assign(state, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  });
}
