// For the examples. The recordings hold real runs, and need no fakes.
const none = { commits: 0, merges: 0, reverts: 0 };

export const calls = {
  git_commit_log: () => ({ repository: '/project', commits: [], has_more: false }),
  git_merge_stats: () => ({ ...none, authors: [], days: [] }),
  format_markdown: ({ title }: { title?: unknown }) => ({ markdown: `# ${title}\n` }),
};
