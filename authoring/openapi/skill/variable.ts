/** A variable of the runner's environment that imported skills read. */
export interface Variable {
  name: string;
  holds: string;
  /** Without one, the skills do not start until the variable is set. */
  default?: string;
}

export const referenceTo = ({ name, default: fallback }: Variable): string =>
  fallback === undefined ? `\${${name}}` : `\${${name}:-${fallback}}`;
