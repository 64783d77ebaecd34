"""HTTP, with the user's certificates, proxy and credentials. Import it late: `requests` is slow to load."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import requests
from urllib3.util import Retry

from farm.packages.errors import redact
from farm.packages.sources import Sources
from farm.records.errors import LabError, innermost

TIMEOUT_SECONDS = (10, 120)
"""To connect, and between two bytes: a mirror may fetch a whole wheel before it answers."""
GONE = (404, 410)


@contextmanager
def connect(url: str, sources: Sources) -> Iterator[requests.Session]:
    """A session for this URL. Whatever goes wrong on the network inside the block becomes a LabError."""
    target = urlsplit(url)
    with requests.Session() as session:
        retry = Retry(
            total=2,
            read=0,
            backoff_factor=0.2,
            status_forcelist=(500, 502, 503, 504),
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        session.mount(f"{target.scheme}://", requests.adapters.HTTPAdapter(max_retries=retry))
        # Left to itself, requests lets its variables override what is set below.
        session.trust_env = False
        proxies = requests.utils.get_environ_proxies(url)
        session.proxies = {"all": sources.proxy} if sources.proxy else proxies
        trusted = {target.hostname, target.netloc.rpartition("@")[2]} & set(sources.trusted_hosts)
        session.verify = False if trusted else sources.certificates or True
        session.cert = sources.client_certificate
        session.auth = _credentials(url, sources) or requests.utils.get_netrc_auth(url)
        try:
            yield session
        except requests.RequestException as error:
            raise LabError(f"Cannot read {redact(url)}: {redact(innermost(error))}.") from None


def _credentials(url: str, sources: Sources) -> tuple[str, str] | None:
    """Stored URLs hold no credentials, so they are taken from the setting that names the same server."""
    target = urlsplit(url)
    for known in map(urlsplit, (url, sources.index or "", *sources.extra_indexes, *sources.find_links)):
        same = (known.scheme, known.hostname, known.port) == (target.scheme, target.hostname, target.port)
        if same and known.username is not None:
            return unquote(known.username), unquote(known.password or "")
    return None
