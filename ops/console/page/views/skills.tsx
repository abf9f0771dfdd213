import type { CatalogueRequest, SkillRow } from '../../catalogue.js';
import { OFTEN_MS, useAnswer } from '../data/answers.js';
import { setQuery, skillHref } from '../data/route.js';
import { counted, duration, percent, whole } from '../format.js';
import { Choice, Search } from '../parts/controls.js';
import { Card, Heading, Table } from '../parts/layout.js';
import { Health } from '../parts/marks.js';
import { Empty, Loaded } from '../parts/states.js';
import type { ViewProps } from './view.js';

type Order = Required<CatalogueRequest>['order'];

const ORDERS: Record<Order, { title: string; direction: 'ascending' | 'descending' }> = {
  name: { title: 'Skill', direction: 'ascending' },
  health: { title: 'Health', direction: 'ascending' },
  calls: { title: 'Calls', direction: 'descending' },
  success: { title: 'Success', direction: 'ascending' },
  p95: { title: 'p95', direction: 'descending' },
};

const isOrder = (text = ''): text is Order => Object.hasOwn(ORDERS, text);

const filter = (changes: Record<string, string>) => setQuery({ ...changes, page: undefined });

const Row = ({ name, version, description, condition, owner, runners, recent }: SkillRow) => (
  <tr>
    <td class="fills" title={description}>
      <a href={skillHref(name)}>{name}</a> <span class="muted">{version}</span>
      <div class="muted clipped">{description}</div>
    </td>
    <td>
      <Health condition={condition} />
    </td>
    <td class="brief" title={owner}>
      {owner}
    </td>
    <td class="number">{runners}</td>
    <td class="number">{whole(recent?.calls)}</td>
    <td class="number">{percent(recent?.success_rate)}</td>
    <td class="number">{duration(recent?.p95_ms)}</td>
  </tr>
);

function Pager({ page, pages }: { page: number; pages: number }) {
  const turn = (by: number, text: string) => (
    <button
      type="button"
      disabled={page + by < 0 || page + by >= pages}
      onClick={() => setQuery({ page: `${page + by + 1}` })}
    >
      {text}
    </button>
  );

  return (
    <nav class="row" aria-label="Pages">
      <span class="muted">
        Page {page + 1} of {pages}
      </span>
      {turn(-1, 'Previous')}
      {turn(1, 'Next')}
    </nav>
  );
}

export function Skills({ route: { query } }: ViewProps) {
  const { text, troubled = '' } = query;
  const order = isOrder(query.order) ? query.order : 'health';
  const page = Math.max(Number.parseInt(query.page ?? '', 10) || 1, 1) - 1;

  const catalogue = useAnswer('skills', { text, troubled: !!troubled, order, page }, OFTEN_MS);
  const { data } = catalogue;

  const sorter = (by: Order, kind = '') => (
    <th key={by} class={kind} aria-sort={by === order ? ORDERS[by].direction : undefined}>
      <button type="button" class="bare" onClick={() => filter({ order: by })}>
        {ORDERS[by].title}
      </button>
    </th>
  );
  const figures = (['calls', 'success', 'p95'] as const).map((by) => sorter(by, 'number'));

  return (
    <>
      <Heading title="Skills">
        {data && data.found < data.total && `${whole(data.found)} of `}
        {data && `${counted(data.total, 'skill')}. `}
        Figures are for the last 5 minutes.
      </Heading>

      <div class="row">
        <Search
          label="Filter by name, owner, tag or description"
          value={text}
          onInput={(text) => filter({ text })}
        />
        <Choice
          label="Which skills"
          value={troubled}
          options={[
            ['', 'All'],
            ['yes', 'In trouble'],
          ]}
          onChange={(troubled) => filter({ troubled })}
        />
        {data && data.pages > 1 && <Pager {...data} />}
      </div>

      <Card>
        <Loaded from={catalogue}>
          {({ skills, total }) =>
            skills.length > 0 ? (
              <Table columns={[sorter('name'), sorter('health'), 'Owner', '#Runners', ...figures]}>
                {skills.map((skill) => (
                  <Row key={skill.name} {...skill} />
                ))}
              </Table>
            ) : total > 0 ? (
              <Empty icon="skills" title="No skill matches" />
            ) : (
              <Empty icon="skills" title="No skills yet">
                Start a runner: <code>skillmesh runner DIR</code>
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
