import type { SkillRow } from '../../catalogue.js';
import { OFTEN_MS, useAnswer } from '../data/answers.js';
import { href, skillHref } from '../data/route.js';
import { counted, duration, percent, whole } from '../format.js';
import { LatestFailures } from '../parts/failures.js';
import { Card, Heading, Table } from '../parts/layout.js';
import { Bar, Health } from '../parts/marks.js';
import { Empty, Loaded } from '../parts/states.js';
import { Tile, Tiles } from '../parts/tiles.js';
import { RangeChoice, Traffic } from '../parts/traffic.js';
import type { ViewProps } from './view.js';

const ROWS = 5;

const Name = ({ name }: Pick<SkillRow, 'name'>) => (
  <td class="fills" title={name}>
    <a href={skillHref(name)}>{name}</a>
  </td>
);

function Troubled() {
  const troubled = useAnswer('skills', { troubled: true }, OFTEN_MS);
  const all = <a href={href('skills', { troubled: 'yes' })}>See all</a>;

  return (
    <Card title="Needs attention" aside={!!troubled.data?.found && all}>
      <Loaded from={troubled}>
        {({ skills, total }) =>
          total === 0 ? (
            <Empty icon="skills" title="No skills yet">
              Start a runner: <code>skillmesh runner DIR</code>
            </Empty>
          ) : skills.length === 0 ? (
            <Empty icon="check" tone="good" title="No skill is in trouble" />
          ) : (
            <Table columns={['Skill', 'Health', '#Success', '#p95']}>
              {skills.slice(0, ROWS).map(({ name, condition, recent }) => (
                <tr key={name}>
                  <Name name={name} />
                  <td>
                    <Health condition={condition} />
                  </td>
                  <td class="number">{percent(recent?.success_rate)}</td>
                  <td class="number">{duration(recent?.p95_ms)}</td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
    </Card>
  );
}

function Busiest() {
  const busiest = useAnswer('skills', { order: 'calls' }, OFTEN_MS);

  return (
    <Card title="Busiest" aside={<a href={href('skills', { order: 'calls' })}>See all</a>}>
      <Loaded from={busiest}>
        {({ skills }) =>
          skills[0]?.recent ? (
            <Table columns={['Skill', 'Share', '#Calls', '#p95']}>
              {skills.slice(0, ROWS).map(
                ({ name, recent }) =>
                  recent && (
                    <tr key={name}>
                      <Name name={name} />
                      <td class="share">
                        <Bar share={recent.share} /> {percent(recent.share)}
                      </td>
                      <td class="number">{whole(recent.calls)}</td>
                      <td class="number">{duration(recent.p95_ms)}</td>
                    </tr>
                  ),
              )}
            </Table>
          ) : (
            <Empty icon="overview" title="No calls in the last 5 minutes">
              Make one in the <a href={href('playground')}>playground</a>.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

export const Overview = ({ route, summary }: ViewProps) => (
  <>
    <Heading title="Overview" aside={<RangeChoice route={route} />} />

    <Loaded from={summary}>
      {({ recent, since, skills, troubled, runners, rollouts }) => (
        <Tiles recent={recent} since={since}>
          <Tile name="Skills" value={whole(skills)}>
            <span class={troubled > 0 ? 'ink bad' : ''}>{whole(troubled)} in trouble</span> ·{' '}
            {counted(rollouts, 'rollout')}
          </Tile>
          <Tile name="Runners" value={whole(runners)} tone={runners === 0 && 'bad'}>
            ready for calls
          </Tile>
        </Tiles>
      )}
    </Loaded>

    <Traffic route={route} />

    <div class="columns halves">
      <Troubled />
      <Busiest />
    </div>

    <LatestFailures most={ROWS} />
  </>
);
