from tests.support.nightlies import nightlies, receiver  # noqa: F401
from tests.support.services import postgres, postgres_url  # noqa: F401
