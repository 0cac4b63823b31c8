"""Starts ministack, with what it lacks for a deployment of Latent. It runs in ministack's own environment.

Its arguments are the runtime of the present release's functions, and an interpreter for it.
"""

import io
import json
import sys
import tempfile
import threading
import zipfile

from ministack import app
from ministack.core import iam_evaluator, lambda_runtime
from ministack.services import apigateway_v1, lambda_svc, stepfunctions

RUNTIME, INTERPRETER = sys.argv.pop(1), sys.argv.pop(1)
lambda_svc._LAMBDA_STATE_TRANSITION_DELAY = 0  # Or Chalice waits five seconds after each change.
_unpacked, _unpacking = {}, threading.Lock()


def around(owner, name):
    def install(replacement):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **named: replacement(original, *args, **named))

    return install


@around(stepfunctions, "_execute_task")
def time_out_by_path(execute, state, given, *rest):
    if path := state.get("TimeoutSecondsPath"):
        state = state | {"TimeoutSeconds": given[path.removeprefix("$.")]}
    return execute(state, given, *rest)


@around(lambda_runtime, "_detect_runtime_binary")
def run_on_lambdas_python(detect, runtime):
    """That interpreter has no library installed, so even botocore comes from the layer."""
    binary, script = detect(runtime)
    return (INTERPRETER if runtime == RUNTIME else binary), script


@around(lambda_runtime.Worker, "_spawn")
def unpack_each_layer_once(spawn, worker):
    config = worker.config
    (layer,) = config["Layers"]
    with _unpacking:
        if layer["Arn"] not in _unpacked:
            _unpacked[layer["Arn"]] = tempfile.mkdtemp()
            zipfile.ZipFile(io.BytesIO(lambda_svc._resolve_layer_zip(layer))).extractall(_unpacked[layer["Arn"]])
    variables = config["Environment"]["Variables"] | {"_LAMBDA_LAYERS_DIRS": _unpacked[layer["Arn"]]}
    worker.config = config | {"Layers": [], "Environment": {"Variables": variables}}
    try:
        spawn(worker)
    finally:
        worker.config = config


@around(app, "pin_request_origin")
def count_as_tls(pin, source, secure):
    """It speaks plain HTTP, which the bucket's policy denies."""
    pin(source, True)


@around(iam_evaluator, "enforce")
def supply_the_encryption_context(enforce, *args, service_context=None, **named):
    """It does not read that from the request. test_configuration.py compares the roles' with the code's."""
    return enforce(
        *args, service_context={"kms:EncryptionContext:service": "latent", **(service_context or {})}, **named
    )


@around(apigateway_v1, "handle_request")
async def take_api_documents(handle, method, path, headers, body, query):
    """An API gets no routes, as api_gateway.py stands in for them. Its description keeps the document for the tests."""
    parts = path.strip("/").split("/")
    if parts[0] == "restapis" and (len(parts), method) in ((1, "POST"), (2, "PUT")):
        document = json.loads(body)
        values = {"description": body.decode()}
        if policy := document.get("x-amazon-apigateway-policy"):
            values["policy"] = json.dumps(policy)
        if method == "POST":
            body = json.dumps(values | {"name": document["info"]["title"]}).encode()
        else:
            patch = [{"op": "replace", "path": f"/{key}", "value": value} for key, value in values.items()]
            method, body = "PATCH", json.dumps({"patchOperations": patch}).encode()
    elif parts[0] == "restapis" and (len(parts), method) == (2, "PATCH"):
        # To AWS an empty size turns compression off. ministack would send it back, as no number.
        patch = [each for each in json.loads(body)["patchOperations"] if each["path"] != "/minimumCompressionSize"]
        body = json.dumps({"patchOperations": patch}).encode()
    elif parts[0] == "domainnames" and method == "PATCH":  # It cannot change a domain, and no test does.
        method = "GET"
    return await handle(method, path, headers, body, query)


app.main()
