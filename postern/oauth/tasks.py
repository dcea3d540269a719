"""What a worker runs for OAuth. Importing a module registers its jobs, tasks and sweeps."""

from postern.oauth import check, discovery, flow, idle, refresh, tokens  # noqa: F401
from postern.runtime import events, loop, sweeps

events.subscribe("credential", tokens.forget)


@sweeps.every(60)
def forget_expired_tokens() -> None:
    loop.call_soon(refresh.forget_expired)
