import { type Runtime, Session } from 'node:inspector';

/** The inspector can reach a value only by evaluating an expression, so it is briefly a global. */
const HANDLE = 'skillmesh_inspected';

/** Whether one of the variables that `fn` has captured from the function around it holds a function. */
export function capturesFunction(fn: () => unknown): boolean {
  const session = new Session();

  // Within one thread, the inspector answers before `post` returns.
  function ask<Reply>(method: string, params: object): Reply {
    let reply: unknown;
    session.post(method, params, (error, result) => (reply = error ?? result));
    if (reply instanceof Error) throw reply;
    return reply as Reply;
  }

  const inside = (value: Runtime.RemoteObject | undefined) =>
    ask<Runtime.GetPropertiesReturnType>('Runtime.getProperties', {
      objectId: value?.objectId,
      ownProperties: true,
    });

  session.connect();
  Reflect.set(globalThis, HANDLE, fn);
  try {
    const { result } = ask<Runtime.EvaluateReturnType>('Runtime.evaluate', { expression: HANDLE });
    const scopes = inside(result).internalProperties?.find(({ name }) => name === '[[Scopes]]');
    const [nearest] = inside(scopes?.value).result;

    return inside(nearest?.value).result.some(({ value }) => value?.type === 'function');
  } finally {
    Reflect.deleteProperty(globalThis, HANDLE);
    session.disconnect();
  }
}
