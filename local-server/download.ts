import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { outboundFetch } from '../platform/outbound.js';
import { EXECUTABLE, type InstallOptions, VERSION } from './release.js';

/** A release archive is about a tenth of this. */
const MAX_DOWNLOAD_MIB = 100;

/** Releases are named as Go names processors; those not listed are spelt as in Node. */
const GO_ARCH: Record<string, string> = {
  x64: 'amd64',
  ia32: '386',
  arm: 'arm6',
  ppc64: 'ppc64le',
};

const windows = process.platform === 'win32';
const system = `${windows ? 'windows' : process.platform}-${GO_ARCH[process.arch] ?? process.arch}`;
const release = `nats-server-${VERSION}-${system}`;
const archive = `${release}.${windows ? 'zip' : 'tar.gz'}`;

// The tar of Windows reads zip files. That of Git Bash, which may come first on the PATH, does not.
const tar = windows ? join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'tar.exe') : 'tar';

/** Unpacks the release in `folder`, once its checksum is right, and returns the program's path. */
export async function downloadRelease(
  folder: string,
  releaseUrl: string,
  { onProgress, signal }: InstallOptions,
): Promise<string> {
  onProgress?.(`Downloading ${releaseUrl}/${archive}`);

  const sums = await download(`${releaseUrl}/SHA256SUMS`, { signal });
  const expected = sums
    .toString()
    .split('\n')
    .map((line) => line.split(/\s+/))
    .find(([, name]) => name === archive)?.[0];
  if (!expected) throw new Error(`the release's SHA256SUMS lists no ${archive}.`);

  const bytes = await download(`${releaseUrl}/${archive}`, { onProgress, signal });
  const actual = hash('sha256', bytes);
  if (actual !== expected) {
    throw new Error(`the checksum of ${archive} is ${actual}, but should be ${expected}.`);
  }

  await writeFile(join(folder, archive), bytes);
  await promisify(execFile)(tar, ['-xf', archive], { cwd: folder, signal });
  return join(folder, release, EXECUTABLE);
}

async function download(url: string, { onProgress, signal }: InstallOptions): Promise<Buffer> {
  try {
    const response = await outboundFetch(url, { signal });
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);

    const total = Number(response.headers.get('content-length'));
    const chunks: Uint8Array[] = [];
    let received = 0;
    let quartersShown = 0;

    for await (const chunk of response.body) {
      chunks.push(chunk);
      received += chunk.length;
      if (received > MAX_DOWNLOAD_MIB * 2 ** 20) throw new Error(`over ${MAX_DOWNLOAD_MIB} MiB`);

      const quarters = total ? Math.floor((4 * received) / total) : 0;
      if (quarters > quartersShown) onProgress?.(`Downloaded ${quarters * 25}%`);
      quartersShown = quarters;
    }
    return Buffer.concat(chunks);
  } catch (error) {
    // fetch says only "fetch failed" or "terminated", and keeps the reason in `cause`.
    const { message, cause } = error as Error;
    const reason = (cause instanceof Error && cause.message) || message;
    throw new Error(`the download of ${url} failed (${reason}).`);
  }
}
