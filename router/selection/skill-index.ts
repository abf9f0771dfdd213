import { setTimeout as delay, setImmediate as yieldTurn } from 'node:timers/promises';
import { relayOf } from '../../contracts/manifest/relays.js';
import type { FindMode } from '../../contracts/messages/find.js';
import { type FindOptions, type Selection, Selector } from '../../selection/index.js';
import type { Catalogue } from '../registry/catalogue.js';
import type { Changes } from '../registry/changes.js';
import type { Resolver } from '../registry/resolver.js';
import type { Skill } from '../registry/skill.js';
import type { Embedder } from './embedder.js';
import { LOCAL_LIBRARY } from './models/model.js';

/**
 * While reading a large catalogue, yield to the event loop this often, so that calls are not
 * delayed.
 */
const SLICE_MS = 4;
/**
 * If only this many skills are not embedded yet, a find waits briefly for them rather than use
 * keywords alone.
 */
const FEW_SKILLS = 16;
const SHORT_WAIT_MS = 300;

interface IndexNeeds {
  catalogue: Catalogue;
  resolver: Resolver;
  changes: Changes;
}

/** A selector that keeps in step with the registry, and answers whatever state its model is in. */
export class SkillIndex {
  readonly selector: Selector;
  readonly #indexed = new Map<string, Skill>();
  #revision = -1;
  #reading = Promise.resolve();

  constructor(
    private readonly services: IndexNeeds,
    private readonly embedder: Embedder | undefined,
  ) {
    this.selector = new Selector(embedder?.embed);
    services.changes.follow(() => void this.refresh());
  }

  /** Takes in every change to the registry so far. Embedding goes on afterwards. */
  refresh(): Promise<void> {
    this.#reading = this.#reading.then(() => this.#read());
    return this.#reading;
  }

  async find(query: string, options: FindOptions): Promise<Selection & { hint?: string }> {
    const { selector, embedder } = this;
    await this.refresh();

    if (embedder?.isLoaded && selector.unembedded > 0) {
      const indexing = embedder.index(selector);
      const isNearlyDone = selector.unembedded <= FEW_SKILLS && !embedder.isFailing;
      if (isNearlyDone) await Promise.race([indexing, delay(SHORT_WAIT_MS, 0, { ref: false })]);
    }

    const byKeywords = () => selector.find(query, { ...options, keywordsOnly: true });
    const found = await (embedder?.isFailing
      ? byKeywords()
      : selector.find(query, options).catch(byKeywords));
    return { ...found, hint: this.#hint(found.mode) };
  }

  async #read(): Promise<void> {
    const { catalogue, resolver, changes } = this.services;
    if (this.#revision === changes.revision) return;

    this.#revision = changes.revision;
    let sliceEnd = performance.now() + SLICE_MS;

    for (const name of new Set([...this.#indexed.keys(), ...catalogue.names])) {
      // A skill that loses its runners stays, so that it is ready when they are back.
      const skill = resolver.findLive({ skill: name });

      // A relay is for MCP clients, and is no answer to a model's request.
      if (!catalogue.record(name) || (skill && relayOf(skill.manifest))) {
        this.#indexed.delete(name);
        this.selector.delete(name);
      } else if (skill && skill !== this.#indexed.get(name)) {
        this.#indexed.set(name, skill);
        this.selector.set(skill.manifest);
      }

      if (performance.now() > sliceEnd) {
        await yieldTurn();
        sliceEnd = performance.now() + SLICE_MS;
      }
    }
    void this.embedder?.index(this.selector);
  }

  #hint(mode: FindMode): string | undefined {
    const { embedder, selector } = this;
    if (mode === 'hybrid') return undefined;

    if (!embedder) {
      return `To match by meaning too, give the router an --embedding-model: a local one needs "npm install ${LOCAL_LIBRARY}", and any other an --embedding-url.`;
    }
    if (embedder.isFailing) return "The embedding model is failing. The router's log says why.";
    if (mode === 'keyword') {
      return 'The embedding model does not read this language. Name one that does with --embedding-model.';
    }

    const done = selector.size - selector.unembedded;
    return `${done} of ${selector.size} skills are embedded. Until all are, keywords decide.`;
  }
}
