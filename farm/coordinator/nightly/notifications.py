"""Sends what is owed to each URL of FARM_NOTIFY. The URLs hold secrets, so they are known only by number."""

import logging

from farm.records.base import digest_of
from farm.records.nightly import Notice
from farm.store import nightly
from farm.store.store import Store


def deliver(store: Store) -> list[str]:
    """A sentence for each receiver that could not be told. What it missed is kept for the next call."""
    receivers = {digest_of(url): url for url in store.settings.notify}
    problems: dict[str, str] = {}
    if not receivers:
        return []
    with store.lock("notices"):
        owed = store.query(nightly.owed_notices)
        for one in owed:
            told = one.told
            for number, (key, url) in enumerate(receivers.items(), 1):
                # After one failure a receiver gets nothing more, so that it hears of changes in their order.
                if key not in told and key not in problems:
                    if problem := _send(url, one.notice):
                        problems[key] = f"URL {number} of FARM_NOTIFY {problem}. Its notifications are kept."
                        continue
                    told |= {key}
                store.change(nightly.save_told, one.id, told, owed=not told.issuperset(receivers))
    return list(problems.values())


def _send(url: str, notice: Notice) -> str | None:
    """What went wrong, if anything."""
    from apprise import Apprise, NotifyFormat, NotifyType

    logging.getLogger("apprise").disabled = True  # It quotes URLs.
    receiver = Apprise()
    if not receiver.add(url):
        return "is not one that Apprise understands"
    kind = NotifyType.FAILURE if notice.alarming else NotifyType.SUCCESS
    sent = receiver.notify(notice.body, notice.title, notify_type=kind, body_format=NotifyFormat.TEXT)
    return None if sent else "did not accept a notification"
