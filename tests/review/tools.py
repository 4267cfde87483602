import http.client
from urllib.parse import urlsplit

MARKUP = "<img src=x onerror=alert(1)>"


def ask(address, path, method="GET", body=None, token=True, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    login = {"Authorization": f"Bearer {parts.query.removeprefix('token=')}"} if token else {}
    connection.request(method, path, body, {"Content-Type": "application/json"} | login | headers)
    answer = connection.getresponse()
    return answer.status, answer.read()


def go(page, place):
    page.goto(f"{page.url.partition('#')[0]}#{place}")


def delay(page, milliseconds):
    """Every request from now on."""
    page.evaluate(
        """(pause) => {
            const plain = fetch;
            window.fetch = (...values) => new Promise((go) => setTimeout(go, pause)).then(() => plain(...values));
        }""",
        milliseconds,
    )
