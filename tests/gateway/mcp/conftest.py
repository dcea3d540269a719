import pytest

from tests.rig.mcp_clients import LEGACY, MODERN
from tests.rig.mcp_servers import SdkServer


@pytest.fixture(scope="module")
def sdk_servers():
    with SdkServer(LEGACY) as legacy, SdkServer(MODERN) as modern:
        yield {LEGACY: legacy, MODERN: modern}
