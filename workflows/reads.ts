import { expression, type Path } from '../contracts/expression.js';
import { expressionsIn, parseTemplate } from '../contracts/template.js';
import { everyStep, type Workflow } from '../contracts/workflow.js';

/** Every path that a workflow's templates and conditions read. */
export function readsOf({ steps, output }: Workflow): Path[] {
  const all = everyStep(steps);
  const templates = all.map((it) => [it.for_each, it.input, it.undo?.input, it.value, it.fail]);

  return [
    ...expressionsIn(parseTemplate([templates, output])),
    ...all.flatMap(({ when }) => (when ? expression(when) : [])),
  ].flatMap(({ reads }) => reads);
}
