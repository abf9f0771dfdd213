import type { Embed } from '../../../selection/index.js';

export const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';
export const LOCAL_LIBRARY = '@huggingface/transformers';

export interface EmbeddingOptions {
  /** A name on Hugging Face or a folder or, with `url`, the endpoint's name for its model. */
  model?: string;
  /** The base of an OpenAI-compatible API, such as `http://localhost:11434/v1`. */
  url?: string;
  apiKey?: string;
}

/** Turns texts into vectors, and does none of the work on this process's event loop. */
export interface Model {
  /** Vectors are comparable only if their models have the same id. */
  readonly id: string;
  /** Resolves once `embed` can answer without delay. It may take a download. */
  load(): Promise<void>;
  embed: Embed;
  close(): void;
}
