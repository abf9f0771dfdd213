import { sha256 } from '../../util/json.js';
import type { Fleet, Runner } from '../fleet/fleet.js';
import { type Call, type History, primaryOf } from '../pipeline/call.js';
import { hostingKey, type Skill } from '../registry/skill.js';
import type { Losses } from './losses.js';

/** Two ordinary faults can look like a bad input, so a refusal does not last. */
const REFUSED_MS = 10 * 60 * 1000;
/** Longer than it takes another router to get a call whose own has died. */
const RECENT_MS = 60_000;

/** What a skill reads from its context is part of its input. */
function inputOf({ sent, request, user }: Call, { manifest }: Skill): string {
  const zones =
    manifest.context || manifest.calls ? [request.session_id, request.task_id, user?.id] : [];
  return sha256(`${zones} ${sent.canonical}`).slice(0, 16);
}

/** Whether it was with another router before, which may have died before it could store a loss. */
const wasTakenOver = ({ request, parent }: Call): boolean =>
  request.resent === true || (parent !== undefined && wasTakenOver(parent));

/**
 * Knows which calls may have brought a runner down: all that it held. They are known by skill and
 * input, so it makes no difference who repeats them, or through which router.
 */
export class Suspects {
  /** Each stays a suspect to its end, whatever becomes of others with the same input. */
  readonly #calls = new WeakSet<History>();
  /** Those that have been sent again to run in a runner's own process. */
  readonly #repeats = new WeakSet<History>();
  /** With the skills that each hosted. */
  readonly #recentlyLost = new Map<Runner, string[]>();

  constructor(
    private readonly losses: Losses,
    private readonly fleet: Fleet,
  ) {}

  noteLost(runner: Runner): void {
    const { owner, skills } = runner.record;

    this.#recentlyLost.set(
      runner,
      skills.map((it) => hostingKey(owner, it)),
    );
    setTimeout(() => this.#recentlyLost.delete(runner), RECENT_MS).unref();
  }

  /** The runner has fallen silent with this call in its own process. */
  noteHeld(runner: Runner, call: Call, isRepeat = this.#repeats.has(call.history)): void {
    const { skill } = call;
    const primary = primaryOf(call);

    if (runner.state === 'lost') this.#calls.add(call.history);
    if (skill) this.losses.add(runner, skill.key, inputOf(call, skill), isRepeat);
    if (primary) this.noteHeld(runner, primary, isRepeat);
  }

  noteRepeat(call: Call): void {
    this.#repeats.add(call.history);
  }

  /** Its skill has dealt with that input. */
  clear(call: Call, skill: Skill): void {
    this.losses.remove(skill.key, inputOf(call, skill));
  }

  /** A nested call or a fallback of a suspect may be what did the harm, with whatever input. */
  includes(call: Call): boolean {
    const { skill, parent } = call;
    if (this.#calls.has(call.history) || (parent && this.includes(parent))) return true;
    if (!skill || skill.manifest.workflow) return false;

    const isSuspect =
      this.#lossesOf(call, skill).length > 0 || this.#unrecorded(call, skill).length > 0;
    if (isSuspect) this.#calls.add(call.history);
    return isSuspect;
  }

  /** Whether its input has cost a second runner. While that one is only late, it is too soon to say. */
  hasStruckTwice(call: Call): boolean | 'unsure' {
    const { skill } = call;
    if (!skill) return false;

    const losses = this.#lossesOf(call, skill);
    const input = inputOf(call, skill);
    const lastAt = Math.max(...losses.map(({ notedAt }) => notedAt));

    const seconds = losses
      .filter(({ held, at }) => held[skill.key]?.[input] && Date.now() - at < REFUSED_MS)
      .map(({ owner, runner_id }) => this.fleet.get(owner, runner_id));
    if (losses.length > 0)
      seconds.push(...this.#unrecorded(call, skill).filter(({ heardAt }) => heardAt > lastAt));

    if (seconds.some((runner) => !runner || runner.state === 'lost')) return true;
    if (seconds.length > 0) return 'unsure';

    const primary = primaryOf(call);
    return primary ? this.hasStruckTwice(primary) : false;
  }

  /** The ids of the runners that were lost with its input. */
  runnersLost(call: Call, skill: Skill): string[] {
    return this.#lossesOf(call, skill).map(({ runner_id }) => runner_id);
  }

  #lossesOf(call: Call, skill: Skill) {
    return this.losses.concern(skill.key) ? this.losses.with(skill.key, inputOf(call, skill)) : [];
  }

  /** Runners that it may have brought down while no router was there to note it. */
  #unrecorded(call: Call, skill: Skill): Runner[] {
    if (call.history.runners.length > 0 || !wasTakenOver(call)) return [];

    const lost = [...this.#recentlyLost].filter(([, skills]) => skills.includes(skill.key));
    return [...lost.map(([runner]) => runner), ...this.fleet.hostsOf(skill)].filter(
      ({ state }) => state === 'lost' || state === 'unheard',
    );
  }
}
