import type { ServiceContext } from '../bus/service.js';
import type { Outcome } from '../contracts/answer.js';
import { outcomeRecorder } from './audit/audit.js';
import { Cancellations } from './cancellations.js';
import { dispatcher } from './dispatch/dispatch.js';
import { paced } from './dispatch/pacing.js';
import type { Endpoints } from './endpoints.js';
import { ageCheck } from './lateness/call-age.js';
import { Keepalives, willBeSentAgain } from './lateness/keepalives.js';
import type { RouterClock } from './lateness/router-clock.js';
import type { Parts } from './parts.js';
import { answerJson, type EndedCall } from './pipeline/answer.js';
import { callWith, inShadow } from './pipeline/call.js';
import { FEATURES } from './pipeline/features.js';
import { createPipeline, type Pipeline } from './pipeline/pipeline.js';
import { readCall } from './pipeline/read-call.js';
import { readNested } from './pipeline/read-nested.js';
import type { VersionSources } from './pipeline/resolve-version.js';
import { recorder } from './records/recorder.js';
import type { Selection } from './selection/selection.js';
import { readPrincipal } from './teams/principal.js';

/** Gives the pipeline its parts, and connects it to the subjects on which calls arrive. */
export function openCalls(
  { id, bus, log, metrics }: ServiceContext,
  parts: Parts & Pick<VersionSources, 'lookAgain'>,
  selection: Selection,
) {
  const { teams, channel } = parts;
  const records = recorder(parts.emitJson, log, metrics);
  const recordOutcome = outcomeRecorder(parts);

  function record(ended: EndedCall): void {
    recordOutcome(ended);
    if (willBeSentAgain(ended.result)) return;

    records.record(ended);
    selection.noteCall(ended.result);
  }

  const invoke: Pipeline = (call) => (inShadow(call) ? unrecorded(call) : recorded(call));
  const dispatch = dispatcher(parts.balancer, paced(channel));
  const needs = { ...parts, stalls: bus.stalls, invoke, dispatch, record };

  const recorded: Pipeline = createPipeline(FEATURES, needs);
  const unrecorded: Pipeline = createPipeline(
    FEATURES.filter((it) => it.inShadows),
    { ...needs, record() {}, emit() {} },
  );

  function serve(endpoints: Endpoints, clock: RouterClock): void {
    const keepalives = new Keepalives();
    const cancellations = new Cancellations(parts.abortCancelled);
    const checkAge = ageCheck(clock, keepalives);
    const invokeForAgent = selection.notingChoices(invoke);

    endpoints.calls(keepalives, cancellations, (body: Outcome, agent, arrivedAt, reply) => {
      // A user that cannot be read makes the whole request invalid, so such a call never runs.
      const named = readPrincipal(body.ok && body.data, agent);
      const principal = named.ok ? named.data : { agent };
      const read = readCall(body, principal, teams.of(principal), arrivedAt);
      const call = checkAge(read, reply);
      if ('error' in call) return { id: read.request.id, ...call, attempts: 0 };

      const refusal = call.refusal ?? teams.lockout ?? channel.permits.refusal(call);
      const taken = refusal ? callWith(call, { refusal }) : call;
      const ended = call.request.cancel_key
        ? cancellations.run(taken, invokeForAgent)
        : invokeForAgent(taken);
      return ended.then(answerJson);
    });

    endpoints.nestedCalls(id, (body, owner) => {
      const call = readNested(body, teams.ofOwner(owner), (id) => channel.running(id, owner));
      return invoke(call).then(answerJson);
    });
  }

  return { invoke, serve, flushRecords: records.flush };
}
