"""When a watched job is next due."""

from datetime import datetime

from cronsim import CronSim, CronSimError

from farm.records.errors import InputError

_LONGEST = 200


def next_time(expression: str, after: datetime) -> datetime:
    cause = "It is no cron expression"
    if len(expression) <= _LONGEST and expression.isascii() and expression.isprintable():
        try:
            return next(CronSim(expression, after))
        except CronSimError as error:
            cause = str(error)
        except StopIteration:
            cause = "That time never comes"
    raise InputError(
        f'cannot run at "{expression[:_LONGEST]}". {cause}. Write the minute, hour, day, month and weekday '
        'in UTC, such as "0 3 * * 1-5".'
    )
