import type { Readable } from 'node:stream';

/** A line is cut between two words, since neither half of a secret would be masked. */
const LONGEST_WORD = 4096;
const WHOLE_WORDS = /^.*[\s"',&]/s;

/** Hands over each line. One that outgrows the limit comes in pieces, so memory stays bounded. */
export function eachLine(stream: Readable, limit: number, take: (line: string) => void): void {
  let rest = '';

  stream.setEncoding('utf8');
  stream.on('data', (text: string) => {
    const lines = text.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';

    if (rest.length > limit + LONGEST_WORD) {
      const end = rest.slice(-LONGEST_WORD);
      const lastWord = WHOLE_WORDS.test(end) ? end.replace(WHOLE_WORDS, '') : '';

      lines.push(rest.slice(0, rest.length - lastWord.length));
      rest = lastWord;
    }
    lines.forEach(take);
  });
  stream.on('end', () => rest && take(rest));
}
