"""An admin sets up each kind of channel, in Chromium."""

import standardwebhooks
from playwright.sync_api import expect

from tests.rig.agents import slack_agent
from tests.rig.browser import check_accessibility

LONG = "on-call-" * 7 + "rota"


def test_an_admin_adds_tests_and_removes_channels(page, workspace, service):
    dialog = page.get_by_role("dialog")

    def begin(kind):
        page.get_by_role("link", name="Add channel").click()
        dialog.get_by_role("link", name=kind).click()

    def row(name):
        return page.locator(".channels > li").filter(has=page.get_by_text(name, exact=True))

    def send_test(name, outcome):
        row(name).get_by_role("button", name="Send a test").click()
        expect(row(name)).to_contain_text(outcome, timeout=20_000)

    page.get_by_role("link", name="Notifications").click()
    expect(page.get_by_text("No channels yet")).to_be_visible()
    page.get_by_role("link", name="Add channel").click()
    expect(dialog).to_contain_text("A signed request")
    check_accessibility(page)
    dialog.get_by_role("link", name="Slack").click()
    expect(dialog.get_by_role("link", name="Add a Slack credential")).to_be_visible()
    dialog.get_by_role("link", name="Cancel").click()

    slack_agent(workspace, service)
    begin("Slack")
    dialog.get_by_label("Slack channel").fill("C0OPS")
    dialog.get_by_label("Slack's address").fill(service.url)
    check_accessibility(page)
    dialog.get_by_role("button", name="Add channel").click()
    send_test("slack", "Posted to C0OPS.")

    begin("Webhook")
    dialog.get_by_label("Name").fill(LONG)
    dialog.get_by_label("URL").fill("ftp://127.0.0.1")
    dialog.get_by_role("button", name="Add channel").click()
    expect(dialog).to_contain_text("must begin with http")
    dialog.get_by_label("URL").fill(f"{service.url}/hook")
    dialog.get_by_role("button", name="Add channel").click()
    key = dialog.get_by_text("whsec_").inner_text()
    dialog.get_by_role("link", name="Done").click()
    send_test(LONG, "answered 404")
    assert key not in page.content()
    request = service.requests[-1]
    assert standardwebhooks.Webhook(key).verify(request.body, dict(request.headers))["type"] == "test"

    begin("Email")
    dialog.get_by_label("Name").fill("slack")
    dialog.get_by_role("button", name="Add channel").click()
    expect(dialog).to_contain_text("There is a channel named slack already.")
    dialog.get_by_label("Name").fill("approvers")
    dialog.get_by_role("button", name="Add channel").click()
    send_test("approvers", "Set POSTERN_SMTP_URL")
    check_accessibility(page)

    row(LONG).get_by_role("button", name="Actions for").click()
    row(LONG).get_by_role("button", name="Remove").click()
    dialog.get_by_role("button", name="Remove").click()
    expect(page.locator(".channels > li")).to_have_count(2)
