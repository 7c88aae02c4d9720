"""Routes that only the page uses. They are under /ui, and not part of the HTTP API."""

from fastapi import APIRouter

router = APIRouter(prefix="/ui")
