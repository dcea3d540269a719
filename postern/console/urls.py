from django.urls import path

from postern.console.api.routes import api

urlpatterns = [path("api/v1/", api.urls)]

handler400 = "postern.console.failures.bad_request"
handler404 = "postern.console.failures.not_found"
handler500 = "postern.console.failures.server_error"
