"""GitHub's published descriptions of its API and its events, to keep the fake honest."""

import copy
import json
from functools import cache

from jsonschema import Draft4Validator

from tests.support.repos import TOOLS


def _allow_null(schema):
    if schema.get("nullable") is True:
        return {
            "anyOf": [{"type": "null"}, {key: value for key, value in schema.items() if key != "nullable"}]
        }
    return schema


@cache
def _api():
    return json.loads(
        (TOOLS / "@octokit/openapi/generated/api.github.com.json").read_bytes(), object_hook=_allow_null
    )


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return _api()["components"][section][name]


def _validate(content, value):
    schema = content["application/json"]["schema"]
    Draft4Validator({"components": _api()["components"], "allOf": [schema]}).validate(value)


def check_exchange(verb, template, request_body, status, response_body):
    operation = _api()["paths"][template][verb.lower()]
    if request_body is not None:
        _validate(operation["requestBody"]["content"], request_body)
    _validate(_resolved(operation["responses"][str(status)])["content"], response_body)


def example(name, /, **fields):
    return _overridden(copy.deepcopy(_api()["components"]["examples"][name]["value"]), fields)


@cache
def _webhooks():
    events = json.loads((TOOLS / "@octokit/webhooks-examples/api.github.com/index.json").read_bytes())
    return {event["name"]: event["examples"] for event in events}


def webhook(name, action, /, **fields):
    """A published payload. Only fields that some example of this event has may be set."""
    examples = _webhooks()[name]
    _check_known(fields, examples)
    return _overridden(copy.deepcopy(next(it for it in examples if it.get("action") == action)), fields)


def _check_known(fields, examples):
    for key, value in fields.items():
        known = [it[key] for it in examples if isinstance(it, dict) and key in it]
        assert known, f"GitHub sends no {key}"
        if isinstance(value, dict):
            _check_known(value, known)


def _overridden(payload, fields):
    for key, value in fields.items():
        is_nested = isinstance(value, dict) and isinstance(payload.get(key), dict)
        payload[key] = _overridden(payload[key], value) if is_nested else value
    return payload
