"""All of the dashboard's routes: those of each module here that has a `router`."""

import importlib
import pkgutil

from fastapi import APIRouter

from farm_web import pages

router = APIRouter(include_in_schema=False)
for found in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}."):
    if found.name != __name__ and (own := getattr(importlib.import_module(found.name), "router", None)):
        router.include_router(own)
