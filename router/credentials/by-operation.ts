import { type Static, type TSchema, Type } from '@sinclair/typebox';
import type { Outcome } from '../../contracts/answer.js';
import { OneOf } from '../../contracts/fields.js';
import { reader } from '../../contracts/schema/reader.js';

type Handlers<Requests extends Record<string, TSchema>, Sender> = {
  [Op in keyof Requests]: (
    request: Static<Requests[Op]>,
    sender: Sender,
  ) => Outcome | Promise<Outcome>;
};

/** One endpoint for several operations, each of which gets its request checked against its own schema. */
export function byOperation<Requests extends Record<string, TSchema>, Sender>(
  requests: Requests,
  handlers: Handlers<Requests, Sender>,
) {
  const readOp = reader(Type.Object({ op: OneOf(...Object.keys(requests)) }), 'the request');
  const readers = new Map(
    Object.entries(requests).map(([op, it]) => [op, reader(it, 'the request')]),
  );

  return async (body: unknown, sender: Sender): Promise<Outcome> => {
    const named = readOp(body);
    if (!named.ok) return named;

    const request = readers.get(named.data.op)?.(body) ?? named;
    return request.ok ? handlers[named.data.op as keyof Requests](request.data, sender) : request;
  };
}
