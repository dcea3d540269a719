"""What needs a person, and which of it a channel has yet to hear of."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from postern.calls.models import Call, State
from postern.calls.notices.models import Channel, Told
from postern.connections.models import Credential, Health


def calls(channel: int | OuterRef, workspace: int | OuterRef) -> QuerySet[Call]:
    told = Told.objects.filter(channel=channel, state=OuterRef("state"), subject=OuterRef("pk"))
    found = Call.objects.filter(workspace=workspace, state__in=[State.PENDING, State.UNKNOWN])
    return found.exclude(state=State.PENDING, expires_at__lte=timezone.now()).filter(~Exists(told))


def credentials(channel: int | OuterRef, workspace: int | OuterRef) -> QuerySet[Credential]:
    told = Told.objects.filter(channel=channel, state=Health.SIGN_IN_AGAIN, subject=OuterRef("name"))
    return Credential.objects.filter(~Exists(told), workspace=workspace, health=Health.SIGN_IN_AGAIN)


def idle_channels_with_some() -> QuerySet[Channel]:
    place = OuterRef(OuterRef("pk")), OuterRef("workspace")
    return Channel.objects.filter(Q(Exists(calls(*place))) | Q(Exists(credentials(*place))), due_at=None)


def outdated() -> QuerySet[Told]:
    """Forgetting these lets a credential be news again, should it fail again."""
    subject, state, workspace = OuterRef("subject"), OuterRef("state"), OuterRef("channel__workspace")
    call = Call.objects.filter(pk=subject, state=state)
    credential = Credential.objects.filter(workspace=workspace, name=subject, health=state)
    return Told.objects.filter(~Exists(call), ~Exists(credential))
