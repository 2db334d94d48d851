"""The OpenAPI description: `described.toml`, and what the endpoints' signatures and docstrings say."""

import inspect
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from msgspec.json import schema_components

from revoir.web.json_api.endpoints import PREFIX, Endpoint


def openapi(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    document = tomllib.loads((files(__package__) / "described.toml").read_text("utf-8"))
    terms, others, failure = (document.pop(name) for name in ("terms", "other_routes", "failure"))
    results = [each.row_type or each.signature.return_annotation for each in endpoints]
    schemas, document["components"]["schemas"] = schema_components(results, ref_template="#/components/schemas/{name}")
    paths = document["paths"]
    paths[f"{PREFIX}import"]["post"]["responses"]["default"] = failure
    for endpoint, result in zip(endpoints, schemas, strict=True):
        operation = _input(endpoint, terms) | {"responses": {"200": _output(endpoint, result), "default": failure}}
        operation |= {"operationId": endpoint.method.__name__, "description": inspect.getdoc(endpoint.method)}
        paths.setdefault(PREFIX + endpoint.path, {})[endpoint.verb.lower()] = operation
    for path, (text, *names) in others.items():
        parameters = [_parameter(name, {"type": "string"}, name == "url", path) for name in names]
        responses = {"default": {"description": text}}
        paths[path] = {"get": {"tags": ["other"], "summary": text, "parameters": parameters, "responses": responses}}
    return document


def _input(endpoint: Endpoint, terms: dict[str, str]) -> dict[str, Any]:
    [schema] = schema_components([endpoint.parameters])[1].values()
    required = schema["required"]
    for name, each in schema["properties"].items():
        if name in terms:
            each["description"] = terms[name]
        if each.get("default", "") is None:  # It is left out, and never given as null.
            del each["default"]
    if endpoint.verb == "POST":
        return {"requestBody": {"required": bool(required), "content": _json(schema)}}
    return {"parameters": [_parameter(name, each, name in required) for name, each in schema["properties"].items()]}


def _parameter(name: str, schema: dict[str, Any], is_required: bool, path: str = "") -> dict[str, Any]:
    in_path = f"{{{name}}}" in path
    return {"name": name, "in": "path" if in_path else "query", "required": in_path or is_required, "schema": schema}


def _output(endpoint: Endpoint, schema: dict[str, Any]) -> dict[str, Any]:
    if endpoint.row_type is bytes:
        return {"description": "The bytes.", "content": {"application/octet-stream": {}}}
    if endpoint.is_paged:
        properties = {"results": {"type": "array", "items": schema}, "next": {"type": ["string", "null"]}}
        schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"description": "The result.", "content": _json(schema)}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
