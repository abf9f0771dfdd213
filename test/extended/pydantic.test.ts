import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseJson } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder, writeFiles } from '../support/folders.js';
import { pythonBin } from '../support/python.js';

const MODELS = `import datetime, enum, uuid
from decimal import Decimal
from pydantic import BaseModel, Field, RootModel, SecretStr, computed_field
from pydantic.dataclasses import dataclass

class State(enum.Enum):
    PAID = "paid"

@dataclass
class Line:
    price: Decimal

    @computed_field
    @property
    def doubled(self) -> Decimal:
        return self.price * 2

class Order(BaseModel):
    order_id: int = Field(alias="orderId")
    lines: list[Line]
    key: uuid.UUID = uuid.UUID(int=1)
    state: State = State.PAID
    at: datetime.datetime = datetime.datetime(2030, 1, 2, 3, 4, 5, 6, datetime.timezone.utc)
    wait: datetime.timedelta = datetime.timedelta(seconds=1.5)
    tags: set[str] = {"new"}
    token: SecretStr = SecretStr("hunter2")

    @computed_field
    @property
    def count(self) -> int:
        return len(self.lines)

class Broken(BaseModel):
    @computed_field
    @property
    def total(self) -> int:
        raise KeyError("no total")

class Reading(BaseModel):
    value: float

Counts = RootModel[dict[State, int]]`;

const EXECUTE = `from models import *
from skillmesh import SkillError

def execute(inputs, deps):
    if inputs.get("kind") == "broken": return Broken()
    if inputs.get("kind") == "nan": return Reading(value=float("nan"))
    if inputs.get("kind") == "error":
        raise SkillError("NO", "Refused.", details={"in": [Line(price=1), Counts({State.PAID: 2})]})
    return Order(**inputs)`;

test('a pydantic model comes back as its JSON form, which fits its own schema', async () => {
  const dir = tempFolder({ 'models.py': MODELS, 'execute.py': EXECUTE });
  const python = (...args: string[]) =>
    execFileSync(join(dir, '.venv/bin/python'), args, { cwd: dir, encoding: 'utf8' });

  symlinkSync(dirname(pythonBin()), join(dir, '.venv'));

  const schema = 'models.Order.model_json_schema(mode="serialization")';
  const output_schema = JSON.parse(
    python('-c', `import json, models; print(json.dumps(${schema}))`),
  );
  const manifest = { name: 'get_order', description: 'Gets it.', errors: ['NO'], output_schema };
  writeFiles(dir, { 'skill.json': JSON.stringify(manifest) });

  const skill = await testSkill(dir);
  onTestFinished(() => skill.close());

  const lines = parseJson('[{"price": "19.90"}, {"price": 1.0000000000000000001}]');
  const answer = await skill.invoke({ orderId: 725653563933458433n, lines });

  expect(answer.error ?? answer.warnings).toEqual([]);
  expect(answer.data).toEqual({
    orderId: 725653563933458433n,
    lines: [
      { price: '19.90', doubled: '39.80' },
      { price: '1.0000000000000000001', doubled: '2.0000000000000000002' },
    ],
    key: '00000000-0000-0000-0000-000000000001',
    state: 'paid',
    at: '2030-01-02T03:04:05.000006Z',
    wait: 'PT1.5S',
    tags: ['new'],
    token: '**********',
    count: 2,
  });

  expect((await skill.invoke({ kind: 'error' })).error.details).toEqual({
    in: [{ price: '1', doubled: '2' }, { paid: 2 }],
  });
  for (const [kind, cause] of [
    ['broken', 'no total'],
    ['nan', 'not JSON'],
  ]) {
    expect((await skill.invoke({ kind })).error).toMatchObject({
      code: 'OUTPUT_INVALID',
      message: expect.stringContaining(cause),
    });
  }
}, 180_000);
