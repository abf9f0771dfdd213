import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Rig, startRig } from './rig.js';

let rig: Rig;

beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig.close());

describe('a response', () => {
  const typed = (type: string, body: unknown) => ({ headers: { 'content-type': type }, body });
  const LATIN = Buffer.from('é', 'latin1');

  test.for([
    ['auto', typed('application/vnd.api+json', '[1]'), [1]],
    ['auto', typed('text/csv', '12'), '12'],
    ['auto', typed('application/xml', '<a/>'), '<a/>'],
    ['auto', typed('text/html; charset=ISO-8859-1', LATIN), 'é'],
    ['auto', typed('image/png', 'hi'), { base64: 'aGk=', type: 'image/png' }],
    ['auto', typed('text/plain', LATIN), { base64: '6Q==', type: 'text/plain' }],
    ['text', typed('application/json', '[1]'), '[1]'],
    ['binary', { body: '' }, { base64: '', type: 'application/octet-stream' }],
    ['binary', { status: 204 }, null],
  ] as const)('in the format %s: %j', async ([response_format, reply, data]) => {
    const call = await rig.host({ method: 'GET', response_format });
    rig.service.replies.push(reply);

    expect((await call()).data).toEqual(data);
  });

  test('tells a model what the service refused, and nothing of its insides', async () => {
    const call = await rig.host({ method: 'GET' });
    const errors = [{ field: 'title', code: 'missing' }];

    for (const [reply, said] of [
      [
        { status: 422, body: { message: 'Failed', errors } },
        `422: Failed ${JSON.stringify(errors)}`,
      ],
      [{ status: 400, body: { errorMessages: ['No.'] } }, '400: {"errorMessages":["No."]}'],
      [{ status: 400, body: { error: 'bad', error_description: 'Too old.' } }, '400: Too old.'],
      [{ status: 404, ...typed('text/html', 'No such order') }, '404: No such order'],
      [
        { status: 404, ...typed('text/xml', '<?xml ?>\n<a>\n <b>No</b></a>') },
        '404: <a><b>No</b></a>',
      ],
      [{ status: 500, body: { stack: 'at app.js' } }, '500.'],
    ] as const) {
      rig.service.replies.push(reply);
      expect((await call()).error.message).toBe(`The service answered with HTTP ${said}`);
    }
  });

  const redirect = (location: string) => ({ status: 302, headers: { location } });

  test('redirects a read within its origin, and only so far', async () => {
    const call = await rig.host({ method: 'GET' }, [], { read_only: true });

    rig.service.replies.push(redirect('moved?a=1'), { body: 7 });
    expect(await call()).toMatchObject({ data: 7, requests: [{}, { url: '/moved?a=1' }] });

    rig.service.replies.push(...Array(6).fill(redirect('/again')));
    expect(await call()).toMatchObject({ ok: false, requests: { length: 6 } });

    rig.service.replies.push(redirect(`http://localhost:${rig.service.port}/`));
    expect(await call()).toMatchObject({ ok: false, requests: { length: 1 } });
  });

  test('gives the redirect of a call with effects to a caller that asks for it', async () => {
    const call = await rig.host({ method: 'GET', response_headers: ['Location'] });
    rig.service.replies.push(redirect('/done'));

    expect(await call()).toMatchObject({
      data: { status: 302, headers: { location: '/done' }, body: null },
      requests: { length: 1 },
    });
  });
});
