from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from postern.console.access import page
from postern.workspaces.models import Membership, Role


@page(get=Role.VIEWER)
def overview(request: HttpRequest, actor: Membership) -> HttpResponse:
    return render(request, "overview/page.html")


urlpatterns = [path("", overview, name="overview")]
