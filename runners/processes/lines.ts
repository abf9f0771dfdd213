import type { Readable } from 'node:stream';

/** Hands over each line. One that outgrows the limit comes in pieces, so memory stays bounded. */
export function eachLine(stream: Readable, limit: number, take: (line: string) => void): void {
  let rest = '';

  stream.setEncoding('utf8');
  stream.on('data', (text: string) => {
    const lines = text.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';

    if (rest.length > limit) {
      lines.push(rest);
      rest = '';
    }
    lines.forEach(take);
  });
  stream.on('end', () => rest && take(rest));
}
