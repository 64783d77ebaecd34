from tests.support.nightlies import nightlies, receiver  # noqa: F401
