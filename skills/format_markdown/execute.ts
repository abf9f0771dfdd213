import type { FieldProblem } from 'skillmesh';
import { escapeBlock, escapeText } from './escape.js';

type Cell = string | number | boolean | null;

interface List {
  items: string[];
  ordered: boolean;
}

interface Table {
  columns: string[];
  rows: Cell[][];
}

interface Content {
  paragraphs?: string[];
  list?: List;
  table?: Table;
}

interface Input extends Content {
  title?: string;
  sections?: (Content & { heading: string; level: number })[];
}

/** Markdown drops the extra cells of a long row without a word, so uneven rows are refused. */
export function check({ table, sections = [] }: Input): FieldProblem[] {
  return [
    ...unevenRows(table, 'table'),
    ...sections.flatMap((section, index) => unevenRows(section.table, `sections[${index}].table`)),
  ];
}

export default async function execute(input: Input) {
  return { markdown: render(input) };
}

export function dryRun(input: Input) {
  return { summary: `Would return ${render(input).length} characters of Markdown.` };
}

function unevenRows(table: Table | undefined, path: string): FieldProblem[] {
  if (!table) return [];
  const width = table.columns.length;
  const expected = `as many cells as there are columns (${width})`;
  return table.rows.flatMap((row, index) =>
    row.length === width ? [] : [{ field: `${path}.rows[${index}]`, expected }],
  );
}

function render({ title, sections = [], ...content }: Input): string {
  const blocks = [
    title ? renderHeading(title, 1) : '',
    ...renderContent(content),
    ...sections.flatMap((section) => [
      renderHeading(section.heading, section.level),
      ...renderContent(section),
    ]),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function renderContent({ paragraphs = [], list, table }: Content): string[] {
  return [
    ...paragraphs.map(escapeBlock),
    list ? renderList(list) : '',
    table ? renderTable(table) : '',
  ];
}

function renderHeading(text: string, level: number): string {
  return `${'#'.repeat(level)} ${escapeText(text)}`;
}

function renderList({ items, ordered }: List): string {
  const marker = (index: number) => (ordered ? `${index + 1}.` : '-');
  return items.map((item, index) => `${marker(index)} ${escapeBlock(item)}`).join('\n');
}

function renderTable({ columns, rows }: Table): string {
  return [columns, columns.map(() => '---'), ...rows]
    .map((row) => `| ${row.map((cell) => escapeText(String(cell ?? ''))).join(' | ')} |`)
    .join('\n');
}
