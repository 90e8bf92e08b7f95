"""Fetches a URL in three ways under the strict certificate rules of Python 3.13."""

import ssl
import sys
import urllib.request

import certifi
import requests
import urllib3

url = sys.argv[1]
assert urllib3.util.create_urllib3_context().verify_flags & ssl.VERIFY_X509_STRICT
assert "site-packages" in certifi.where()
context = ssl.create_default_context(cafile=certifi.where())
assert context.verify_flags & ssl.VERIFY_X509_STRICT

print(
    requests.get(url).text.strip(),
    requests.get(url, verify=certifi.where()).text.strip(),
    urllib.request.urlopen(url, context=context).read().decode().strip(),
)
