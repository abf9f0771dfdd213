import type { Bus } from '../../bus/connection/connection.js';
import { ask } from '../../bus/messaging/messages.js';
import { subjects } from '../../bus/subjects.js';
import type { MeshError } from '../../contracts/answer.js';
import { PROTOCOL } from '../../contracts/limits.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Announcement, AnnounceResult, SkillRef } from '../../contracts/messages/runner.js';
import { versionKey } from '../../contracts/names.js';
import type { Logger } from '../../platform/logger.js';
import { jsonSize } from '../../util/json.js';
import { publicKey } from '../credentials/runner-key.js';
import type { Numbering } from '../host.js';

const MOST_SKILLS_A_MESSAGE = 100;
const ANSWER_MS = 3000;

export type RunnerInfo = Omit<
  Announcement,
  'protocol' | 'skills' | 'withdraw' | 'was_staged' | 'public_key'
>;

/** Announces one owner's skills to the routers, and repeats that until a router has answered. */
export class Announcer {
  readonly #hosted = new Map<string, Manifest>();
  readonly #unannounced = new Set<Manifest>();
  readonly #withdrawn = new Map<string, SkillRef>();
  readonly #accepted = new Set<string>();
  readonly #staged = new Set<string>();
  /** Workflows that were refused for a missing skill, with the last logged cause. They are offered again. */
  readonly #deferred = new Map<Manifest, string | undefined>();
  readonly #numbering = new WeakMap<Manifest, Numbering | undefined>();
  #sending: Promise<void> | undefined;
  #isWaitingForRouter = false;

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
    private readonly owner: string,
    private readonly runnerInfo: RunnerInfo,
    private readonly runner: { readonly isStarting: boolean },
  ) {}

  get accepted(): ReadonlySet<string> {
    return this.#accepted;
  }

  add(manifest: Manifest, numbering?: Numbering): void {
    const key = versionKey(manifest);
    const replaced = this.#hosted.get(key);

    if (replaced) this.#unannounced.delete(replaced);
    this.#withdrawn.delete(key);
    this.#hosted.set(key, manifest);
    this.#numbering.set(manifest, numbering);
    this.#unannounced.add(manifest);
  }

  /** Returns false, and withdraws nothing, if a later manifest of the same version has replaced this one. */
  withdraw(manifest: Manifest): boolean {
    const key = versionKey(manifest);
    if (this.#hosted.get(key) !== manifest) return false;

    this.#unannounced.delete(manifest);
    this.#hosted.delete(key);
    this.#accepted.delete(key);
    this.#staged.delete(key);
    this.#withdrawn.set(key, { name: manifest.name, version: manifest.version });
    return true;
  }

  /** For `RUNNER_UNKNOWN`. While an announcement is under way, that error is expected and ignored. */
  announceAllAgain(): void {
    if (this.#sending) return;

    for (const manifest of this.#hosted.values()) this.#unannounced.add(manifest);
    void this.sendChanges();
  }

  /** Announces what has changed. If no router answers, the changes are kept for the next call. */
  sendChanges(): Promise<void> {
    this.#sending ??= this.#sendAll().finally(() => (this.#sending = undefined));
    return this.#sending;
  }

  async #sendAll(): Promise<void> {
    for (const manifest of this.#deferred.keys()) {
      if (this.#hosted.get(versionKey(manifest)) === manifest) this.#unannounced.add(manifest);
      else this.#deferred.delete(manifest);
    }

    while (this.#unannounced.size > 0 || this.#withdrawn.size > 0) {
      const skills = this.#nextPart();
      const withdraw = [...this.#withdrawn.values()];
      const was_staged = skills
        .filter((it) => this.#staged.has(versionKey(it)))
        .map(({ name, version }) => ({ name, version }));
      const announcement = {
        protocol: PROTOCOL,
        ...this.runnerInfo,
        skills,
        withdraw,
        was_staged,
        public_key: skills.some((it) => it.credential) ? publicKey() : undefined,
      };

      const answer = await ask<AnnounceResult>(
        this.bus,
        subjects.announce(this.owner),
        announcement,
        { timeoutMs: ANSWER_MS },
      );

      if (!answer.ok && answer.error.retryable) {
        if (!this.#isWaitingForRouter)
          this.log.warn({ cause: answer.error.message }, 'waiting_for_router');
        this.#isWaitingForRouter = true;
        return;
      }
      this.#isWaitingForRouter = false;

      for (const manifest of skills) this.#unannounced.delete(manifest);
      for (const ref of withdraw) {
        if (this.#withdrawn.get(versionKey(ref)) === ref) this.#withdrawn.delete(versionKey(ref));
      }

      const rejectAll = (error: MeshError) =>
        skills.map(({ name, version }) => ({ name, version, error }));
      this.#applyAnswer(
        answer.ok ? answer.data : { accepted: [], rejected: rejectAll(answer.error) },
      );
    }
  }

  #nextPart(): Manifest[] {
    const part: Manifest[] = [];
    let bytes = 0;

    for (const manifest of this.#unannounced) {
      bytes += jsonSize(manifest);
      if (part.length > 0 && bytes > this.bus.maxPayload / 2) break;
      if (part.push(manifest) === MOST_SKILLS_A_MESSAGE) break;
    }
    return part;
  }

  #applyAnswer({ accepted, rejected }: AnnounceResult): void {
    for (const { name, version, staged, reviewed } of accepted) {
      const key = versionKey({ name, version });
      const manifest = this.#hosted.get(key);

      if (manifest) {
        this.#accepted.add(key);
        if (staged) this.#staged.add(key);
        else this.#staged.delete(key);
        this.#deferred.delete(manifest);
        if (!this.#unannounced.has(manifest)) this.#numbering.get(manifest)?.settle(reviewed);
      }

      const remedy = `skillmesh rollout promote ${name} ${version}`;
      if (staged)
        this.log.warn({ skill_name: name, version, cause: staged, remedy }, 'skill_staged');
    }

    for (const { name, version, error } of rejected) {
      const key = versionKey({ name, version });
      const manifest = this.#hosted.get(key);
      const why = { error_code: error.code, cause: error.message, remedy: error.suggestion };
      this.#accepted.delete(key);

      // The refusal is for an older manifest. The one that has replaced it is yet to be announced.
      const numbering = manifest && this.#numbering.get(manifest);
      if (numbering) {
        if (this.#unannounced.has(manifest)) continue;
        if (error.code === 'VERSION_CONFLICT' && numbering.next()) continue;
        numbering.settle();
      }

      if (!error.retryable) {
        if (manifest) this.#deferred.delete(manifest);
        this.log.error({ skill_name: name, version, ...why }, 'skill_rejected');
      } else if (manifest && this.runner.isStarting) {
        // What it lacks may be a skill of this runner that is still loading, so nothing is logged yet.
        this.#deferred.set(manifest, undefined);
      } else if (manifest && this.#deferred.get(manifest) !== error.message) {
        this.#deferred.set(manifest, error.message);
        this.log.warn({ skill_name: name, version, ...why }, 'workflow_waits_for_skill');
      }
    }
  }
}
