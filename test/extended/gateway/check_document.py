"""Checks the OpenAPI document on stdin, and prints which inputs beside it fit their skills."""

import json
import sys

from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

document, inputs = json.load(sys.stdin)
OpenAPIV31SpecValidator(document).validate()

for schema in document["components"]["schemas"].values():
    Draft202012Validator.check_schema(schema)


def fits(skill, value):
    body = document["paths"][f"/v1/skills/{skill}"]["post"]["requestBody"]
    schema = body["content"]["application/json"]["schema"]
    return Draft202012Validator({**schema, "components": document["components"]}).is_valid(value)


print(json.dumps([fits(skill, value) for skill, value in inputs]))
