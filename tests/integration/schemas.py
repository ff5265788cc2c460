"""Checks a report against its published schema."""

import json

import jsonschema

from toolchains import REPOSITORY


def validate(report, command):
    path = REPOSITORY / f"docs/reference/{command}.schema.json"
    schema = json.loads(path.read_text())
    jsonschema.validate(report, schema, resolver=jsonschema.RefResolver(path.as_uri(), schema))
