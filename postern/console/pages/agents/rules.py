"""The dialogs that write rules with no Cedar typed: web browsing, and narrowing by arguments."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django import forms as fields
from django.http import HttpRequest, HttpResponse

from postern.agents import builder, drafts, operations
from postern.agents.choices import Condition, Domains, Narrowing
from postern.console import forms
from postern.console.access import page
from postern.console.pages.agents import dialogs
from postern.console.pages.agents.bench import Bench, on_the_draft
from postern.console.pages.agents.describing import Spec
from postern.errors import Invalid, NotFound
from postern.workspaces.models import Role

WEB_LEVELS = {
    "read": "Fetches public pages with GET and HEAD. Every other method is denied.",
    "approval": "Fetches pages at once. A person approves each POST or other write.",
    "write": "Sends any request to a public site at once.",
}
REST = {
    "deny": "The calls that match still follow the level of the connection.",
    "wait": "The calls that match go at once, even where writes need approval.",
}
_DECODED = {"type": "string", "description": "Postern reads it out of the other arguments."}


class WebForm(dialogs.DialogForm):
    block_domains = dialogs.lines("Block a domain", "One a line. Each includes its subdomains.")
    only_domains = dialogs.lines(
        "Only these domains",
        "Leave it empty to allow every public site. Addresses inside your network are never reached.",
        placeholder="docs.python.org",
    )


@page(post=Role.EDITOR)
@on_the_draft
def web(request: HttpRequest, bench: Bench) -> HttpResponse:
    entry = bench.tool(request.GET["edit"]) if "edit" in request.GET else {}
    name = entry.get("name") or bench.free_name("web")
    written = {
        choice.kind: (rule.name, choice)
        for rule, choice in builder.read(bench.spec)
        if isinstance(choice, Domains) and choice.connection == name
    }
    initial = {kind: "\n".join(choice.domains) for kind, (_, choice) in written.items()}
    form = WebForm.of(request, initial={"access": entry.get("access", "") if entry else "read", **initial})
    form.fields = {"access": dialogs.level_field(WEB_LEVELS, entry), **form.fields}
    if form.is_valid():
        with form.catching():
            changed = (entry or {"name": name, "kind": "web"}) | {"access": form.cleaned_data["access"]}
            spec = bench.with_tool(dialogs.without_blanks(changed), replaces=entry.get("name", ""))
            for kind in "block_domains", "only_domains":
                form.renamed = {"domains": kind}
                if domains := re.findall(r"[^\s,;]+", form.cleaned_data[kind]):
                    choice = {"kind": kind, "connection": name, "domains": domains}
                    spec = builder.put(spec, choice, bench.workspace_id)
                elif kind in written:
                    spec = builder.remove(spec, written[kind][0], bench.workspace_id)
            bench.spec = spec
            return bench.redraw(request)
    return form.page(request, "agents/editor/dialog.html", heading="Web browsing", adding=not entry)


class NarrowingForm(dialogs.DialogForm):
    """A row for each argument of one operation."""

    rest = fields.ChoiceField(
        label="Every other call of this operation",
        choices=[("deny", "Is denied"), ("wait", "Waits for approval")],
        widget=forms.Choices(REST),
    )

    def __init__(self, data: Any, *, arguments: Mapping[str, Spec], earlier: Narrowing | None) -> None:
        super().__init__(data, initial={"rest": earlier.rest if earlier else "deny"})
        conditions = {each.argument: each for each in earlier.conditions} if earlier else {}
        self.arguments = dict(_leaves({**dict.fromkeys(conditions), **arguments}))
        for row, (name, schema) in enumerate(self.arguments.items()):
            self._add_row(row, name, schema, conditions.get(name))

    def _add_row(self, row: int, name: str, schema: Spec, condition: Condition | None) -> None:
        tests = [("", "Any value"), ("one_of", "Only these")]
        if re.search("integer|number", str(schema.get("type", "number"))) or (
            condition and not condition.one_of
        ):
            tests.append(("at_most", "At most"))
        self.fields[f"test{row}"] = fields.ChoiceField(choices=tests, required=False)
        self.fields[f"value{row}"] = dialogs.lines(f"Allowed for {name}", rows=1)
        self.fields[f"optional{row}"] = fields.BooleanField(label="It may be left out", required=False)
        if condition:
            self.initial[f"test{row}"] = "one_of" if condition.one_of else "at_most"
            self.initial[f"value{row}"] = "\n".join(condition.one_of or [str(condition.at_most)])
            self.initial[f"optional{row}"] = condition.optional

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "about": schema.get("description", "")}
            | {part: self[f"{part}{row}"] for part in ("test", "value", "optional")}
            for row, (name, schema) in enumerate(self.arguments.items())
        ]

    def conditions(self) -> list[Spec]:
        found = []
        for row, name in enumerate(self.arguments):
            test, text, optional = (
                self.cleaned_data[f"{part}{row}"] for part in ("test", "value", "optional")
            )
            values = [line for line in text.splitlines() if line.strip()]
            if test == "at_most" and not re.fullmatch(r"[0-9]{1,18}", text):
                raise Invalid(
                    "Give one whole number, in the unit that the service takes.", field=f"value{row}"
                )
            if test and not values:
                raise Invalid("Give at least one value.", field=f"value{row}")
            if test:
                allowed = int(text) if test == "at_most" else values
                found.append({"argument": name, test: allowed, "optional": optional})
        if not found:
            raise Invalid("Choose what is allowed for at least one argument.")
        return found


@page(post=Role.EDITOR)
@on_the_draft
def narrow(request: HttpRequest, bench: Bench) -> HttpResponse:
    name = bench.tool(request.GET.get("connection", ""))["name"]
    target = drafts.resolve(bench.spec, bench.workspace_id).connections[name]
    known = operations.of(target)
    writes_first = sorted(known, key=lambda each: known[each].access == "read")
    operation = request.POST.get("operation") or request.GET.get("operation") or next(iter(writes_first), "")
    if operation not in known:
        raise NotFound(f"'{name}' has no such operation.")
    choices = (choice for _, choice in builder.read(bench.spec) if isinstance(choice, Narrowing))
    earlier = next((each for each in choices if (each.connection, each.operation) == (name, operation)), None)
    arguments = dict.fromkeys(known[operation].decoded, _DECODED) | known[operation].arguments
    form = NarrowingForm.of(request, arguments=arguments, earlier=earlier)
    if form.is_valid():
        with form.catching():
            choice = {"kind": "narrow", "connection": name, "operation": operation}
            choice |= {"conditions": form.conditions(), "rest": form.cleaned_data["rest"]}
            bench.spec = builder.put(bench.spec, choice, bench.workspace_id)
            return bench.redraw(request)
    return form.page(
        request,
        "agents/editor/narrow.html",
        connection=name,
        takes_raw=target.kind == "http",
        operations=[(each, known[each].access) for each in writes_first],
        operation=operation,
        summary=known[operation].summary,
    )


def _leaves(properties: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Spec]]:
    """Each argument by its dotted path. A rule cannot compare a whole object."""
    for name, given in properties.items():
        schema = given if isinstance(given, dict) else {}
        if isinstance(schema.get("properties"), dict):
            yield from _leaves(schema["properties"], f"{prefix}{name}.")
        elif not any(_is_object(each) for each in (schema, schema.get("items"))):
            yield prefix + name, schema


def _is_object(schema: object) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "object"
