/** Each folder, and the folders or root files that it may import. A file at the root may import any. */
const pure = ['util', 'contracts'];
const connected = [...pure, 'platform', 'bus'];
const core = [...connected, 'runners', 'workflows', 'selection', 'router', 'agents'];
const mayImport = {
  util: [],
  contracts: ['util'],
  platform: pure,
  bus: [...pure, 'platform'],
  'local-server': connected,
  runners: connected,
  workflows: pure,
  selection: pure,
  router: [...connected, 'workflows', 'selection'],
  agents: connected,
  gateway: [...connected, 'agents'],
  authoring: core,
  ops: [...connected, 'agents'],
  cli: [...core, 'local-server', 'gateway', 'authoring', 'ops', 'start-router'],
};

// Not anchored: node_modules may be a link to somewhere else.
const PACKAGE = '(^|/)node_modules/';

/** A rule that lets files in `from` import Node, packages and what `allowed` matches. */
const only = (name, from, allowed) => ({
  name,
  from: { path: from },
  to: { pathNot: [PACKAGE, ...allowed], dependencyTypesNot: ['core'] },
});

const rules = [
  ...Object.entries(mayImport).map(([folder, others]) =>
    only(`${folder}-keeps-to-its-layer`, `^${folder}/`, [
      `^(${[folder, ...others].join('|')})(/|\\.ts$)`,
    ]),
  ),
  only('skills-use-the-public-exports', '^skills/([^/]+)/', [
    '^skills/($1|lib)/',
    '^(index|client|testing)\\.ts$',
  ]),
  {
    name: 'skills-import-skillmesh-by-name',
    from: { path: '^skills/' },
    to: { path: '^[^/]+\\.ts$', dependencyTypesNot: ['aliased'] },
  },
  {
    name: 'only-bus-imports-nats',
    from: { pathNot: '^bus/' },
    to: { path: `${PACKAGE}(@nats-io|nats)/` },
  },
  {
    name: 'contracts-do-no-io',
    from: { path: '^(contracts|util)/' },
    to: {
      dependencyTypes: ['core'],
      pathNot: '^(node:)?(assert|buffer|crypto|module|path|url|util|vm)(/|$)',
    },
  },
  {
    name: 'every-folder-has-a-layer',
    from: {
      path: '/',
      pathNot: `^(${[...Object.keys(mayImport), 'skills', 'scripts'].join('|')})/`,
    },
    to: {},
  },
  { name: 'no-cycles', from: {}, to: { circular: true } },
  { name: 'imports-resolve', from: {}, to: { couldNotResolve: true } },
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    exclude: '^(dist|test|bench|python)/',
    doNotFollow: PACKAGE,
    tsConfig: { fileName: 'tsconfig.json' },
    // An import of types alone counts too.
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default', 'types'],
      mainFields: ['main', 'types'],
    },
  },
};
