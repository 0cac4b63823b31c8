"""The console's routes. They serve the page that came with them, and may change in any release."""

from __future__ import annotations

from chalicelib.api.http.router import Route

C = "/v1/{project}/console"
S = f"{C}/stacks/{{name}}/{{id}}"

ROUTES = [
    Route("GET", "/console/{path*}", "console.assets:serve", "anyone"),
    Route("GET", f"{C}/caller", "console.caller:show", "reader"),
    Route("GET", f"{C}/choices/{{kind}}", "console.caller:choices_of", "reader"),
    Route("GET", f"{C}/overview", "console.overview:index", "reader"),
    Route("GET", f"{C}/plans", "console.plans:index", "writer"),
    Route("POST", f"{C}/form", "console.form:for_create", "writer"),
    Route("POST", f"{S}/form", "console.form:for_update", "writer"),
    Route("GET", f"{S}/source", "console.contents:source", "reader"),
    Route("GET", f"{S}/resources", "console.resources:index", "reader"),
]
