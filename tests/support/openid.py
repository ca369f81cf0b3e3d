"""The stand-in Hub's OpenID provider. Its page asks for a name, and believes it."""

import base64
import json
import time
from urllib.parse import parse_qs, urlencode

from joserfc import jwk, jwt

CLIENT_ID, CLIENT_SECRET = "the-space", "its-secret"
ORGANISATIONS = {"olga": ["the-lab"]}
KEY = jwk.RSAKey.generate_key(2048, {"kid": "one"})


def configuration(handler):
    url = handler.server.url
    places = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "jwks"}
    facts = {"issuer": url, "id_token_signing_alg_values_supported": ["RS256"]}
    handler.reply(facts | {name: f"{url}/oauth/{place}" for name, place in places.items()})


def authorize(handler):
    asked = {name: values[0] for name, values in handler.query.items()}
    if handler.command == "GET":
        form = b"<form method=post><input name=user aria-label=Account><button>Authorize</button></form>"
        return handler.reply(form, headers={"Content-Type": "text/html"})
    code = json.dumps([parse_qs(handler.body.decode())["user"][0], asked["nonce"], asked["scope"]])
    back = f"{asked['redirect_uri']}&{urlencode({'code': code, 'state': asked['state']})}"
    return handler.reply(b"", 303, {"Location": back})


def token(handler):
    if (
        handler.headers["Authorization"]
        != f"Basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}"
    ):
        return handler.reply({"error": "invalid_client"}, 401)
    user, nonce, scope = json.loads(parse_qs(handler.body.decode())["code"][0])
    now, names = int(time.time()), ORGANISATIONS.get(user, []) if "read-memberships" in scope else []
    claims = {"iss": handler.server.url, "aud": CLIENT_ID, "iat": now, "exp": now + 3600, "nonce": nonce, "sub": user}
    claims |= {"name": user, "preferred_username": user, "profile": "", "picture": ""}
    claims |= {"orgs": [{"preferred_username": name} for name in names]}
    identity = jwt.encode({"alg": "RS256", "kid": "one"}, claims, KEY)
    granted = {"access_token": f"hf_oauth_{user}", "token_type": "bearer", "expires_in": 8 * 3600, "scope": scope}
    return handler.reply(granted | {"id_token": identity})


ROUTES = [
    ("/.well-known/openid-configuration", configuration),
    ("/oauth/authorize", authorize),
    ("/oauth/token", token),
    ("/oauth/jwks", lambda handler: handler.reply({"keys": [KEY.as_dict(private=False)]})),
]
