/** Gathers a text that comes in pieces, and gives it back in whole lines. */
export class Lines {
  /** The start of a line that has not ended yet. */
  rest = '';

  /** The lines that this piece completes, each with its line break. */
  add(piece: string): string {
    const end = piece.lastIndexOf('\n') + 1;
    const whole = end > 0 ? this.rest + piece.slice(0, end) : '';

    this.rest = end > 0 ? piece.slice(end) : this.rest + piece;
    return whole;
  }
}
