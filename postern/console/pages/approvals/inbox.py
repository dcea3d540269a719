"""The list, and the pane beside it. Nothing here decides anything."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import replace_url, reswap, retarget, trigger_client_event

from postern.calls.models import Call, State
from postern.calls.past import history
from postern.calls.past.searching import Search
from postern.console.access import go, page
from postern.console.pages import polling
from postern.console.paging import paginate_calls
from postern.console.preview import account
from postern.workspaces.models import Membership, Role

PAGE = 30  # Of waiting calls: two or three screens, and not too many to review at once.
MOST_UNSETTLED = 20  # More come into the list as these are settled.


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    return show(request, actor, _next(actor), chosen=False)


@page(get=Role.VIEWER)
def detail(request: HttpRequest, actor: Membership, call_id: str) -> HttpResponse:
    if polling.is_call_unchanged(request, actor.workspace_id, call_id):
        return HttpResponse(status=204)
    call = history.call(actor.workspace_id, call_id)
    return show(request, actor, call, chosen="unchosen" not in request.GET)


@page(get=Role.VIEWER)
def rows(request: HttpRequest, actor: Membership) -> HttpResponse:
    listed = _listed(request, actor)
    if polling.is_unchanged(request, listed["stamp"]):
        return HttpResponse(status=204)
    return render(request, "approvals/_rows.html", listed)


def show(
    request: HttpRequest, actor: Membership, call: Call | None, *, chosen: bool = True, status: int = 200
) -> HttpResponse:
    """A phone has room for only the list or the pane, and shows the pane if the call was `chosen`."""
    pane = {"it": call and account.one(call), "chosen": chosen}
    if "HX-Request" in request.headers:
        response = render(request, "approvals/_pane.html", pane, status=status)
        return reswap(retarget(response, "#pane"), "innerHTML")
    context = pane | _listed(request, actor) | {"grants": history.grants(actor.workspace_id).count()}
    return render(request, "approvals/inbox.html", context, status=status)


def move_on(request: HttpRequest, actor: Membership, decided: str = "") -> HttpResponse:
    call, slug = _next(actor, decided), actor.workspace.slug
    url = reverse("approval", args=[slug, call.pk]) if call else reverse("approvals", args=[slug])
    if "HX-Request" not in request.headers:
        return go(request, url)
    response = show(request, actor, call, chosen=bool(call))
    return trigger_client_event(replace_url(response, url), "decided")


def _waiting(actor: Membership) -> Search:
    return Search(actor.workspace_id, state=State.PENDING, held=True)


def _next(actor: Membership, after: str = "") -> Call | None:
    """The one below in the list, or else its first."""
    waiting = _waiting(actor)
    below = waiting.page(1, after).calls if after else []
    found = below or list(history.unsettled(actor.workspace_id)[:1]) or waiting.page(1).calls
    return history.call(actor.workspace_id, found[0].pk) if found else None


def _listed(request: HttpRequest, actor: Membership) -> dict[str, Any]:
    cursor = request.GET.get("cursor")
    waiting = paginate_calls(_waiting(actor).page, cursor, PAGE)
    unsettled = [] if cursor else list(history.unsettled(actor.workspace_id)[:MOST_UNSETTLED])
    calls = unsettled + waiting.items
    return {"rows": waiting, "stamp": polling.stamp(calls, waiting.next), "listed": lambda: account.of(calls)}
