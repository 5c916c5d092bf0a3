"""Validates the tests' traffic with the fake GitHub against GitHub's published schemas.

    BUGSLEUTH_TEST_TRAFFIC=FOLDER cargo test --test bot && python3 .ci/check_github.py FOLDER

Needs npm, and `jsonschema[format-nongpl]` from PyPI.
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

REST = "@octokit/openapi@24.0.0"
WEBHOOKS = "@octokit/openapi-webhooks@12.1.0"

# Only these requests are exempt. So are the reply to an injected fault, though not its request,
# and what a test sends with `Server::post_malformed`, which is never recorded.
EXEMPT = {
    "GraphQL": r"POST /api/graphql",
    "git, pages and downloads": r"(GET|POST) /(?!api/).*",
    "the unpublished GET /repositories/{id}": r"GET /api/v3/repositories/\d+",
}

Json = dict[str, Any]


def download(package: str) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        command = ["npm", "pack", "--loglevel=error", "--ignore-scripts", package]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            file = archive.extractfile("package/generated/api.github.com.json")
            assert file is not None
            description: Json = json.load(file, object_hook=allow_null)
            return description


def allow_null(schema: Json) -> Json:
    """JSON Schema does not know OpenAPI 3.0's `nullable`."""
    return {"if": {"type": "null"}, "else": schema} if schema.get("nullable") is True else schema


class Description:
    def __init__(self, document: Json) -> None:
        self.document = document

    def resolve(self, part: Json) -> Json:
        if "$ref" not in part:
            return part
        _, _, kind, name = part["$ref"].split("/")
        return self.resolve(self.document["components"][kind][name])

    def misfits(self, what: str, value: object, schema: Json) -> Iterator[str]:
        validator = Draft202012Validator(
            {**schema, "components": self.document["components"]},
            format_checker=Draft202012Validator.FORMAT_CHECKER,
        )
        for error in validator.iter_errors(value):
            cause = best_match([error])
            place = re.sub(r"\[\d+\]", "[]", cause.json_path.removeprefix("$"))
            yield f"{what}{place}: {cause.message[-200:]}"

    def body_misfits(self, what: str, text: str, declared: Json) -> Iterator[str]:
        """`declared` is an operation's request body, or one of its responses."""
        content = self.resolve(declared).get("content", {}).get("application/json")
        if content is None:
            if text:
                yield f"{what}: none is published"
            return
        try:
            value = json.loads(text)
        except ValueError:
            yield f"{what}: not JSON"
        else:
            yield from self.misfits(what, value, content["schema"])

    def field_names(self, schema: Json) -> set[str]:
        schema = self.resolve(schema.get("else", schema))
        parts = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, [])]
        return set(schema.get("properties", [])).union(*map(self.field_names, parts))


class Rest(Description):
    def __init__(self, document: Json) -> None:
        super().__init__(document)
        # Two kinds of timeline event require nothing, so any object would pass as one of them.
        events = document["components"]["schemas"]["timeline-issue-events"]
        events["anyOf"] = [kind for kind in events["anyOf"] if "required" in self.resolve(kind)]
        # A fixed word wins over a parameter, as `issues/comments` does over `issues/{number}`.
        templates = sorted(document["paths"], key=lambda template: template.count("{"))
        self.patterns = {template: self.pattern(template) for template in templates}

    @staticmethod
    def pattern(template: str) -> re.Pattern[str]:
        # Of the parameters that we use, only a file's path may span segments.
        pattern = re.sub(r"\{(?!path\})[^}]+\}", "([^/]+)", template)
        return re.compile("/api/v3" + pattern.replace("{path}", "(.+)"))

    def find(self, method: str, path: str) -> tuple[str, Json, dict[str, str]] | None:
        """The operation's name, its description, and the parameters in the path."""
        for template, pattern in self.patterns.items():
            operation = self.document["paths"][template].get(method.lower())
            if operation and (match := pattern.fullmatch(path)):
                names = re.findall(r"\{([^}]+)\}", template)
                values = dict(zip(names, map(unquote, match.groups()), strict=True))
                return f"{method} {template}", operation, values
        return None

    def parameter_misfits(self, operation: Json, place: str, given: Json) -> Iterator[str]:
        parameters = map(self.resolve, operation.get("parameters", []))
        declared = {each["name"]: each for each in parameters if each["in"] == place}
        for name in given.keys() - declared.keys():
            yield f"{place} parameter {name}: not published"
        for name, parameter in declared.items():
            what, schema = f"{place} parameter {name}", self.resolve(parameter["schema"])
            if name in given:
                readings = [given[name]]
                if re.fullmatch(r"0|-?[1-9]\d*|true|false", given[name]):
                    readings.append(json.loads(given[name]))
                yield from min((list(self.misfits(what, it, schema)) for it in readings), key=len)
            elif parameter.get("required"):
                yield f"{what}: missing"

    def request_misfits(self, operation: Json, text: str) -> Iterator[str]:
        declared = self.resolve(operation.get("requestBody", {}))
        if not text and not declared.get("required"):
            return
        misfits = list(self.body_misfits("request", text, declared))
        yield from misfits
        # The schemas allow any further field, but GitHub would silently ignore a misspelt one.
        if not misfits and isinstance(body := json.loads(text), dict):
            known = self.field_names(declared["content"]["application/json"]["schema"])
            yield from (f"request.{name}: not published" for name in body.keys() - known)

    def reply_misfits(self, operation: Json, status: int, text: str) -> Iterator[str]:
        if str(status) in operation["responses"]:
            yield from self.body_misfits("reply", text, operation["responses"][str(status)])
        else:
            yield f"status {status}: not published"


class Check:
    def __init__(self) -> None:
        self.rest = Rest(download(REST))
        self.hooks = Description(download(WEBHOOKS))
        self.operations: Counter[str] = Counter()
        self.events: Counter[str] = Counter()
        self.exempt: Counter[str] = Counter()
        self.misfits: set[str] = set()

    def exchange(self, line: Json, times: int) -> None:
        method, uri = line["method"], urlsplit(line["uri"])
        for reason, pattern in EXEMPT.items():
            if re.fullmatch(pattern, f"{method} {uri.path}"):
                self.exempt[reason] += times
                return
        # GitHub redirects a renamed repository to its id, under which the same routes exist.
        path = re.sub(r"^/api/v3/repositories/\d+/", "/api/v3/repos/owner/name/", uri.path)
        found = self.rest.find(method, path)
        if found is None:
            self.misfits.add(f"{method} {uri.path}: not a published operation")
            return
        name, operation, in_path = found
        self.operations[name] += times
        in_query = dict(parse_qsl(uri.query, keep_blank_values=True))
        misfits = [
            *self.rest.parameter_misfits(operation, "path", in_path),
            *self.rest.parameter_misfits(operation, "query", in_query),
            *self.rest.request_misfits(operation, line["body"]),
        ]
        if line["is_fault"]:
            self.exempt["replies to injected faults"] += times
        elif 200 <= line["status"] < 300:
            misfits += self.rest.reply_misfits(operation, line["status"], line["reply"])
        self.misfits.update(f"{name}: {misfit}" for misfit in misfits)

    def webhook(self, line: Json, times: int) -> None:
        text = line["body"]
        if text.startswith("payload="):
            text = parse_qs(text)["payload"][0]
        try:
            action = json.loads(text).get("action")
        except (ValueError, AttributeError):
            action = None
        name = "-".join(filter(None, [line["event"], action])).replace("_", "-")
        self.events[name] += times
        misfits = ["not a published event"]
        if hook := self.hooks.document["webhooks"].get(name):
            misfits = list(self.hooks.body_misfits("payload", text, hook["post"]["requestBody"]))
        self.misfits.update(f"webhook {name} in {line['test']}: {misfit}" for misfit in misfits)


def main(folder: Path) -> str | None:
    """Returns what is wrong, if anything."""
    files = folder.glob("*.jsonl")
    lines = Counter(line for file in files for line in file.read_bytes().splitlines())
    if not lines:
        return f"no traffic in {folder}: run the tests with BUGSLEUTH_TEST_TRAFFIC set to it"
    check = Check()
    for text, times in lines.items():
        line = json.loads(text)
        (check.webhook if "event" in line else check.exchange)(line, times)
    print(f"{check.operations.total()} exchanges of {len(check.operations)} operations")
    print(f"{check.events.total()} webhooks of {len(check.events)} kinds")
    for reason, count in sorted(check.exempt.items()):
        print(f"exempt: {reason} ({count})")
    if not check.operations or not check.events:
        check.misfits.add("the traffic must hold both REST exchanges and webhooks")
    return "\n".join(sorted(check.misfits)) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
