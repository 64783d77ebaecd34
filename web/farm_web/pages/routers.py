"""All of the dashboard's routes."""

from fastapi import APIRouter

from farm_web.pages import (
    actions,
    assets,
    cell,
    compare,
    downloads,
    feed,
    home,
    jobs,
    lab,
    metrics,
    run,
    signatures,
    submit,
)

router = APIRouter(include_in_schema=False)
_PAGES = (home, run, cell, jobs, compare, signatures, lab, submit)
for module in (*_PAGES, actions, downloads, feed, metrics, assets):
    router.include_router(module.router)
