import type { Summary } from '../../summary.js';
import type { Known } from '../data/answers.js';
import type { Route } from '../data/route.js';

export interface ViewProps {
  route: Route;
  summary: Known<Summary> & { refresh(): void };
}
