"""What the plugin serves: the page's script, the list of runs, and each section of a profile."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug import Request, Response
from werkzeug.exceptions import NotFound

from tfprof_logger.errors import ProfileError
from tfprof_logger.redaction import without_home, without_secrets
from tfprof_logger.storage.folders import Folder
from .run_search import roots_of, runs_in, version_of

if TYPE_CHECKING:
    from _typeshed.wsgi import WSGIApplication

    from tfprof_logger.render.page.sections import Sections

_respond: Callable[..., Response] = http_util.Respond
_PROFILES_KEPT = 4
_PATIENCE = 1.0  # Seconds for which the list of tabs waits for a search of the log directory.


class Plugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "tfprof"

    def __init__(self, context: base_plugin.TBContext) -> None:
        self._roots = roots_of(context)
        self._runs: dict[str, Folder] = {}
        self._search = threading.Thread()
        self._reading = threading.Lock()

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="tfprof")

    def is_active(self) -> bool:
        if not self._runs and not self._search.is_alive():
            self._search = threading.Thread(target=self._find_runs, daemon=True)
            self._search.start()
            self._search.join(_PATIENCE)
        return bool(self._runs)

    def get_plugin_apps(self) -> dict[str, WSGIApplication]:
        return {
            "/index.js": Request.application(self._script),
            "/plotly.js": Request.application(self._plotly),
            "/page": Request.application(self._page),
            "/runs": _json_route(self._listing),
            "/section": _json_route(self._section),
            "/diff": _json_route(self._diff),
        }

    def _find_runs(self) -> None:
        self._runs = dict(sorted(runs_in(self._roots), key=lambda run: run[0]))

    def _script(self, request: Request) -> Response:
        from tfprof_logger.render.page.document import board_script

        return _respond(request, board_script(), "text/javascript")

    def _plotly(self, request: Request) -> Response:
        from tfprof_logger.render.page.document import plotly_script

        # As bytes of no textual type it is not compressed again for each request, which takes longer than sending it.
        response = _respond(request, plotly_script().encode(), "application/octet-stream", expires=3600)
        response.content_type = "text/javascript; charset=utf-8"
        return response

    def _page(self, request: Request) -> Response:
        from tfprof_logger.render.page.document import page

        text = page(self._chosen(request).tables, source=request.args.get("source") != "0")
        attachment = [("Content-Disposition", 'attachment; filename="profile.html"')]
        return _respond(request, text, "application/octet-stream", headers=attachment)

    def _listing(self, request: Request) -> str:
        self._find_runs()
        return json.dumps([{"name": name, "steps": _steps(folder)} for name, folder in self._runs.items()])

    def _section(self, request: Request) -> str:
        name = request.args.get("name", "summary")
        if name == "version":
            return json.dumps(version_of(*self._place(request)))
        return self._chosen(request).text(name)

    def _diff(self, request: Request) -> str:
        return self._chosen(request).difference_from(self._chosen(request, "old_"))

    def _place(self, request: Request, prefix: str = "") -> tuple[Folder, int | None]:
        """The folder and step that a request names. A run's name is only looked up, never made into a path."""
        name = request.args.get(prefix + "run", ".")
        if name not in self._runs:
            self._find_runs()
        if name not in self._runs:
            raise NotFound("There is no such run.")
        return self._runs[name], request.args.get(prefix + "step", type=int)

    def _chosen(self, request: Request, prefix: str = "") -> Sections:
        folder, step = self._place(request, prefix)
        with self._reading:  # The page asks for several sections at once.
            return _sections(folder, step, version_of(folder, step))


@lru_cache(_PROFILES_KEPT)
def _sections(folder: Folder, step: int | None, version: str) -> Sections:
    """Reads a profile. `version` is only a part of the cache's key."""
    from tfprof_logger.logdir.directory import read_folder
    from tfprof_logger.render.page.sections import Sections

    return Sections(read_folder(folder, step))


def _steps(folder: Folder) -> list[str]:
    from tfprof_logger.logdir.steps import steps_of

    try:
        return list(map(str, steps_of(folder)))
    except (OSError, ProfileError):
        return []


def _json_route(answer: Callable[[Request], str]) -> WSGIApplication:
    """A route that serves the JSON of `answer`, or its error as JSON, which the page shows in that run's place."""

    def route(request: Request) -> Response:
        try:
            text = answer(request)
        except NotFound:
            raise
        except Exception as error:  # noqa: BLE001
            expected = isinstance(error, (ProfileError, OSError))
            message = str(error) if expected else f"{type(error).__name__}: {error}"
            text = json.dumps({"error": without_home(without_secrets(message))})
        return _respond(request, text, "application/json")

    return Request.application(route)
