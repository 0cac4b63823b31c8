"""Every route, and who may call it. The first that fits is taken."""

from __future__ import annotations

from chalicelib.api.guests.routes import ROUTES as GUEST_ROUTES
from chalicelib.api.routing import Route

P = "/v1/{project}"
S = f"{P}/stacks/{{name}}/{{id}}"
R = f"{S}/resources/{{resource}}"
REDIRECTED = ("resources", "events", "template", "actions", "environment", "files")

ROUTES = [
    Route("GET", "/", "about:versions", "anyone"),
    Route("GET", "/console/{path*}", "console:serve", "anyone"),
    *GUEST_ROUTES,
    Route("GET POST DELETE", "/identity/{path*}", "keystone:relay", "anyone"),
    Route("GET POST", "/v1", "cfn.query:answer", "anyone"),  # Each action says who may call it.
    Route("GET", f"{P}/build_info", "about:build_info", "reader"),
    Route("GET", f"{P}/services", "about:services", "admin"),
    Route("GET", f"{P}/template_versions", "about:template_versions", "reader"),
    Route("GET", f"{P}/template_versions/{{version}}/functions", "about:template_functions", "reader"),
    Route("GET", f"{P}/resource_types", "resource_types:index", "reader"),
    Route("GET", f"{P}/resource_types/{{type}}", "resource_types:show", "reader"),
    Route("GET", f"{P}/resource_types/{{type}}/template", "resource_types:template", "reader"),
    Route("GET", f"{P}/credential", "credentials:show", "reader"),
    Route("PUT", f"{P}/credential", "credentials:register", "writer"),
    Route("DELETE", f"{P}/credential", "credentials:forget", "writer"),
    Route("POST", f"{P}/validate", "validation:validate", "writer"),
    Route("GET", f"{P}/stacks", "listing:index", "reader"),
    Route("POST", f"{P}/stacks", "changes:create", "writer"),
    Route("GET", f"{P}/stacks/detail", "listing:detail", "reader"),
    Route("POST", f"{P}/stacks/preview", "previews:create", "writer"),
    # A stack named by its name, its id or its ARN alone.
    Route("GET POST PUT PATCH DELETE", f"{P}/stacks/{{name}}", "locating:redirect", "reader"),
    *(Route("GET POST", f"{P}/stacks/{{name}}/{part}", "locating:redirect", "reader") for part in REDIRECTED),
    Route("GET", S, "stacks:show", "reader"),
    Route("PUT PATCH", S, "changes:update", "writer"),
    Route("DELETE", S, "changes:delete", "writer"),
    Route("PUT PATCH", f"{S}/preview", "previews:update", "writer"),
    Route("DELETE", f"{S}/preview", "previews:delete", "writer"),
    Route("POST", f"{S}/actions", "changes:act", "writer"),
    Route("DELETE", f"{S}/abandon", "changes:abandon", "writer"),
    Route("GET", f"{S}/export", "stacks:export", "writer"),
    Route("GET", f"{S}/template", "stacks:template", "reader"),
    Route("GET", f"{S}/environment", "stacks:environment", "reader"),
    Route("GET", f"{S}/files", "stacks:files", "reader"),
    Route("GET", f"{S}/outputs", "stacks:outputs", "reader"),
    Route("GET", f"{S}/outputs/{{key}}", "stacks:output", "reader"),
    Route("GET", f"{S}/snapshots", "snapshots:index", "reader"),
    Route("POST", f"{S}/snapshots", "snapshots:create", "writer"),
    Route("GET", f"{S}/snapshots/{{snapshot}}", "snapshots:show", "reader"),
    Route("DELETE", f"{S}/snapshots/{{snapshot}}", "snapshots:delete", "writer"),
    Route("POST", f"{S}/snapshots/{{snapshot}}/restore", "snapshots:restore", "writer"),
    Route("GET", f"{S}/health", "health:show", "reader"),
    Route("POST", f"{S}/health", "health:check", "writer"),
    Route("GET", f"{S}/events", "events:index", "reader"),
    Route("GET", f"{S}/resources", "resources:index", "reader"),
    Route("GET", R, "resources:show", "reader"),
    Route("PATCH", R, "signals:mark", "writer"),
    Route("GET", f"{R}/metadata", "resources:metadata", "reader"),
    Route("POST", f"{R}/signal", "signals:signal", "writer"),
    Route("GET", f"{R}/events", "events:index", "reader"),
    Route("GET", f"{R}/events/{{event}}", "events:show", "reader"),
]
