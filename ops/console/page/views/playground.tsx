import { useState } from 'preact/hooks';
import { useAction, useAnswer } from '../data/answers.js';
import { setQuery } from '../data/route.js';
import { Search } from '../parts/controls.js';
import { Card, Heading } from '../parts/layout.js';
import { Bar } from '../parts/marks.js';
import { Empty, Loaded, Refused } from '../parts/states.js';
import { CallForm } from './call-form.js';
import type { ViewProps } from './view.js';

const EVERY_MS = 5000;
const MOST_BY_NAME = 12;

interface Offer {
  name: string;
  description: string;
  score?: number;
}

const Offers = (props: { offers: Offer[]; chosen?: string; decision?: string }) => (
  <ul class="offers">
    {props.offers.map(({ name, description, score }) => (
      <li key={name}>
        <button
          type="button"
          class="bare"
          aria-pressed={name === props.chosen}
          onClick={() => setQuery({ skill: name, decision: props.decision })}
        >
          <b class="clipped">{name}</b>
          {score !== undefined && (
            <span>
              <Bar share={score} /> {score.toFixed(2)}
            </span>
          )}
          <span class="muted clipped">{description}</span>
        </button>
      </li>
    ))}
  </ul>
);

/** Typing filters the catalogue, and Enter asks the mesh as an agent would. */
function Finder({ chosen }: { chosen?: string }) {
  const [text, setText] = useState('');
  const [asked, setAsked] = useState<string>();
  const named = useAnswer('skills', { text, order: 'name' }, EVERY_MS);
  const { outcome, busy, run } = useAction('find');

  function find(event: Event) {
    event.preventDefault();
    if (!text.trim() || busy) return;

    setAsked(text);
    void run({ query: text });
  }

  function results() {
    if (asked !== text || !outcome) {
      return (
        <Loaded from={named}>
          {({ skills }) =>
            skills.length > 0 ? (
              <Offers offers={skills.slice(0, MOST_BY_NAME)} chosen={chosen} />
            ) : (
              <p class="empty muted">
                {text ? 'Press Enter to find what fits.' : 'No skills yet.'}
              </p>
            )
          }
        </Loaded>
      );
    }
    if (!outcome.ok) return <Refused error={outcome.error} />;

    const { skills, decision_id } = outcome.data;
    if (skills.length === 0) return <Empty icon="skills" title="No skill fits this request" />;

    const offers = skills.map(({ card, score }) => ({ ...card, score }));
    return <Offers offers={offers} chosen={chosen} decision={decision_id} />;
  }

  return (
    <Card
      title="Find a skill"
      aside={asked === text && outcome?.ok && `${outcome.data.mode} search`}
    >
      <form class="row body" onSubmit={find}>
        <Search label="A request, or a skill's name" value={text} onInput={setText} />
        <button type="submit" aria-busy={busy}>
          Find
        </button>
      </form>
      {results()}
    </Card>
  );
}

const Chosen = ({ skill, decision }: { skill: string; decision?: string }) => (
  <Loaded from={useAnswer('contract', { skill }, EVERY_MS)}>
    {(contract) => <CallForm contract={contract} decision={decision} />}
  </Loaded>
);

export function Playground({ route }: ViewProps) {
  const { skill, decision } = route.query;
  const session = useAnswer('session', {}, EVERY_MS);

  return (
    <>
      <Heading title="Playground">
        {session.data?.agent &&
          `Calls here are real, and made as the agent “${session.data.agent}”.`}
      </Heading>

      <Loaded from={session}>
        {({ agent }) =>
          agent ? (
            <div class="playground">
              <Finder chosen={skill} />
              {skill ? (
                <Chosen key={skill} skill={skill} decision={decision} />
              ) : (
                <Card>
                  <Empty icon="playground" title="Choose a skill">
                    Say what you want done, and see what an agent would be offered.
                  </Empty>
                </Card>
              )}
            </div>
          ) : (
            <Card>
              <Empty icon="playground" title="This console may not call skills">
                Start it with <code>--agent NAME --agent-nkey FILE</code>.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </>
  );
}
