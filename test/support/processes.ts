import { execFileSync } from 'node:child_process';

function processes() {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' });
  const rows = lines
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/));

  return rows.filter(([, , state]) => !state.startsWith('Z')).map((row) => row.map(Number));
}

export function descendantsOf(pid: number, all = processes()): number[] {
  const children = all.filter(([, parent]) => parent === pid).map(([child]) => child);
  return children.flatMap((child) => [child, ...descendantsOf(child, all)]);
}

export function stillRunning(pids: number[]): number[] {
  const all = processes().map(([pid]) => pid);
  return pids.filter((pid) => all.includes(pid));
}
