import type { ComponentType } from 'preact';
import type { IconName } from '../parts/icon.js';
import type { Tone } from '../parts/marks.js';
import { Approvals } from '../views/approvals.js';
import { Events } from '../views/events.js';
import { Overview } from '../views/overview.js';
import { Playground } from '../views/playground.js';
import { Rollouts } from '../views/rollouts.js';
import { Runners } from '../views/runners.js';
import { Skill } from '../views/skill.js';
import { Skills } from '../views/skills.js';
import { Trace } from '../views/trace.js';
import { Traces } from '../views/traces.js';
import type { ViewProps } from '../views/view.js';

export interface View {
  name: IconName;
  title: string;
  /** Pressed after `g`, it leads here. */
  key: string;
  All: ComponentType<ViewProps>;
  /** For an address that names one item. */
  One?: ComponentType<ViewProps>;
  count?: { of: 'troubled' | 'approvals' | 'rollouts'; tone: Tone; means: string };
}

export const VIEWS: View[] = [
  { name: 'overview', title: 'Overview', key: 'o', All: Overview },
  {
    name: 'skills',
    title: 'Skills',
    key: 's',
    All: Skills,
    One: Skill,
    count: { of: 'troubled', tone: 'bad', means: 'in trouble' },
  },
  { name: 'runners', title: 'Runners', key: 'n', All: Runners },
  { name: 'events', title: 'Events', key: 'e', All: Events },
  { name: 'traces', title: 'Traces', key: 't', All: Traces, One: Trace },
  { name: 'playground', title: 'Playground', key: 'p', All: Playground },
  {
    name: 'approvals',
    title: 'Approvals',
    key: 'a',
    All: Approvals,
    count: { of: 'approvals', tone: 'warn', means: 'pending' },
  },
  {
    name: 'rollouts',
    title: 'Rollouts',
    key: 'r',
    All: Rollouts,
    count: { of: 'rollouts', tone: 'info', means: 'running' },
  },
];
