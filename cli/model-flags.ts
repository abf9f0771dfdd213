import type { Command } from 'commander';
import type { ModelOptions } from '../agents/model/endpoint.js';
import { duration } from './values.js';

export interface ModelFlags {
  modelUrl?: string;
  model?: string;
  modelTimeout?: number;
}

export const withModelFlags = (command: Command): Command =>
  command
    .optionsGroup('Model (its key comes from SKILLMESH_MODEL_API_KEY):')
    .option('--model-url <url>', 'an OpenAI-compatible API, such as http://127.0.0.1:11434/v1')
    .option('--model <name>', 'the name of a model there')
    .option('--model-timeout <duration>', 'how long to wait for each reply (default: 2m)', duration)
    .optionsGroup('Options:');

export const modelOptions = ({ modelUrl, model, modelTimeout }: ModelFlags): ModelOptions => ({
  url: modelUrl,
  name: model,
  timeoutMs: modelTimeout,
});
