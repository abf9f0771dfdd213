import { clip } from '../contracts/text.js';
import { oneLine } from './output.js';

const NARROWEST_LAST_COLUMN = 20;

/** Aligned columns. In a terminal, the last one is cut to fit. */
export function table(rows: readonly (readonly (string | number)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => oneLine(`${cell}`)));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );

  return cells
    .map((row) => {
      const padded = row.slice(0, -1).map((cell, column) => cell.padEnd(widths[column] ?? 0));
      const start = [...padded, ''].join('  ');
      const room = (process.stdout.columns || Number.POSITIVE_INFINITY) - start.length - 1;
      return (start + clip(row.at(-1) ?? '', Math.max(room, NARROWEST_LAST_COLUMN))).trimEnd();
    })
    .join('\n');
}
