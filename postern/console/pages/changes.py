from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from postern.console.access import page
from postern.console.paging import paginate
from postern.workspaces import changes
from postern.workspaces.models import Membership, Role


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    rows = paginate(changes.search(actor, request.GET.get("q", "")), request.GET.get("cursor"))
    return render(request, "changes/list.html", {"rows": rows})


urlpatterns = [path("changes", index, name="changes")]
