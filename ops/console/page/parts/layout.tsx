import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';

interface Titled {
  title: ComponentChildren;
  /** Stands opposite the title. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

/** The head of a view. Its children are the line under the title. */
export const Heading = ({ title, aside, children }: Titled) => (
  <header class="heading">
    <div>
      <h1>{title}</h1>
      {children && <p class="muted">{children}</p>}
    </div>
    <div class="row">{aside}</div>
  </header>
);

export function Card({ title, aside, children }: Partial<Titled>) {
  const id = useId();

  return (
    <section class="card" aria-labelledby={title ? id : undefined}>
      {title && (
        <header>
          <h2 id={id}>{title}</h2>
          <div class="row muted">{aside}</div>
        </header>
      )}
      {children}
    </section>
  );
}

/** A heading that starts with `#` is that of a column of numbers. */
export const Table = ({
  columns,
  children,
}: {
  columns: (string | preact.JSX.Element)[];
  children: ComponentChildren;
}) => (
  <div class="scrolls">
    <table>
      <thead>
        <tr>
          {columns.map((it) =>
            typeof it === 'string' ? (
              <th key={it} class={it.startsWith('#') ? 'number' : ''}>
                {it.replace('#', '')}
              </th>
            ) : (
              it
            ),
          )}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

/** Names and values. One with no value is left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(
      ([name, value]) =>
        (value || value === 0) && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);
