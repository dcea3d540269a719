from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from postern.agents import finding
from postern.calls.past import statistics
from postern.calls.past.searching import Search
from postern.console import attention
from postern.console.access import page
from postern.console.preview import account
from postern.workspaces.models import Membership, Role

HEIGHT = 100  # Of a chart, in its own units.
ICONS = {"no_worker": "plug-off", "unknown": "help-circle", "waiting": "inbox", "credential": "key"}


@page(get=Role.VIEWER)
def overview(request: HttpRequest, actor: Membership) -> HttpResponse:
    latest = Search(actor.workspace_id).page(5).calls
    context: dict[str, Any] = {
        "needs": [(need, ICONS.get(need.kind, "server")) for need in attention.needs(actor.workspace)],
        "latest": account.of(latest),
    }
    if latest:
        day, hours = statistics.last_day(actor.workspace_id)
        context |= {"day": day} | {name: _chart(hours, name) for name in ("calls", "refused", "median_ms")}
    else:
        specs = finding.specs(actor.workspace_id)
        context["agent"] = next((name for name in specs if specs[name].get("tools")), None)
    return render(request, "overview/page.html", context)


def _chart(hours: list[statistics.Figures], figure: str) -> dict[str, Any]:
    values = [getattr(hour, figure) or 0 for hour in hours]
    peak = max(values)
    # Even the smallest value is told from none.
    heights = [max(3, round(value / peak * HEIGHT)) if value else 0 for value in values]
    bars = [
        {"x": 10 * n, "y": HEIGHT - height, "height": height, "value": value, "start": hour.start}
        for n, (hour, value, height) in enumerate(zip(hours, values, heights, strict=True))
    ]
    return {"peak": peak, "bars": bars}


urlpatterns = [path("", overview, name="overview")]
