import ts from 'typescript';
import { type Names, named } from './names.js';

const isIn = (folder: string, symbol: ts.Symbol) =>
  symbol.declarations?.every((it) => it.getSourceFile().fileName.includes(folder));

const variantsOf = (type: ts.Type) => (type.isUnion() ? type.types : [type]);

/** What each declaration file exports: the parameters of functions, and the members of types. */
export function exportsOf(files: string[]): Names[] {
  const program = ts.createProgram(files, {
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es2023.d.ts'],
    strict: true,
    types: [],
  });
  const checker = program.getTypeChecker();

  const modules = files.map((file) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(file) as ts.SourceFile);
    const exported = checker.getExportsOfModule(module as ts.Symbol);

    return exported.sort((a, b) => a.name.localeCompare(b.name, 'en'));
  });
  const exportedNames = new Set(modules.flat().map(({ name }) => name));

  function withParameters(name: string, type: ts.Type): string {
    // Of several overloads, the last is the most general.
    const signature = [...type.getCallSignatures(), ...type.getConstructSignatures()].at(-1);
    const parameters = signature?.parameters.map(({ name, valueDeclaration }, at) => {
      const isOptional = checker.isOptionalParameter(valueDeclaration as ts.ParameterDeclaration);
      return `${name.startsWith('__') ? `argument${at + 1}` : name}${isOptional ? '?' : ''}`;
    });
    return parameters ? `${name}(${parameters.join(' ')})` : name;
  }

  /** The fields of messages are listed with their schemas, and exported types by their own names. */
  function hasOwnFields(type: ts.Type): boolean {
    const symbol = type.aliasSymbol ?? type.symbol;
    if (!symbol || exportedNames.has(symbol.name) || !(type.flags & ts.TypeFlags.Object))
      return false;

    return !isIn('/node_modules/', symbol) && !isIn('/dist/contracts/', symbol);
  }

  function describeMember(member: ts.Symbol): Names[number] {
    const name = member.flags & ts.SymbolFlags.Optional ? `${member.name}?` : member.name;
    const type = checker.getNonNullableType(checker.getTypeOfSymbol(member));
    if (member.flags & ts.SymbolFlags.Method) return withParameters(name, type);

    return named(name, membersOf(variantsOf(type).filter(hasOwnFields)));
  }

  function membersOf(variants: ts.Type[]): Names {
    const members = variants
      .flatMap((it) => checker.getPropertiesOfType(it))
      .filter((it) => !isIn('/node_modules/', it))
      .sort((a, b) => a.name.localeCompare(b.name, 'en'))
      .map(describeMember);

    return [...new Map(members.map((it) => [JSON.stringify(it), it])).values()];
  }

  function describe(exported: ts.Symbol) {
    const symbol =
      exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;

    const members = () => membersOf(variantsOf(checker.getDeclaredTypeOfSymbol(symbol)));

    if (exported.declarations?.some(ts.isTypeOnlyExportDeclaration)) {
      // The fields of messages are listed with their schemas.
      return named(`type ${exported.name}`, isIn('/dist/contracts/', symbol) ? [] : members());
    }

    const name = withParameters(exported.name, checker.getTypeOfSymbol(symbol));
    return named(name, symbol.flags & ts.SymbolFlags.Class ? members() : []);
  }

  return modules.map((exported) => exported.map(describe));
}
