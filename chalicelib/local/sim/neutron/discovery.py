"""What this Neutron says that it can do."""

from chalicelib.local.sim.neutron.collection import routes
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request
from chalicelib.local.sim.world import World

EXTENSIONS = (
    *("address-scope", "subnet_allocation", "floating-ip-port-forwarding", "rbac-policies", "trunk"),
    *("allowed-address-pairs", "binding", "dns-integration", "ext-gw-mode", "external-net", "extra_dhcp_opt"),
    *("extraroute", "extraroute-atomic", "filter-validation", "net-mtu", "net-mtu-writable", "pagination"),
    *("port-security", "project-id", "router", "security-group", "sorting", "standard-attr-description"),
    *("standard-attr-revisions", "standard-attr-tag", "standard-attr-timestamp", "stateful-security-group"),
)


def _extension(alias: str) -> Row:
    return {"alias": alias, "name": alias, "description": "", "updated": "2016-01-01T00:00:00-00:00", "links": []}


@routes("GET", "", "public")
def versions(world: World, request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{world.url}/network/v2.0/"}]
    return Reply(200, {"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]})


@routes("GET", "/v2.0/extensions")
def list_extensions(world: World, request: Request) -> Reply:
    return Reply(200, {"extensions": [_extension(alias) for alias in EXTENSIONS]})


@routes("GET", "/v2.0/extensions/{}")
def show_extension(world: World, request: Request, alias: str) -> Reply:
    if alias not in EXTENSIONS:
        raise Refusal(404, f"Extension with alias {alias} does not exist")
    return Reply(200, {"extension": _extension(alias)})
