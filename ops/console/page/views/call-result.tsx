import type { Answer } from '../../../../contracts/answer.js';
import { href, traceHref } from '../data/route.js';
import { duration } from '../format.js';
import { Card } from '../parts/layout.js';
import { Json } from '../parts/marks.js';
import { Notice, Refused } from '../parts/states.js';

export function CallResult({ answer }: { answer: Answer }) {
  const { trace_id, version, duration_ms, warnings = [] } = answer;
  const aside = trace_id && (
    <>
      {version} · {duration(duration_ms)} · <a href={traceHref(trace_id)}>Open its trace</a>
    </>
  );

  return (
    <Card title="Answer" aside={aside}>
      <div class="body stack">
        {warnings.map(({ code, message }) => (
          <Notice key={message} tone="warn">
            <code>{code}</code> {message}
          </Notice>
        ))}
        {answer.ok ? (
          <Json value={answer.data} />
        ) : answer.error.code === 'CONFIRMATION_REQUIRED' ? (
          <Notice tone="warn">
            This call waits under <a href={href('approvals')}>Approvals</a>. Once it is approved,
            make it again.
          </Notice>
        ) : (
          <>
            <Refused error={answer.error} />
            <p class="muted">A model is told: {answer.error.suggestion}</p>
            {answer.error.details && <Json value={answer.error.details} />}
          </>
        )}
      </div>
    </Card>
  );
}
