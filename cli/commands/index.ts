import type { Command } from 'commander';
import { apply } from './apply.js';
import { approval } from './approval.js';
import { ask } from './ask.js';
import { audit } from './audit.js';
import { auth } from './auth.js';
import { call } from './call.js';
import { webConsole } from './console.js';
import { context } from './context.js';
import { credential } from './credential.js';
import { debug } from './debug.js';
import { describe } from './describe.js';
import { dev } from './dev.js';
import { effects } from './effects.js';
import { evaluate } from './eval.js';
import { feedback } from './feedback.js';
import { find } from './find.js';
import { forget } from './forget.js';
import { gateway } from './gateway.js';
import { importSkills } from './import.js';
import { job } from './job.js';
import { lint } from './lint.js';
import { list } from './list.js';
import { login } from './login.js';
import { mcp } from './mcp.js';
import { create } from './new.js';
import { otlp } from './otlp.js';
import { record } from './record.js';
import { rekey } from './rekey.js';
import { rollout } from './rollout.js';
import { router } from './router.js';
import { runner } from './runner.js';
import { settle } from './settle.js';
import { state } from './state.js';
import { stats } from './stats.js';
import { tail } from './tail.js';
import { test } from './test.js';
import { trace } from './trace.js';
import { types } from './types.js';

/**
 * Every command, in the order of the help. All of these files load on each run, so whatever is
 * heavy they import inside their action. The process ends when the action does.
 */
export const COMMANDS: readonly ((program: Command) => void)[] = [
  // Run
  dev,
  router,
  runner,
  gateway,
  mcp,
  login,
  // Use
  call,
  find,
  ask,
  feedback,
  list,
  describe,
  context,
  job,
  approval,
  credential,
  // Write
  create,
  importSkills,
  lint,
  test,
  evaluate,
  types,
  record,
  // Operate
  webConsole,
  tail,
  trace,
  stats,
  debug,
  otlp,
  audit,
  rollout,
  state,
  settle,
  effects,
  forget,
  apply,
  auth,
  rekey,
];
