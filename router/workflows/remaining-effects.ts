import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import {
  type EffectPage,
  type EffectsChanged,
  EffectsRequest,
  type RemainingEffect,
  type RunPage,
  remainingIn,
} from '../../contracts/messages/effect.js';
import type { Emit } from '../../contracts/messages/events.js';
import { reader } from '../../contracts/schema/reader.js';
import { jsonSize } from '../../util/json.js';
import { type Effect, fateOf } from '../../workflows/effects.js';
import { ensureInTime } from '../lateness/late-requests.js';
import type { MessageLimit } from '../pipeline/answer.js';
import { Secrets } from '../secrets/secrets.js';
import { type RunRecord, runKey, shownRun } from './run-record.js';
import type { RunWatch } from './run-watch.js';
import { givenUp, Takeover, type TakeoverNeeds } from './takeover.js';

export type EffectsNeeds = TakeoverNeeds & { emit: Emit; limits: MessageLimit };

const RUNS_A_PAGE = 200;
const EFFECTS_A_PAGE = 500;

const readRequest = reader(EffectsRequest, 'the request');

const invalid = (message: string) => failure('REQUEST_INVALID', message);
const noSuchRun = (id: string) => invalid(`No run ${id} has effects that remain.`);
const storeAway = () => failure('SKILL_UNAVAILABLE', 'The store cannot be reached just now.');
const overtaken = () =>
  failure(
    'SKILL_UNAVAILABLE',
    'Another request changed the run at the same time. Look at it again.',
  );

function shownEffect(effect: Effect, { hasSucceeded }: RunRecord): RemainingEffect | undefined {
  const { label: step, skill, undo, isUndoUnknown, error } = effect;
  const state = fateOf(effect, hasSucceeded);
  if (!state || state === 'undone') return undefined;

  const shownUndo = undo && { skill: undo.skill, input: undo.input };
  return { step, skill, state, undo: shownUndo, undo_unknown: isUndoUnknown || undefined, error };
}

/** An undo that may have run is repeated only for an operator who names its step, and so has checked. */
function retried(effect: Effect, isNamed: boolean): Effect | undefined {
  const { state, undo, isUndoUnknown, retries = 0 } = effect;
  if (state !== 'not_undone' || undo?.input === undefined) return undefined;
  if (isUndoUnknown && !isNamed) return undefined;

  return { ...effect, state: 'done', retries: retries + 1, isUndoUnknown: false };
}

/** What operators can do about the effects that workflows have left behind. */
export function remainingEffects(watch: RunWatch, services: EffectsNeeds) {
  const { runs, emit, limits } = services;

  async function list({ skill, cursor = '' }: EffectsRequest): Promise<Outcome<RunPage>> {
    if (!(await watch.refresh())) return storeAway();

    const rest = watch.remaining.filter(
      (it) => it.run_id > cursor && it.skill === (skill ?? it.skill),
    );
    const page = rest.slice(0, RUNS_A_PAGE).map(shownRun);
    const next = rest.length > page.length ? page.at(-1)?.run_id : undefined;
    return { ok: true, data: { runs: page, cursor: next } };
  }

  async function get(record: RunRecord, { step, cursor = '0' }: EffectsRequest) {
    if (!/^\d{1,15}$/.test(cursor)) return invalid('cursor: expected the one from the last page');

    const page: EffectPage = { run: shownRun(record), effects: [] };
    const mask = record.secrets && new Secrets(record.secrets).marked;
    let [bytes, last] = [0, cursor];

    for await (const { value, revision } of runs.store.effectsAfter(record.run_id, +cursor)) {
      const shown = shownEffect(value, record);
      if (!shown || shown.step !== (step ?? shown.step)) continue;

      bytes += jsonSize(shown);
      const isFull = bytes > limits.maxPayload / 2 || page.effects.length === EFFECTS_A_PAGE;
      if (isFull && page.effects.length > 0)
        return { ok: true, data: { ...page, cursor: last } } as const;

      if (shown.undo && mask) shown.undo.input = mask.json(shown.undo.input, { evenShort: true });
      page.effects.push(shown);
      last = `${revision}`;
    }
    return { ok: true, data: page } as const;
  }

  /** Takes the run from any router that is undoing it, changes its effects, and goes on undoing. */
  async function change(
    record: RunRecord,
    { op, step }: EffectsRequest,
    deadline: number,
  ): Promise<Outcome<EffectsChanged>> {
    const { run_id, skill, trace_id, job_id } = record;
    if (record.state === 'running')
      return invalid(`The run is still under way${job_id ? `, as the job ${job_id}` : ''}.`);

    let before = record;
    const taken = await runs.take(run_id, (known) => {
      ensureInTime(deadline);
      before = known ?? before;
      return known && known.state !== 'ended' ? givenUp(known) : undefined;
    });
    if (taken && !taken.lease) return noSuchRun(run_id);

    const lease = taken?.lease;
    const takeover = lease && (await Takeover.of(lease, before, services));
    if (!lease || !takeover) return storeAway();

    const chosen = takeover.effects.latestFirst.filter(
      (it) => shownEffect(it, record) && it.label === (step ?? it.label),
    );
    const changed = chosen.flatMap((effect) =>
      op === 'dismiss'
        ? ({ ...effect, state: 'cleared' } as const)
        : (retried(effect, step !== undefined) ?? []),
    );

    await Promise.all(changed.map((effect) => takeover.effects.set(effect)));
    const isStored = (await lease.flush()) && (await lease.write());
    const run = shownRun(lease.record);

    if (isStored && changed.length > 0) {
      const type = op === 'dismiss' ? 'workflow.dismissed' : 'workflow.retried';
      emit({ type, run_id, skill, trace_id, step, count: changed.length });
    }
    runs.inBackground(takeover.finish());

    if (!isStored) return lease.isLost ? overtaken() : storeAway();
    if (step !== undefined && chosen.length === 0)
      return invalid(`No effect of the step ${step} remains.`);
    return { ok: true, data: { run, changed: changed.length } };
  }

  return async (
    body: unknown,
    deadline: number,
  ): Promise<Outcome<RunPage | EffectPage | EffectsChanged>> => {
    const request = readRequest(body);
    if (!request.ok) return request;

    const { op, run_id } = request.data;
    if (op === 'list') return list(request.data);
    if (!run_id) return invalid('run_id: missing');

    const stored = await runs.store.runs.get(runKey(run_id));
    if (!stored) return storeAway();

    const record = stored.value;
    if (!record || remainingIn(record.counts) === 0) return noSuchRun(run_id);
    return op === 'get'
      ? get(record, request.data).catch(storeAway)
      : change(record, request.data, deadline);
  };
}
