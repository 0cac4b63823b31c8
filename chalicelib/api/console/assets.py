"""The web console's static files. They hold no data, so anyone may have them."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

from chalicelib.api.console import linking
from chalicelib.api.http.request import ApiError, Request, Response

FOLDER = Path(__file__).parents[2] / "console"
_PAGE = "index.html"
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# A later sheet overrides an earlier one. The others come between these.
_PLACES = {"base": -2, "page": -1, "narrow": 1}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses every way of turning a string into markup or code.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    # Asked about each time, so that the script is always of the release that answers it.
    "Cache-Control": "no-cache",
}


def serve(request: Request) -> Response:
    name = request.params["path"]
    # The page's links are relative, which suits any gateway prefix, but only from /console itself.
    if name == _PAGE or (not name and request.full_path.endswith("/")):
        return Response(None, 302, {"Location": "../console"})
    if not (text := _files().get(name or _PAGE)):
        raise ApiError(404, "The console has no such file.")
    tag = f'"{hashlib.sha256(text.encode()).hexdigest()[:32]}"'
    headers = _HEADERS | {"Content-Type": f"{_TYPES[Path(name or _PAGE).suffix]}; charset=utf-8", "ETag": tag}
    if name == "icon.svg":  # A browser may want it again whenever the address changes, as it does with each filter.
        headers["Cache-Control"] = "max-age=86400"
    if tag in request.headers.get("if-none-match", ""):
        return Response(None, 304, headers)
    return Response(None, 200, headers, text=text)


@functools.cache
def _files() -> dict[str, str]:
    """A request picks from this list, and so never names a path."""
    sheets = sorted((FOLDER / "styles").glob("*.css"), key=lambda path: (_PLACES.get(path.stem, 0), path.stem))
    return {
        **{name: (FOLDER / name).read_text(encoding="utf-8") for name in (_PAGE, "icon.svg")},
        "console.js": linking.link(FOLDER, "main.js"),
        "console.css": "\n".join(path.read_text(encoding="utf-8") for path in sheets),
    }
