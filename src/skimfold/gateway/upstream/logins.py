"""OAuth for remote servers. The SDK runs the flow and keeps the tokens, in a private file for each server."""

import hashlib
from pathlib import Path

import httpx2

from skimfold.gateway.config.entries import Launch
from skimfold.gateway.errors import UpstreamError
from skimfold.store.files import private_folder
from skimfold.store.home import Home

_LAYOUT = "v1"


def login_folder(home: Home, launch: Launch) -> Path:
    return home.gateway / "logins" / _LAYOUT / hashlib.sha256(launch.url.encode()).hexdigest()[:32]


def authorization(home: Home, launch: Launch, url: str, *, interactive: bool) -> httpx2.Auth | None:
    """Only `tools login` is interactive: a model's call never opens a browser."""
    folder = login_folder(home, launch)
    if launch.has_own_token or not (interactive or folder.is_dir()):
        return None
    from mcp.client import oauth

    given = launch.oauth
    try:
        client = None
        if "clientId" in given:
            if "issuer" not in given:
                raise ValueError("clientId needs issuer, the authorization server that it is registered with")
            client = oauth.RegisteredClient(
                issuer=given["issuer"], client_id=given["clientId"], client_secret=given.get("clientSecret")
            )
        scopes = given["scope"].split() if "scope" in given else None
        settings = oauth.ServerSettings(client=client, scopes=scopes, redirect_uri=given.get("redirectUri"))
    except ValueError as error:
        raise UpstreamError(f"its oauth settings are wrong: {error}") from None
    app = oauth.OAuthApp(
        "skimfold",
        store=oauth.FileOAuthStore(private_folder(folder), encryption_key=None),
        server_settings={url: settings},
        authorization_handler=oauth.authorize_in_browser if interactive else None,
    )
    return app.auth(url, user_id="local")
