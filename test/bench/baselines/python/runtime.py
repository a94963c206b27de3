"""The least that a Lambda runtime does."""
import json
import os
from http.client import HTTPConnection

from handlers import handler

BASE = "/2018-06-01/runtime/invocation/"
api = HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
while True:
    api.request("GET", BASE + "next")
    invocation = api.getresponse()
    response = json.dumps(handler(json.loads(invocation.read())))
    api.request("POST", BASE + invocation.getheader("Lambda-Runtime-Aws-Request-Id") + "/response", response.encode())
    api.getresponse().read()
