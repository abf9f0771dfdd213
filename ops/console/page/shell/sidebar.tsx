import type { Summary } from '../../summary.js';
import type { Known } from '../data/answers.js';
import { href } from '../data/route.js';
import { whole } from '../format.js';
import { Icon } from '../parts/icon.js';
import { Theme } from './theme.js';
import { VIEWS, type View } from './views.js';

export const Brand = () => (
  <div class="brand">
    <img src="icon.svg" alt="" width="26" height="26" /> skillmesh
  </div>
);

function Count({ count, summary }: Pick<View, 'count'> & { summary?: Summary }) {
  const amount = count && summary?.[count.of];
  if (!count || !amount) return null;

  return (
    <span class={`count ${count.tone}`} title={`${whole(amount)} ${count.means}`}>
      {whole(amount)}
      <span class="unseen"> {count.means}</span>
    </span>
  );
}

export function Sidebar({ current, summary }: { current?: View; summary: Known<Summary> }) {
  const { data, error } = summary;
  const [tone, state] = error
    ? ['bad', 'Not live']
    : data
      ? ['good', 'Live']
      : ['plain', 'Connecting'];

  return (
    <aside class="sidebar">
      <Brand />

      <nav aria-label="Views">
        {VIEWS.map((view) => (
          <a
            key={view.name}
            href={href(view.name)}
            aria-current={view === current ? 'page' : undefined}
          >
            <Icon name={view.name} />
            {view.title}
            <kbd>g {view.key}</kbd>
            <Count count={view.count} summary={data} />
          </a>
        ))}
      </nav>

      <footer>
        <span class={`dot ${tone}`} role="status">
          {state}
        </span>
        <Theme />
      </footer>
    </aside>
  );
}
