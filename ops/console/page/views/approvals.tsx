import { useState } from 'preact/hooks';
import type { Approval } from '../../../../contracts/messages/approval.js';
import { valueLines, valuesOf } from '../../../../contracts/messages/approval-text.js';
import { toJson } from '../../../../util/json-text.js';
import { printable } from '../../../../util/text.js';
import { OFTEN_MS, useAnswer } from '../data/answers.js';
import { ask } from '../data/api.js';
import { skillHref, traceHref } from '../data/route.js';
import { clock } from '../format.js';
import { Confirm } from '../parts/confirm.js';
import { useShowMore } from '../parts/controls.js';
import { Card, Heading } from '../parts/layout.js';
import { Json } from '../parts/marks.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import type { ViewProps } from './view.js';

interface Deciding {
  op: 'approve' | 'deny';
  approval: Approval;
}

const HEADINGS: Record<string, string> = {
  on_behalf_of: 'For the user',
  input: 'Input',
  session_id: 'Session',
  user: 'From the user zone',
  task_id: 'Task',
  task: 'From the task',
};

/** Roughly what a box of JSON shows before it has to be scrolled. */
const isShort = (text: string) => text.length < 1000 && text.split('\n').length < 15;

function Value({ name, value }: { name: string; value: unknown }) {
  return name.endsWith('_id') ? (
    <p>
      <span class="muted">{HEADINGS[name]}</span> <code>{printable(toJson(value))}</code>
    </p>
  ) : (
    <>
      <p class="muted">{HEADINGS[name]}</p>
      <Json value={value} />
    </>
  );
}

/** Long values come after an outline, so that they cannot push an amount out of sight. */
function Values({ approval }: { approval: Approval }) {
  const values = valuesOf(approval);
  const areShort = values.every(([, value]) => isShort(toJson(value, 2)));

  return (
    <>
      <p class="lead">{printable(approval.summary)}</p>
      {!areShort && <div class="json outline">{valueLines(approval).join('\n')}</div>}
      {values.map(([name, value]) => (
        <Value key={name} name={name} value={value} />
      ))}
    </>
  );
}

function Pending({ approval, onDecide }: { approval: Approval; onDecide(it: Deciding): void }) {
  const { approval_id, agent, skill, version, expires_at } = approval;

  const title = (
    <>
      {agent} wants to call <a href={skillHref(skill)}>{skill}</a>{' '}
      <span class="muted">{version}</span>
    </>
  );

  return (
    <Card title={title} aside={`expires at ${clock(expires_at)}`}>
      <div class="body stack">
        <Values approval={approval} />
        <div class="row">
          <button
            type="button"
            class="primary"
            onClick={() => onDecide({ op: 'approve', approval })}
          >
            Approve
          </button>
          <button type="button" onClick={() => onDecide({ op: 'deny', approval })}>
            Deny
          </button>
          <a href={traceHref(approval_id)}>How it came to this</a>
        </div>
      </div>
    </Card>
  );
}

/** It repeats what is being decided, since the list may have moved under the pointer. */
function Decide({ op, approval, onClose }: Deciding & { onClose(done: boolean): void }) {
  const { approval_id, agent, skill } = approval;
  const [reason, setReason] = useState('');
  const verb = op === 'approve' ? 'Approve' : 'Deny';

  return (
    <Confirm
      title={`${verb} ${agent}'s call of ${skill}?`}
      verb={verb}
      dangerous={op === 'deny'}
      act={() => ask('decide', { op, approval_id, reason: reason.trim() || undefined })}
      onClose={onClose}
    >
      <Values approval={approval} />
      {op === 'deny' && (
        <label>
          What the agent is told (optional)
          <input
            type="text"
            maxLength={500}
            value={reason}
            onInput={({ currentTarget }) => setReason(currentTarget.value)}
          />
        </label>
      )}
    </Confirm>
  );
}

function Queue({ onChange }: { onChange(): void }) {
  const pending = useAnswer('approvals', {}, OFTEN_MS);
  const [deciding, setDeciding] = useState<Deciding>();
  const [last, setLast] = useState<Deciding>();
  const { room, more } = useShowMore(20);

  function close(done: boolean) {
    if (done) setLast(deciding);
    setDeciding(undefined);
    pending.refresh();
    onChange();
  }

  return (
    <>
      {last && (
        <Notice tone="good">
          {last.approval.agent}'s call of {last.approval.skill} is{' '}
          {last.op === 'approve' ? 'approved' : 'denied'}.
        </Notice>
      )}

      <Loaded from={pending}>
        {({ approvals, more: areMore }) => (
          <>
            {approvals.length === 0 && (
              <Card>
                <Empty icon="approvals" title="Nothing waits for approval">
                  Calls of a skill with <code>confirm</code> will appear here.
                </Empty>
              </Card>
            )}
            {approvals.slice(0, room).map((approval) => (
              <Pending key={approval.approval_id} approval={approval} onDecide={setDeciding} />
            ))}
            {more(approvals.length)}
            {areMore && <Notice tone="info">More are waiting. These are the oldest.</Notice>}
          </>
        )}
      </Loaded>

      {deciding && <Decide {...deciding} onClose={close} />}
    </>
  );
}

export function Approvals({ summary }: ViewProps) {
  const session = useAnswer('session', {}, OFTEN_MS);
  const name = session.data?.approver;

  return (
    <>
      <Heading title="Approvals">
        {name && `Decisions go on record under the name “${name}”.`}
      </Heading>

      <Loaded from={session}>
        {({ approver }) =>
          approver ? (
            <Queue onChange={summary.refresh} />
          ) : (
            <Card>
              <Empty icon="approvals" title="This console may not see approvals">
                Start it with <code>--approver NAME --approver-nkey FILE</code>.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </>
  );
}
