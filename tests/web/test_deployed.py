"""The service as it is deployed: behind nginx, and as two processes on PostgreSQL."""

import os

import httpx
import pytest

from benchmarks.serving import serving
from spamloop import Message
from tests.servers import Nginx, free_port

pytestmark = pytest.mark.cluster

TOKEN = "r" * 16


def test_a_reviewer_signs_in_labels_and_signs_out_behind_a_tls_proxy(serve, browser):
    port = free_port()
    url = f"https://localhost:{port}"
    site = serve("held", review_token=TOKEN, public_url=url)
    site.filter.process([Message("See you at six", "a")])
    with Nginx(port, site.port), browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(url)
        page.get_by_label("Name").fill("ann")
        page.get_by_label("Review token").fill(TOKEN)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_text("See you at six").first.wait_for()
        (cookie,) = (each for each in context.cookies() if each["name"] == "spamloop_session")
        assert (page.url, cookie["secure"], cookie["httpOnly"]) == (f"{url}/", True, True)
        with page.expect_response(lambda answer: answer.request.method == "POST"):
            page.locator("button[value=ham]").first.click()
        assert site.filter.message("a").label == "ham"
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url(f"{url}/login")
        context.add_cookies([cookie])
        assert page.goto(f"{url}/messages").url == f"{url}/login"


def test_the_proxy_does_not_open_a_server_that_has_no_tokens(site):
    with Nginx(free_port(), site.port) as proxy:
        assert (
            httpx.get(f"https://localhost:{proxy.port}/messages", verify=False).status_code == 403
        )


def test_signing_out_of_one_server_signs_out_of_the_other(postgres_address):
    environment = {**os.environ, "SPAMLOOP_REVIEW_TOKEN": TOKEN}
    with (
        serving(postgres_address, "--no-scheduler", env=environment) as one,
        serving(postgres_address, "--no-scheduler", env=environment) as other,
    ):

        def answers(cookies):
            urls = (f"{server.url}/messages" for server in (one, other))
            return [httpx.get(url, cookies=cookies, timeout=60).status_code for url in urls]

        ann, bob = (
            dict(httpx.post(f"{one.url}/login", data={"token": TOKEN}, timeout=60).cookies)
            for _ in range(2)
        )
        assert answers(ann) == [200, 200]
        httpx.post(f"{other.url}/logout", cookies=ann, timeout=60)
        assert (answers(ann), answers(bob)) == ([401, 401], [200, 200])
