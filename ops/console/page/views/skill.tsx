import type { SkillRow } from '../../catalogue.js';
import { OFTEN_MS, useAnswer } from '../data/answers.js';
import { href } from '../data/route.js';
import { counted, percent, whole } from '../format.js';
import { LatestFailures } from '../parts/failures.js';
import { Heading } from '../parts/layout.js';
import { Health } from '../parts/marks.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { Tile, Tiles } from '../parts/tiles.js';
import { RangeChoice, Traffic } from '../parts/traffic.js';
import { ContractCards } from './contract.js';
import type { ViewProps } from './view.js';

const CONTRACT_MS = 5000;

function Found({ skill, route, summary }: ViewProps & { skill: SkillRow }) {
  const { name, version, condition, recent, runners, health, staged = [] } = skill;
  const contract = useAnswer('contract', { skill: name, version }, CONTRACT_MS);

  const title = (
    <>
      {name} <span class="muted">{version}</span> <Health condition={condition} />
    </>
  );
  const aside = (
    <>
      <RangeChoice route={route} />
      <a class="button primary" href={href('playground', { skill: name })}>
        Try it
      </a>
    </>
  );

  return (
    <>
      <Heading title={title} aside={aside}>
        {contract.data?.manifest.description ?? skill.description}
      </Heading>

      {staged.map(({ version, reason }) => (
        <Notice key={version} tone="info">
          {version} is staged: {reason}.
        </Notice>
      ))}

      <Tiles recent={recent} since={summary.data?.since}>
        <Tile name="Chosen rightly" value={percent(recent?.routing_accuracy)}>
          {recent?.judged ? `of ${counted(recent.judged, 'find')} with feedback` : 'no feedback'}
        </Tile>
        <Tile name="Runners" value={whole(runners)} tone={runners === 0 && 'bad'}>
          breaker {health === 0 ? 'open' : `closed, health ${percent(health)}`}
        </Tile>
      </Tiles>

      <Traffic route={route} skill={name} />
      <Loaded from={contract}>{(it) => <ContractCards {...it} />}</Loaded>
      <LatestFailures skill={name} most={10} />
    </>
  );
}

export const Skill = ({ route, summary }: ViewProps) => (
  <Loaded from={useAnswer('skill', { skill: route.item }, OFTEN_MS)}>
    {(skill) =>
      skill ? (
        <Found skill={skill} route={route} summary={summary} />
      ) : (
        <Empty icon="skills" title={`There is no skill ${route.item}`}>
          See the <a href={href('skills')}>catalogue</a>.
        </Empty>
      )
    }
  </Loaded>
);
