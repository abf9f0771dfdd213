import ts from 'typescript';
import { type Names, named } from './names.js';

const isIn = (folder: string, symbol: ts.Symbol) =>
  symbol.declarations?.every((it) => it.getSourceFile().fileName.includes(folder));

/** What each declaration file exports: the parameters of functions, and the members of types. */
export function exportsOf(files: string[]): Names[] {
  const program = ts.createProgram(files, {
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es2023.d.ts'],
    strict: true,
    types: [],
  });
  const checker = program.getTypeChecker();

  function withParameters(name: string, type: ts.Type): string {
    // Of several overloads, the last is the most general.
    const signature = [...type.getCallSignatures(), ...type.getConstructSignatures()].at(-1);
    const parameters = signature?.parameters.map(({ name, valueDeclaration }, at) => {
      const isOptional = checker.isOptionalParameter(valueDeclaration as ts.ParameterDeclaration);
      return `${name.startsWith('__') ? `argument${at + 1}` : name}${isOptional ? '?' : ''}`;
    });
    return parameters ? `${name}(${parameters.join(' ')})` : name;
  }

  function membersOf(type: ts.Type): Names {
    const variants = type.isUnion() ? type.types : [type];
    const members = variants
      .flatMap((it) => checker.getPropertiesOfType(it))
      .filter((it) => !isIn('/node_modules/', it));

    const names = members.map((member) => {
      const name = member.flags & ts.SymbolFlags.Optional ? `${member.name}?` : member.name;
      const isMethod = member.flags & ts.SymbolFlags.Method;
      return isMethod ? withParameters(name, checker.getTypeOfSymbol(member)) : name;
    });
    return [...new Set(names)].sort();
  }

  function describe(exported: ts.Symbol) {
    const symbol =
      exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;

    const members = () => membersOf(checker.getDeclaredTypeOfSymbol(symbol));

    if (exported.declarations?.some(ts.isTypeOnlyExportDeclaration)) {
      // The fields of messages are listed with their schemas.
      return named(`type ${exported.name}`, isIn('/dist/contracts/', symbol) ? [] : members());
    }

    const name = withParameters(exported.name, checker.getTypeOfSymbol(symbol));
    return named(name, symbol.flags & ts.SymbolFlags.Class ? members() : []);
  }

  return files.map((file) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(file) as ts.SourceFile);
    const exported = checker.getExportsOfModule(module as ts.Symbol);

    return exported.sort((a, b) => a.name.localeCompare(b.name, 'en')).map(describe);
  });
}
